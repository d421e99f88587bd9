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
from radjax.solvers.problem import Point, Problem

_HALVINGS = 20


class FisherScoring(Solver):
    """Newton's method with the Fisher information for the data's curvature. It is monotone."""

    inner_steps: int = eqx.field(static=True, default=100)
    default_steps: ClassVar[int] = 500
    knows_gap: ClassVar[bool] = True

    def step(self, problem: Problem, point: Point, memory: None, tolerance: Scalar) -> Step:
        newton = Newton(problem, point)
        solved = newton.solve(newton.gradient, tolerance=0.3, max_steps=self.inner_steps)
        slope = dot(newton.gradient, solved.x)

        def gained(length: Scalar, trial: Point) -> Array:
            return trial.objective >= point.objective + 1e-4 * length * slope

        def attempt(carry: tuple) -> tuple:
            tries = carry[0]
            length = 0.4**tries
            trial = problem.evaluate(_moved(point.unknowns, solved.x, length))
            return tries + 1, gained(length, trial), trial

        tries, found, trial = lax.while_loop(
            lambda carry: ~carry[1] & (carry[0] < _HALVINGS), attempt, (0, False, point)
        )
        return Step(select(found, trial, point), None, 1 + solved.steps + tries, slope, ~found)


def _moved(unknowns: Unknowns, step: Unknowns, length: Scalar) -> Unknowns:
    change = length * step.sky
    factor = jnp.where(change > 0, 1 + change, jnp.exp(jnp.maximum(change, -3)))
    return Unknowns(unknowns.sky * factor, add(unknowns.extras, step.extras, length))
