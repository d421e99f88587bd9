"""Independent Gaussian errors on the entries of S: the weak-source limit of (4)."""

from typing import Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, PRNGKeyArray

from radjax.hermitian import Packed
from radjax.likelihoods.base import DataTerm, Expansion
from radjax.linear import Scalar


class GaussianExpansion(Expansion):
    value: Scalar
    slope: Packed
    precision: Packed

    def metric(self, change: Packed) -> Packed:
        return self.precision * change

    def weights(self) -> Packed:
        return self.precision

    def draw(self, key: PRNGKeyArray) -> Packed:
        return jnp.sqrt(self.precision) * jax.random.normal(key, self.slope.shape, self.slope.dtype)


class Gaussian(DataTerm):
    """L = −χ²/2, with `precision` = 1 / E|error|², symmetric, and zero where nothing was measured.

    Packed, each baseline is two real data of that variance, and each autocorrelation is one.
    """

    data: Packed
    precision: Packed

    @property
    def measured(self) -> Bool[Array, "looks antennas antennas"]:
        return self.precision > 0

    def expand(self, model: Packed) -> GaussianExpansion:
        residual = self.data - model
        slope = self.precision * residual
        return GaussianExpansion(-0.5 * jnp.sum(slope * residual), slope, self.precision)

    def scaled(self, factor: ArrayLike) -> Self:
        return type(self)(self.data, self.precision * factor)
