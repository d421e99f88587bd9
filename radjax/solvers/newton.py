"""The curvature of a problem at a point, H = F + αΦ″, and how to solve with it.

The sky's coordinates are relative changes δs / s. Fisher scoring, the estimate of the remaining
gap, the choice of the weight and the error bars all solve with this one matrix.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import ArrayLike, PRNGKeyArray

from radjax.hermitian import Packed
from radjax.likelihoods.likelihood import Unknowns
from radjax.linear import Scalar, Solved, add, conjugate_gradients
from radjax.operators.base import Image
from radjax.operators.fourier import roughened
from radjax.solvers.preconditioner import spectral_preconditioner
from radjax.solvers.problem import Point, Problem


class Newton:
    """Made inside traced code, and never carried between steps."""

    USES = 2  # of the operator, to make one

    def __init__(self, problem: Problem, point: Point) -> None:
        problem = roughened(problem)
        likelihood, (self.sky, extras) = problem.likelihood, point.unknowns
        self.problem, self.expansion = problem, point.expansion
        model, self._jacobian, self._transpose = likelihood.linearize(point.covariance, extras)
        self.gradient = self.relative(problem.gradient(point))
        self.curvature = problem.penalty.curvature(self.sky, problem.operator.mask)
        # For a pixel that the gradient pushes to zero this is the rest of the curvature in √s,
        # as in Coleman and Li's interior method. The term vanishes at an optimum.
        self.damping = Unknowns(
            jnp.maximum(-self.gradient.sky, 0) / 2, tuple(map(jnp.abs, self.gradient.extras))
        )
        weights = point.expansion.weights()
        stages = zip(likelihood.components, extras, self.damping.extras, strict=True)
        self._diagonals = [each.information(x, model, weights) + more for each, x, more in stages]
        orders: Any = [problem.weight * order for order in self.curvature.orders]
        orders[0] += self.damping.sky
        self.response, self.information = self._sky_information(weights)
        self._smooth = spectral_preconditioner(
            orders, self.sky**2 * self.information, self.response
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

    def prior_draw(self, key: PRNGKeyArray) -> Unknowns:
        """A Gaussian draw whose covariance is H − F. The components' priors are diagonal."""
        flat, rebuild = ravel_pytree(self.gradient)
        ones = rebuild(jnp.ones_like(flat))
        diagonal = self.prior(ones)._replace(sky=self.damping.sky)
        white_key, rough_key = jax.random.split(key)
        draw = rebuild(
            jnp.sqrt(ravel_pytree(diagonal)[0]) * jax.random.normal(white_key, flat.shape)
        )
        rough = jnp.sqrt(self.problem.weight) * self.curvature.sample(rough_key, self.sky)
        return draw._replace(sky=draw.sky + rough)

    def product(self, change: Unknowns) -> Unknowns:
        return add(self.fisher(change), self.prior(change))

    def precondition(self, residual: Unknowns) -> Unknowns:
        pairs = zip(residual.extras, self._diagonals, strict=True)
        extras = tuple(jnp.where(diagonal > 0, x / diagonal, 0) for x, diagonal in pairs)
        return Unknowns(self._smooth(residual.sky), extras)

    def solve(self, b: Unknowns, **limits: Any) -> Solved:
        """H⁻¹b, with the limits of `conjugate_gradients`. Each step is one operator use."""
        return conjugate_gradients(self.product, b, self.precondition, **limits)

    def _sky_information(self, weights: Packed) -> tuple[Image, Image]:
        """F's column for the most central pixel, moved to the centre, and about its diagonal.
        Both are for absolute changes of the sky alone."""
        operator, shape = self.problem.operator, self.sky.shape
        diagonal = operator.sensitivity(weights)
        if (inverse := self.expansion.precision_matrix()) is not None:
            # A bright source is noisy in itself, which the entrywise weights do not show.
            diagonal = jnp.where(diagonal > 0, operator.adjoint(inverse) ** 2, 0)
        y, x = (index - n // 2 for index, n in zip(jnp.indices(shape), shape, strict=True))
        pixel = jnp.where(diagonal > 1e-3 * diagonal.max(), x**2 + y**2, jnp.inf).argmin()
        impulse = 1.0 * (jnp.arange(x.size) == pixel).reshape(shape)
        change = Unknowns(impulse, jax.tree.map(jnp.zeros_like, self.gradient.extras))
        column = self._transpose(self.expansion.metric(self._jacobian(change))).sky
        diagonal *= column.ravel()[pixel] / diagonal.ravel()[pixel]
        if operator.mask is not None:
            column = jnp.roll(column, (-y.ravel()[pixel], -x.ravel()[pixel]), (0, 1))
        return column, diagonal


def remaining_gap(problem: Problem, point: Point) -> tuple[Scalar, ArrayLike]:
    """The Newton decrement gᵀH⁻¹g in nats, and its cost in operator uses.

    That is the gap at pixels that head for zero, and twice the gap elsewhere.
    """
    newton = Newton(problem, point)
    solved = newton.solve(newton.gradient, tolerance=0.05, max_steps=200)
    return newton.curvature.slack * solved.value, solved.steps + Newton.USES
