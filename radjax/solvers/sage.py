"""Space-alternating generalized EM (Fessler and Hero), on the fast operator."""

from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Complex, Float

from radjax import checks, hermitian
from radjax.likelihoods.components import UnknownNoise
from radjax.likelihoods.likelihood import Unknowns
from radjax.linear import Scalar, select
from radjax.operators.base import Image
from radjax.solvers.base import Step
from radjax.solvers.fixed_point import FixedPoint, noise_update, ranked, rose, wishart
from radjax.solvers.multiplicative import FAINTEST
from radjax.solvers.problem import Point, Problem
from radjax.solvers.surrogate import MStep, Surrogate, maximize

Matrices = Complex[Array, "looks antennas antennas"]

_SQUARINGS = 5
_NEWTON_STEPS = 8


class _Memory(NamedTuple):
    shares: Float[Array, " groups"]  # the most that each group's pixels can take of `noise` alone
    noise: Float[Array, "looks antennas"]
    rank: Scalar
    owed: Array  # operator uses that `init` spent


class SAGE(FixedPoint):
    """One step updates `stride`² interleaved groups of pixels in turn. It is monotone.

    A group's hidden data are its pixels' signals, each with a share β of all that is held fixed:
    the noise and the other groups' signals. Any β with Σ_group (s + β) a aᴴ ⪯ R will do. Then
    s + β takes the EM update, which is ((s + β) / s)² times as long as EM's. No two pixels of a
    group are neighbours, so (23) and (26) split into one equation for each pixel.
    """

    stride: int = eqx.field(static=True, default=3)
    default_steps: ClassVar[int] = 100_000

    def __check_init__(self) -> None:
        checks.whole_number(self.stride, "stride", 2)

    def init(self, problem: Problem, point: Point) -> _Memory:
        noise, groups = _noise(problem, point), self._groups(problem)
        inverse = hermitian.from_diagonal(1 / noise) * wishart(problem).measured
        count = int(groups.max()) + 1
        shares = lax.map(
            lambda group: _room(problem, point, inverse, 1.0 * (groups == group)), jnp.arange(count)
        )
        return _Memory(shares, noise, jnp.ones(()), jnp.full((), count // 2, int))

    def step(self, problem: Problem, point: Point, memory: _Memory, tolerance: Scalar) -> Step:
        groups, count = self._groups(problem), len(memory.shares)
        shares = memory.shares * (_noise(problem, point) / memory.noise).min()
        # Unknown noise is one more group, and the last, since the shares depend on it.
        turns = count + (problem.likelihood.index(UnknownNoise) is not None)

        def turn(group: Array, carry: tuple[Point, Scalar]) -> tuple[Point, Scalar]:
            point, rank = carry
            sky, extras = point.unknowns
            free = (groups == group) & (sky > 0)
            # With its part of the noise, a group is a likeness of the whole of R, and fits into it
            # at least once. The hidden power s + β is as many times that as will fit.
            total = sky + shares[jnp.minimum(group, count - 1)] / count
            inverse = lax.complex(*point.expansion.inverse)  # type: ignore[attr-defined]
            total *= jnp.maximum(_room(problem, point, inverse, free * total), 1)
            samples = rank * wishart(problem).snapshots.sum()
            factor = jnp.where(free, 1 + total * point.score.sky / samples, 1)
            hidden = total * jnp.maximum(factor, jnp.finfo(sky.dtype).eps)
            step = MStep(
                Surrogate(1.0, hidden, shift=total - sky),
                problem.penalty,
                problem.weight / samples,
                problem.operator.mask,
                sky,
                free,
                jnp.minimum(sky, FAINTEST * sky.mean()),
            )
            sky = maximize(step, _NEWTON_STEPS, adjacent=False)
            extras = select(group == count, noise_update(problem, point), extras)
            after = problem.evaluate(Unknowns(sky, extras))
            held = (factor.min() > -1e-6) & rose(point, after)
            return ranked(problem, point, after, held, rank)[:2]

        point, rank = lax.fori_loop(0, turns, turn, (point, memory.rank))
        # Each turn also spends an 𝒜 on its room, which is half a use.
        uses = turns + (turns + 1) // 2 + memory.owed
        return Step(point, memory._replace(rank=rank, owed=0 * memory.owed), uses)

    def _groups(self, problem: Problem) -> np.ndarray:
        iy, ix = np.indices(problem.operator.shape) % self.stride
        return iy * (ix.max() + 1) + ix


def _noise(problem: Problem, point: Point) -> Float[Array, "looks antennas"]:
    empty = jnp.zeros_like(point.covariance)
    return hermitian.diagonal(problem.likelihood.assemble(empty, point.unknowns.extras))


def _room(problem: Problem, point: Point, inverse: Matrices, sky: Image) -> Scalar:
    """How many times a sky's signal fits under the covariance with this `inverse`, at all looks.

    That is one over the largest eigenvalue of their product, which the trace of a high power
    bounds from above with no call to LAPACK.
    """
    covariance, extras = problem.operator.forward(sky), point.unknowns.extras
    _, signal = jax.jvp(
        lambda x: problem.likelihood.assemble(x, extras), (covariance,), (covariance,)
    )
    power, log_bound = inverse @ hermitian.unpack(signal), 0.0
    for level in range(_SQUARINGS + 1):
        trace = jnp.maximum(jnp.trace(power, axis1=1, axis2=2).real, 0)
        log_bound += jnp.log(trace) / 2**level
        unit = power / jnp.where(trace > 0, trace, 1)[:, None, None]
        power = unit @ unit
    largest = jnp.exp(log_bound).max()
    return jnp.where(largest > 0, 1 / largest, 0)
