"""Solving with H = F + αΦ″ at a given sky, with no matrix, in a way that can be differentiated."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, ArrayLike, Bool

from radjax.bounds.information import Scene
from radjax.bounds.receiver import expected_term
from radjax.likelihoods import Likelihood
from radjax.likelihoods.likelihood import Unknowns
from radjax.linear import Scalar, add, conjugate_gradients, dot
from radjax.operators.base import Image
from radjax.penalties import Penalty
from radjax.penalties.base import as_penalty
from radjax.solvers import Problem
from radjax.solvers.newton import Newton

TOLERANCE = 1e-4
MAX_STEPS = 5000
# Relative changes cannot move an empty pixel, so it gets this share of the mean.
_FAINT = 1e-9


class Response(NamedTuple):
    """About x = H⁻¹c. The variances are infinite where the iteration did not converge."""

    laplace_variance: Scalar  # cᵀx
    variance: Scalar  # xᵀFx
    mean_gradient: Image  # Fx, the slope of the estimate's mean in the true sky


class Curvature:
    """Made inside traced code. Vectors are in Newton's coordinates, relative to the sky."""

    def __init__(
        self,
        scene: Scene,
        penalty: Penalty | None = None,
        weight: Any = 0.0,
        tolerance: ArrayLike = TOLERANCE,
        max_steps: ArrayLike = MAX_STEPS,
    ) -> None:
        operator, receiver = scene.operator, scene.receiver
        self.tolerance, self.max_steps = tolerance, max_steps
        if penalty is None:  # F alone is nearly a convolution in absolute changes.
            level = jnp.full_like(
                scene.sky, scene.sky.mean() + receiver.noise_power.mean() * _FAINT
            )
            self.units = operator.inside(lax.stop_gradient(level))
        else:
            self.units = operator.inside(filled(scene.sky))
        covariance = operator.forward(scene.sky)
        model = receiver.apply(covariance, receiver.start())
        term = expected_term(model, receiver.snapshots)
        problem = Problem(Likelihood(term, operator, (receiver,)), as_penalty(penalty), weight)
        unknowns = Unknowns(self.units, (receiver.start(),))
        # A score that balances the penalty makes this an optimum, where Newton adds no damping.
        point = eqx.tree_at(
            lambda p: (p.score, p.covariance, p.expansion),
            problem.evaluate(unknowns),
            (jax.grad(problem.cost)(unknowns), covariance, term.expand(model)),
        )
        self.newton = Newton(problem, point)
        self.extras = (receiver.start(),)

    def gradient(self, image: Image) -> Unknowns:
        """A quantity's gradient in the sky, in these coordinates."""
        return Unknowns(self.units * image, self.extras)

    def image(self, gradient: Unknowns) -> Image:
        """The inverse of `gradient`."""
        inside = self.units > 0
        return jnp.where(inside, gradient.sky / jnp.where(inside, self.units, 1), 0)

    def solve(
        self, b: Unknowns, ridge: Scalar | None = None, strict: ArrayLike = False
    ) -> tuple[Unknowns, Bool[Array, ""]]:
        """(H + ridge)⁻¹b, and whether it was found. `strict` holds the residual's norm to the
        tolerance, and not its square."""

        def multiply(x: Unknowns) -> Unknowns:
            return (
                self.newton.product(x) if ridge is None else add(self.newton.product(x), x, ridge)
            )

        def precondition(residual: Unknowns) -> Unknowns:
            # Newton's would magnify the directions that only the ridge holds.
            return self.newton.precondition(residual) if ridge is None else residual

        # One vector, because JAX cannot transpose a solve in which only some leaves have tangents.
        flat, rebuild = ravel_pytree(b)

        def on_vectors(function: Callable[[Unknowns], Unknowns]) -> Callable[[Array], Array]:
            return lambda vector: ravel_pytree(function(rebuild(vector)))[0]

        def iterate(product: Any, vector: Array) -> Array:
            limits = {"tolerance": jnp.square(self.tolerance), "max_steps": self.max_steps}
            return conjugate_gradients(product, vector, on_vectors(precondition), **limits).x

        x = rebuild(lax.custom_linear_solve(on_vectors(multiply), flat, iterate, symmetric=True))
        # On a singular matrix the value can settle while part of b is never reached.
        residual = add(b, multiply(x), -1.0)
        left, whole = dot(residual, precondition(residual)), dot(b, precondition(b))
        return x, left <= self.tolerance * jnp.where(strict, self.tolerance, 1) * whole

    def response(self, region: Image, strict: ArrayLike = False) -> Response:
        b = self.gradient(region)
        x, found = self.solve(b, strict=strict)
        seen = self.newton.fisher(x)
        parts = dot(b, x), dot(x, seen), self.image(seen)
        return Response(*(jnp.where(found, part, jnp.inf) for part in parts))


def each_region(function: Callable[[Image], Any], regions: Array) -> Any:
    """Of one region, or of each of a stack."""
    return function(regions) if regions.ndim == 2 else lax.map(function, regions)


def filled(sky: Image) -> Image:
    return jnp.maximum(sky, _FAINT * sky.mean())
