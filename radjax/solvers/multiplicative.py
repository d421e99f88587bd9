"""The monotone update s √(q/p), whose step does not shrink as the grid is refined."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from radjax import checks
from radjax.likelihoods.likelihood import Unknowns
from radjax.linear import Scalar
from radjax.solvers.base import Step
from radjax.solvers.fixed_point import FixedPoint, wishart
from radjax.solvers.problem import Point, Problem
from radjax.solvers.surrogate import MStep, Surrogate, maximize

# No pixel falls below this fraction of the mean, so that none underflows and cannot come back.
FAINTEST = 1e-14


class Multiplicative(FixedPoint):
    """Maximize the bound −Σ (p s + q s_old² / s) on L, less the penalty, where ∂L/∂s = q − p.

    p = N Σ aᴴR⁻¹a comes from the tangent to ln det R, and q = N Σ aᴴR⁻¹SR⁻¹a from Jensen's
    inequality on tr(R⁻¹S). The penalized M-step sweeps the pixels at most `sweeps` times.
    """

    sweeps: int = eqx.field(static=True, default=8)

    def __check_init__(self) -> None:
        checks.whole_number(self.sweeps, "sweeps")

    def init(self, problem: Problem, point: Point) -> Array:
        return jnp.ones((), int)

    def step(self, problem: Problem, point: Point, memory: Array, tolerance: Scalar) -> Step:
        (sky, extras), expansion = point.unknowns, point.expansion
        real, imaginary = expansion.inverse  # type: ignore[attr-defined]
        transpose = problem.likelihood.linearize(point.covariance, extras)[2]
        p = transpose(wishart(problem).snapshots[:, None, None] * (real + imaginary))
        ratio: Any = jax.tree.map(_ratio, p, point.score)
        free = (sky > 0) & (p.sky > 0)
        linear = jnp.where(free, p.sky, 1)
        surrogate = Surrogate(None, ratio.sky * (linear * sky) * sky, linear)
        floor = jnp.minimum(sky, FAINTEST * sky.mean())
        mask = problem.operator.mask
        step = MStep(surrogate, problem.penalty, problem.weight, mask, sky, free, floor)
        noise = tuple(x + jnp.log(r) / 2 for x, r in zip(extras, ratio.extras, strict=True))
        after = problem.evaluate(Unknowns(maximize(step, self.sweeps), noise))
        # p costs a second adjoint, which is half a use: count one and two in turn.
        return Step(after, 3 - memory, 3 - memory)


def _ratio(p: Array, score: Array) -> Array:
    """q / p, which rounding must not take to zero."""
    return jnp.maximum(1 + score / jnp.where(p > 0, p, 1), jnp.finfo(p.dtype).eps)
