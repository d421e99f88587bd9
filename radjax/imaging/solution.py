"""`solve`: the pure core of `reconstruct`, for use under jit and vmap."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from radjax import checks
from radjax.compiling import compiled
from radjax.errors import InputError
from radjax.likelihoods import Likelihood
from radjax.linear import Scalar
from radjax.model import Grid, Observation
from radjax.operators import Operator, make_operator, shard
from radjax.operators.base import Image
from radjax.operators.choose import EXACT
from radjax.solvers import FisherScoring, History, Problem, Solver
from radjax.solvers.loop import TOLERANCE, advance, begin

Sieve = Callable[[Operator], Operator]

_LEAST_NOISE = 0.3  # of the autocorrelations, where it is not known


class Solution(NamedTuple):
    """`history` has `max_steps` entries; those after `steps` repeat the last one."""

    image: Image
    objective: Scalar
    converged: Bool[Array, ""]
    steps: Int[Array, ""]
    history: History


def solve(
    observation: Observation,
    grid: Grid,
    penalty: Any = None,
    weight: ArrayLike | None = None,
    *,
    solver: Solver | None = None,
    max_steps: int | None = None,
    tolerance: ArrayLike = TOLERANCE,
    start: Float[ArrayLike, "ny nx"] | None = None,
    operator: str | Operator | None = None,
    sieve: Sieve | None = None,
    devices: Sequence[Any] | None = None,
) -> Solution:
    """Maximize (14) for a given penalty and weight. The arguments are those of `reconstruct`."""
    problem = Problem.of(prepare(observation, grid, operator, sieve, devices), penalty, weight)
    solver, steps = checked_solver(solver, max_steps)
    solver.check(problem)
    gap = checked_tolerance(tolerance)
    limit = None if checks.is_concrete(gap) and gap == 0 else gap
    return _solve(problem, solver, checked_start(start, grid), limit, steps)


@compiled
def _solve(
    problem: Problem, solver: Solver, start: Image | None, tolerance: Scalar | None, steps: int
) -> Solution:
    start = None if start is None else problem.operator.coefficients(start)
    state, history = advance(
        problem, solver, begin(problem, solver, start), steps, tolerance, steps
    )
    image = problem.operator.render(state.point.unknowns.sky)
    return Solution(image, state.point.objective, state.converged, state.steps, history)


def prepare(
    observation: Observation,
    grid: Grid,
    operator: str | Operator | None = None,
    sieve: Sieve | None = None,
    devices: Sequence[Any] | None = None,
    dtype: Any = "float64",
) -> Likelihood:
    """The likelihood for a fit, on an operator no more accurate than the data need."""
    checks.instance(observation, Observation)
    checks.instance(grid, Grid)
    if sieve is not None and (isinstance(sieve, type) or not callable(sieve)):
        raise InputError(f"sieve must be an object such as SplineSieve(2), not {sieve!r}")
    concrete = checks.is_concrete(observation)
    accuracy, needed = _accuracy(observation) if concrete else EXACT, None
    if concrete and observation.weights is not None:  # Their term never looks at other entries.
        needed = np.asarray(observation.mask).sum(axis=0) > 0
    chosen = make_operator(
        observation.instrument, grid, operator, accuracy=accuracy, dtype=dtype, needed=needed
    )
    chosen = chosen if devices is None else shard(chosen, devices)
    return Likelihood.of(observation, chosen if sieve is None else sieve(chosen))


def _accuracy(observation: Observation) -> float:
    """An error ε in 𝒜 moves the objective by about ε · S/N nats, and the image by as many sigma."""
    instrument = observation.instrument
    if observation.weights is None:
        # (4) weighs each direction by R⁻¹, so the error must be small beside the noise as well.
        power = np.asarray(observation.covariance).diagonal(axis1=1, axis2=2).real.mean()
        noise = _LEAST_NOISE * power if instrument.noise_power is None else instrument.noise_power
        contrast = max(power / np.min(np.asarray(noise)), 1) if power > 0 else 1
        information = (
            np.sum(np.asarray(instrument.snapshots)) * (instrument.antennas * contrast) ** 2
        )
    else:
        power = abs(np.asarray(observation.covariance)) ** 2
        information = np.sum(np.asarray(observation.weights) * power)
    # Weights are right only up to a factor, and then no objective is exact to a hundredth.
    error, loosest = (0.01, -6) if observation.weights is None else (0.1, -4)
    return float(10 ** np.clip(np.round(np.log10(error / np.sqrt(information))), -12, loosest))


def checked_solver(solver: Solver | None, max_steps: int | None) -> tuple[Solver, int]:
    solver = FisherScoring() if solver is None else solver
    if not isinstance(solver, Solver):
        raise InputError(
            f"solver must be an object such as EM() or FisherScoring(), not {solver!r}"
        )
    steps = solver.default_steps if max_steps is None else max_steps
    return solver, checks.whole_number(steps, "max_steps", 0)


def checked_tolerance(tolerance: ArrayLike) -> Scalar:
    limit = checks.positive(tolerance, "tolerance", or_zero=True)
    checks.require(limit.ndim == 0, "tolerance must be one number")
    return limit


def checked_start(start: Any, grid: Grid) -> Image | None:
    if start is None:
        return None
    image, support = grid.image(start, "start"), grid.support
    filled = image > 0 if support is None else (image > 0) | ~support
    checks.require(filled, "start must be positive: no solver here can refill an empty pixel")
    return jnp.asarray(image)
