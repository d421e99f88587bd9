"""The paper's EM algorithm: the map (10), and the penalized M-step (17)."""

from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from radjax import checks
from radjax.errors import InputError
from radjax.likelihoods.likelihood import Unknowns, fully_known
from radjax.linear import Scalar
from radjax.model import Grid, Observation
from radjax.operators import Operator
from radjax.operators.base import Image
from radjax.operators.sieve import Sieved
from radjax.penalties import Penalty
from radjax.penalties.base import Mask
from radjax.solvers.base import Step
from radjax.solvers.fixed_point import FixedPoint, noise_update, ranked, rose, wishart
from radjax.solvers.problem import Point, Problem
from radjax.solvers.surrogate import MStep, Surrogate, maximize

_EXACT_SWEEPS = 20_000


class EM(FixedPoint):
    """Equation (10), then the M-step (17). It is monotone, and slow: its step shrinks like K/I.

    The M-step sweeps the pixels until they settle, but at most `sweeps` times.
    """

    sweeps: int = eqx.field(static=True, default=30)
    default_steps: ClassVar[int] = 1_000_000

    def __check_init__(self) -> None:
        checks.whole_number(self.sweeps, "sweeps")

    def init(self, problem: Problem, point: Point) -> Scalar:
        return jnp.ones(())

    def step(self, problem: Problem, point: Point, memory: Scalar, tolerance: Scalar) -> Step:
        unknowns, valid = self.update(problem, point, memory)
        after = problem.evaluate(unknowns)
        return ranked(problem, point, after, valid & rose(point, after), memory)

    def update(self, problem: Problem, point: Point, rank: ArrayLike = 1) -> tuple[Unknowns, Array]:
        """The next unknowns, and whether (10) left every pixel's power positive."""
        sky, samples = point.unknowns.sky, rank * wishart(problem).snapshots.sum()
        factor = 1 + sky * point.score.sky / samples
        # Rounding alone can take (10) just below zero, for one source far above the noise.
        unconstrained = sky * jnp.maximum(factor, jnp.finfo(sky.dtype).eps)
        penalty, weight, mask = problem.penalty, problem.weight / samples, problem.operator.mask
        sky = _m_step(unconstrained, penalty, weight, mask, sky, self.sweeps)
        return Unknowns(sky, noise_update(problem, point)), factor.min() > -1e-6


def em_step(
    sky: Float[ArrayLike, "ny nx"],
    observation: Observation,
    grid: Grid,
    penalty: Any = None,
    weight: ArrayLike | None = None,
    *,
    operator: str | Operator | None = None,
) -> Image:
    """Equation (10), s + s² (∂L/∂s) / NM, and with a penalty the M-step (17) that follows it.

    The objective (14) never falls, and an empty pixel stays empty. A square pixel is not one
    hidden signal but K, so its step is K times shorter.
    """
    problem = Problem.of(fully_known(observation, grid, operator, "em_step"), penalty, weight)
    EM().check(problem)
    extended = grid.pixels == "square" or isinstance(operator, Sieved)
    return _em_step(problem, grid.image(sky), observation.instrument.antennas if extended else 1)


@jax.jit
def _em_step(problem: Problem, sky: Image, rank: int) -> Image:
    point = problem.evaluate(problem.likelihood.start(sky))
    return EM(_EXACT_SWEEPS).update(problem, point, rank)[0].sky


def m_step(
    unconstrained: Float[ArrayLike, "ny nx"],
    penalty: Any,
    weight: ArrayLike,
    samples: ArrayLike = 1.0,
    *,
    start: Float[ArrayLike, "ny nx"] | None = None,
    mask: Bool[ArrayLike, "ny nx"] | None = None,
) -> Image:
    """The s that solves (17), −1/s + u/s² − (α/NM) ∂Φ/∂s = 0, where u is `unconstrained`.

    α is `weight` and NM is `samples`, so `weight` alone can be α/NM. With entropy it is the best
    root of (19). Otherwise it is the maximum of (15) uphill from `start`, by default u.
    Pixels where u is zero, and those outside `mask`, are left empty.
    """
    shape = checks.numbers(unconstrained, "unconstrained").shape
    if len(shape) != 2:
        raise InputError(f"unconstrained is an image with two axes, not of shape {shape}")
    grid = Grid(shape, 1.0, mask=mask)
    image = grid.image(unconstrained, "unconstrained")
    first = image if start is None else grid.image(start, "start")
    terms = Problem.of(None, penalty, weight)  # type: ignore[arg-type]
    scaled = terms.weight / checks.positive(samples, "samples")
    return _exact_m_step(image, terms.penalty, scaled, grid.mask, first, _EXACT_SWEEPS)


def _m_step(
    unconstrained: Image, penalty: Penalty, weight: Scalar, mask: Mask, start: Image, sweeps: int
) -> Image:
    unconstrained = unconstrained if mask is None else jnp.where(mask, unconstrained, 0)
    free = unconstrained > 0
    start = jnp.where(free & (start > 0), start, unconstrained)
    return maximize(
        MStep(Surrogate(1.0, unconstrained), penalty, weight, mask, start, free), sweeps
    )


_exact_m_step = jax.jit(_m_step, static_argnums=5)
