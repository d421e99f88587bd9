"""What turns the sky's covariance into the model R, with any unknowns of its own."""

from abc import abstractmethod
from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from radjax import checks, hermitian
from radjax.hermitian import Packed
from radjax.linear import Scalar

Values = Float[Array, "..."]


class Component(eqx.Module):
    """A stage of the model. Its unknowns are one real array without bounds, scaled so that a
    change of one is large. Stages apply in order: sources, then gains, then receiver noise."""

    stage: eqx.AbstractClassVar[int]

    @abstractmethod
    def apply(self, covariance: Packed, values: Values) -> Packed: ...

    def start(self) -> Values:
        return checks.on_device(np.zeros(0))

    def penalty(self, values: Values) -> Scalar:
        """Minus the log prior of the values, at most quadratic."""
        return jnp.zeros(())

    def information(self, values: Values, model: Packed, weights: Packed) -> Values:
        """About the diagonal of the values' curvature, for preconditioners, given the whole
        model and the data term's entrywise weights."""
        return jnp.ones_like(values)


class KnownGains(Component):
    stage: ClassVar[int] = 1
    gains: Complex[Array, "looks antennas"]

    def apply(self, covariance: Packed, values: Values) -> Packed:
        return apply_gains(self.gains, covariance)


def apply_gains(gains: Complex[Array, "looks antennas"], covariance: Packed) -> Packed:
    """g_k R_kl conj(g_l)."""
    pairs = gains[..., :, None] * gains[..., None, :].conj()
    return pairs.real * covariance + pairs.imag * covariance.mT


class KnownNoise(Component):
    stage: ClassVar[int] = 2
    power: Float[Array, "looks antennas"]

    def apply(self, covariance: Packed, values: Values) -> Packed:
        return covariance + hermitian.from_diagonal(self.power)


class UnknownNoise(Component):
    """The noise power is `guess` · exp(values). A guess with one row serves every look."""

    stage: ClassVar[int] = 2
    guess: Float[Array, "#looks antennas"]

    def power(self, values: Values) -> Float[Array, "#looks antennas"]:
        return self.guess * jnp.exp(values)

    def apply(self, covariance: Packed, values: Values) -> Packed:
        return covariance + hermitian.from_diagonal(self.power(values))

    def start(self) -> Values:
        return checks.on_device(np.zeros(self.guess.shape))

    def information(self, values: Values, model: Packed, weights: Packed) -> Values:
        each = hermitian.diagonal(weights) * self.power(values) ** 2
        return each.sum(axis=0, keepdims=True) if len(values) == 1 else each
