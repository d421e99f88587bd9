"""The paper's log-likelihood (4): L = −N Σ_looks [ln det R + tr(R⁻¹S)]."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from radjax import hermitian
from radjax.hermitian import Packed
from radjax.likelihoods.base import DataTerm, Expansion
from radjax.linear import Scalar


class WishartExpansion(Expansion):
    value: Scalar
    slope: Packed
    inverse: tuple[Packed, Packed]  # the real and imaginary parts of R⁻¹
    snapshots: Float[Array, "looks 1 1"]

    def metric(self, change: Packed) -> Packed:
        return self.snapshots * hermitian.sandwich(self.inverse, change)

    def weights(self) -> Packed:
        precision = hermitian.diagonal(self.inverse[0])
        return self.snapshots * precision[:, :, None] * precision[:, None, :]

    def precision_matrix(self) -> Packed:
        return self.inverse[0] + self.inverse[1]

    def draw(self, key: PRNGKeyArray) -> Packed:
        root = hermitian.cholesky(jax.lax.complex(*self.inverse))
        white = jax.random.normal(key, root.shape, self.slope.dtype)
        return jnp.sqrt(self.snapshots) * hermitian.sandwich((root.real, root.imag), white)


class Wishart(DataTerm):
    """Whole antennas may be missing from a look: (4) is then exact for the rest."""

    data: Packed
    measured: Bool[Array, "looks antennas antennas"]
    snapshots: Float[Array, " looks"]

    def expand(self, model: Packed) -> WishartExpansion:
        inverse, log_det = hermitian.invert(
            jnp.where(self.measured, model, jnp.eye(model.shape[-1]))
        )
        inverse = jnp.where(self.measured, inverse, 0)
        value = -jnp.sum(self.snapshots * (log_det + jnp.sum(inverse * self.data, axis=(1, 2))))
        parts, snapshots = hermitian.parts(inverse), self.snapshots[:, None, None]
        # R⁻¹(S − R)R⁻¹ subtracts before it multiplies, which keeps weak sources accurate.
        slope = snapshots * hermitian.sandwich(parts, self.data - model)
        return WishartExpansion(value, slope, parts, snapshots)

    def scaled(self, factor: ArrayLike) -> Self:
        return eqx.tree_at(lambda term: term.snapshots, self, factor * self.snapshots)
