"""Fisher scoring with truncated conjugate gradients: the default solver."""

from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from radjax.likelihoods.likelihood import Unknowns
from radjax.linear import Scalar, add, dot, select
from radjax.solvers.base import Solver, Step
from radjax.solvers.newton import Newton
from radjax.solvers.problem import Point, Problem, resolution

_ATTEMPTS = 25
_NEAR = 3.0  # nats


class FisherScoring(Solver):
    """Newton's method with the Fisher information for the data's curvature. It is monotone.

    Each step takes at most `inner_steps` of conjugate gradients.
    """

    inner_steps: int = eqx.field(static=True, default=100)
    default_steps: ClassVar[int] = 500
    knows_gap: ClassVar[bool] = True

    def init(self, problem: Problem, point: Point) -> Scalar:
        """It remembers the gain that the last step promised."""
        return jnp.full((), jnp.inf, float)

    def step(self, problem: Problem, point: Point, memory: Scalar, tolerance: Scalar) -> Step:
        newton = Newton(problem, point)
        # Rough directions are the quickest far away, but the gap must be right at the end.
        care = jnp.where(memory < 8 * tolerance, 0.1, 0.5)
        solved = newton.solve(newton.gradient, tolerance=care, max_steps=self.inner_steps)
        slope = dot(newton.gradient, solved.x)

        # F can understate the curvature, and full steps then swing about the optimum for ever.
        demand = jnp.where(slope < _NEAR, 0.25, 1e-4)

        def attempt(carry: tuple) -> tuple:
            tries = carry[0]
            length = 0.5**tries
            trial = problem.evaluate(_moved(point.unknowns, solved.x, length))
            return tries + 1, trial.objective >= point.objective + demand * length * slope, trial

        def searching(carry: tuple) -> Array:
            tries, found, _ = carry
            return ~found & (tries < jnp.where(slope > resolution(point), _ATTEMPTS, 1))

        tries, found, trial = lax.while_loop(searching, attempt, (0, False, point))
        uses = Newton.USES + solved.steps + tries
        # Where the steps' gains fall slowly, many more of them lie ahead.
        gap = newton.curvature.slack * slope / (1 - found * jnp.minimum(slope / memory, 0.95))
        return Step(select(found, trial, point), slope, uses, jnp.where(slope > 0, gap, 0), ~found)


def _moved(unknowns: Unknowns, step: Unknowns, length: Scalar) -> Unknowns:
    """Rising pixels move linearly in s, as the likelihood prefers, and falling ones in √s.

    None falls by more than two thirds: zero is a saddle in √s, and a region that a rough step
    empties too early takes a hundred steps to grow back.
    """
    change = length * step.sky
    factor = jnp.where(change > 0, 1 + change, jnp.maximum(1 + change / 2, 0.58) ** 2)
    return Unknowns(unknowns.sky * factor, add(unknowns.extras, step.extras, length))
