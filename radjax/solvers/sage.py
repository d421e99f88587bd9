"""Space-alternating generalized EM (Fessler and Hero), on the fast operator."""

from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from radjax import checks, hermitian
from radjax.hermitian import Packed
from radjax.likelihoods.components import UnknownNoise
from radjax.likelihoods.likelihood import Unknowns
from radjax.linear import Scalar, select
from radjax.solvers.base import Step
from radjax.solvers.fixed_point import FixedPoint, noise_update, ranked, rose, wishart
from radjax.solvers.multiplicative import FAINTEST
from radjax.solvers.problem import Point, Problem
from radjax.solvers.surrogate import MStep, Surrogate, maximize

_SQUARINGS = 7
_NEWTON_STEPS = 8


class _Memory(NamedTuple):
    shares: Float[Array, " groups"]  # β for each group, at the noise power below
    noise: Float[Array, "looks antennas"]
    rank: Scalar
    owed: Array  # operator uses that `init` spent


class SAGE(FixedPoint):
    """One step updates `stride`² interleaved groups of pixels in turn, each for one operator use.

    A group's hidden data are its pixels' signals, each with a share β of the receiver noise,
    where β Σ_group a aᴴ ⪯ noise. So s + β takes the EM update, which is ((s + β) / s)² times as
    long as EM's. β grows with the number of groups. No two pixels of a group are neighbours, so
    (23) and (26) split into one equation for each pixel. It is monotone.
    """

    stride: int = eqx.field(static=True, default=3)
    default_steps: ClassVar[int] = 100_000

    def __check_init__(self) -> None:
        checks.whole_number(self.stride, "stride", 2)

    def init(self, problem: Problem, point: Point) -> _Memory:
        likelihood, extras = problem.likelihood, point.unknowns.extras
        noise, groups = _noise(problem, point), self._groups(problem)
        scale = lax.rsqrt(noise)

        def share(group: Array) -> Scalar:
            covariance = problem.operator.forward(1.0 * (groups == group))
            signal = jax.jvp(
                lambda x: likelihood.assemble(x, extras), (covariance,), (covariance,)
            )[1]
            white = signal * scale[:, :, None] * scale[:, None, :] * wishart(problem).measured
            largest = _largest_eigenvalue(white).max()
            return jnp.where(largest > 0, 1 / largest, 0)

        count = int(groups.max()) + 1
        return _Memory(
            lax.map(share, jnp.arange(count)), noise, jnp.ones(()), jnp.array(count // 2)
        )

    def step(self, problem: Problem, point: Point, memory: _Memory, tolerance: Scalar) -> Step:
        groups, count = self._groups(problem), len(memory.shares)
        shares = memory.shares * (_noise(problem, point) / memory.noise).min()
        # Unknown noise is one more group, and the last, since the shares depend on it.
        turns = count + (problem.likelihood.index(UnknownNoise) is not None)

        def turn(group: Array, carry: tuple[Point, Scalar]) -> tuple[Point, Scalar]:
            point, rank = carry
            (sky, extras), share = point.unknowns, shares[jnp.minimum(group, count - 1)]
            samples, total = rank * wishart(problem).snapshots.sum(), sky + share
            free = (groups == group) & (sky > 0)
            factor = jnp.where(free, 1 + total * point.score.sky / samples, 1)
            hidden = total * jnp.maximum(factor, jnp.finfo(sky.dtype).eps)
            step = MStep(
                Surrogate(1.0, hidden, shift=share),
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
        return Step(point, memory._replace(rank=rank, owed=0 * memory.owed), turns + memory.owed)

    def _groups(self, problem: Problem) -> np.ndarray:
        iy, ix = np.indices(problem.operator.shape) % self.stride
        return iy * (ix.max() + 1) + ix


def _noise(problem: Problem, point: Point) -> Float[Array, "looks antennas"]:
    empty = jnp.zeros_like(point.covariance)
    return hermitian.diagonal(problem.likelihood.assemble(empty, point.unknowns.extras))


def _largest_eigenvalue(matrices: Packed) -> Float[Array, " looks"]:
    """An upper bound within 2% for K up to 100, from the norm of a high power."""

    def square(carry: tuple[Packed, Array], level: Array) -> tuple[tuple[Packed, Array], None]:
        power, log_bound = carry
        norm = jnp.sqrt(jnp.sum(power**2, axis=(1, 2)))
        unit = hermitian.unpack(power / jnp.where(norm > 0, norm, 1)[:, None, None])
        return (hermitian.pack(unit @ unit), log_bound + jnp.log(norm) / 2**level), None

    start = matrices, jnp.zeros(len(matrices))
    return jnp.exp(lax.scan(square, start, jnp.arange(_SQUARINGS + 1))[0][1])
