"""χ² of any differentiable residuals, as a data term that Fisher scoring can use."""

from abc import abstractmethod
from dataclasses import replace
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from radjax.likelihoods.base import DataTerm, Expansion
from radjax.linear import Scalar

Values = Float[Array, "..."]


class Residuals(eqx.Module):
    @abstractmethod
    def __call__(self, model: Values) -> Values:
        """Misfits in standard deviations, and zero where there is no datum."""


class GaussNewton(Expansion):
    """The metric is JᵀJ, for the Jacobian J of the residuals."""

    value: Scalar
    slope: Values
    term: "LeastSquares"
    model: Values

    def metric(self, change: Values) -> Values:
        return self._pull(jax.jvp(self.term.misfits, (self.model,), (change,))[1])

    def weights(self) -> Values:
        """The mean of JᵀJ's diagonal, from one fixed draw."""
        return jnp.full_like(self.model, jnp.mean(self.draw(jax.random.key(0)) ** 2))

    def draw(self, key: PRNGKeyArray) -> Values:
        return self._pull(
            jax.random.normal(key, jax.eval_shape(self.term.misfits, self.model).shape)
        )

    def _pull(self, misfits: Values) -> Values:
        return jax.vjp(self.term.misfits, self.model)[1](misfits)[0]


class LeastSquares(DataTerm):
    """L = −χ²/2, where χ² is `factor` times the sum of the squared residuals."""

    residuals: Residuals
    data: Values
    measured: Array
    factor: ArrayLike = 1.0

    def misfits(self, model: Values) -> Values:
        return jnp.sqrt(self.factor) * self.residuals(model)

    def expand(self, model: Values) -> GaussNewton:
        value, slope = jax.value_and_grad(lambda x: -0.5 * jnp.sum(self.misfits(x) ** 2))(model)
        return GaussNewton(value, slope, self, model)

    def scaled(self, factor: ArrayLike) -> Self:
        return replace(self, factor=factor * self.factor)
