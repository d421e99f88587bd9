"""The curvature of a problem at a point, H = F + αΦ″, and how to solve with it.

The sky's coordinates are relative changes δs / s. Fisher scoring, the estimate of the remaining
gap, the choice of the weight and the error bars all solve with this one matrix.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from radjax.hermitian import Packed
from radjax.likelihoods.likelihood import Unknowns
from radjax.linear import Scalar, Solved, add, conjugate_gradients
from radjax.solvers.preconditioner import spectral_preconditioner
from radjax.solvers.problem import Point, Problem


class Newton:
    """Made inside traced code, and never carried between steps. It costs one operator use."""

    def __init__(self, problem: Problem, point: Point) -> None:
        likelihood, (self.sky, extras) = problem.likelihood, point.unknowns
        self.problem, self.expansion = problem, point.expansion
        model, self._jacobian, self._transpose = likelihood.linearize(point.covariance, extras)
        self.gradient = self.relative(problem.gradient(point))
        self.curvature = problem.penalty.curvature(self.sky, problem.operator.mask)
        # A pixel that the gradient pushes to zero gets a step of at most −1, as in Coleman and
        # Li's interior method. The term vanishes at the optimum.
        self.damping = Unknowns(
            jnp.maximum(-self.gradient.sky, 0), tuple(map(jnp.abs, self.gradient.extras))
        )
        weights = point.expansion.weights()
        stages = zip(likelihood.components, extras, self.damping.extras, strict=True)
        self._diagonals = [each.information(x, model, weights) + more for each, x, more in stages]
        orders: Any = [problem.weight * order for order in self.curvature.orders]
        orders[0] += self.damping.sky
        self._smooth = spectral_preconditioner(
            self.sky, orders, self._response, problem.operator.sensitivity(weights)
        )

    def relative(self, vector: Unknowns) -> Unknowns:
        """Times s: this turns a gradient into these coordinates, and a step out of them."""
        return vector._replace(sky=self.sky * vector.sky)

    def jacobian(self, change: Unknowns) -> Packed:
        return self._jacobian(self.relative(change))

    def transpose(self, matrices: Packed) -> Unknowns:
        return self.relative(self._transpose(matrices))

    def fisher(self, change: Unknowns) -> Unknowns:
        return self.transpose(self.expansion.metric(self.jacobian(change)))

    def prior(self, change: Unknowns) -> Unknowns:
        """H − F, times a change."""
        stages = zip(self.problem.likelihood.components, change.extras, strict=True)
        extras = tuple(jax.jvp(jax.grad(each.penalty), (x,), (x,))[1] for each, x in stages)
        stiff = Unknowns(self.problem.weight * self.curvature.product(change.sky), extras)
        return add(stiff, jax.tree.map(jnp.multiply, self.damping, change))

    def product(self, change: Unknowns) -> Unknowns:
        return add(self.fisher(change), self.prior(change))

    def precondition(self, residual: Unknowns) -> Unknowns:
        pairs = zip(residual.extras, self._diagonals, strict=True)
        extras = tuple(jnp.where(diagonal > 0, x / diagonal, 0) for x, diagonal in pairs)
        return Unknowns(self._smooth(residual.sky), extras)

    def solve(self, b: Unknowns, **limits: Any) -> Solved:
        """H⁻¹b, with the limits of `conjugate_gradients`. Each step is one operator use."""
        return conjugate_gradients(self.product, b, self.precondition, **limits)

    def _response(self, image: Array) -> Array:
        """F times an absolute change of the sky alone."""
        change = Unknowns(image, jax.tree.map(jnp.zeros_like, self.gradient.extras))
        return self._transpose(self.expansion.metric(self._jacobian(change))).sky


def remaining_gap(problem: Problem, point: Point) -> tuple[Scalar, ArrayLike]:
    """The Newton decrement gᵀH⁻¹g in nats, and its cost in operator uses.

    That is the gap at pixels that head for zero, and twice the gap elsewhere.
    """
    newton = Newton(problem, point)
    solved = newton.solve(newton.gradient, tolerance=0.05, max_steps=200)
    return solved.value, solved.steps + 1
