"""Inverting a Fisher information that may be singular, without ever making a bound too small."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.custom_batching import sequential_vmap
from jaxtyping import Array, Bool, Float

from radjax import checks
from radjax.errors import InputError
from radjax.linear import Scalar

Square = Float[Array, "n n"]

# The ridge, in units of the rounding in a matrix with a unit diagonal.
_RIDGE = 16
# A bound exists if the ridge hides less than this share of it.
_HIDDEN = 1e-3


class NoBoundError(InputError):
    """The Fisher information is singular for what was asked."""


class Bound(NamedTuple):
    """The bound on the covariance of some quantities is `left`ᵀ `right`, where they have one."""

    left: Float[Array, "n quantities"]
    right: Float[Array, "n quantities"]
    exists: Bool[Array, " quantities"]

    @property
    def variances(self) -> Float[Array, " quantities"]:
        return jnp.where(self.exists, jnp.sum(self.left * self.right, axis=0), jnp.inf)

    @property
    def covariance(self) -> Float[Array, "quantities quantities"]:
        product = self.left.T @ self.right
        return jnp.where(self.exists[:, None] & self.exists, (product + product.T) / 2, jnp.inf)


def invert(information: Square, slopes: Float[Array, "n quantities"]) -> Bound:
    """The bound cᵀF⁻¹c for each column c of `slopes`, a quantity's gradient in the parameters.

    A singular F still bounds the quantities in its range. With a ridge ε at the level of rounding
    their bounds hardly depend on ε, while any other's goes as 1/ε: that tells the two apart.
    """
    diagonal = lax.stop_gradient(jnp.diagonal(information))
    seen = diagonal > 0
    scale = jnp.where(seen, lax.rsqrt(jnp.where(seen, diagonal, 1)), 0)
    ridge = _RIDGE * len(information) * jnp.finfo(information.dtype).eps
    scaled = scale[:, None] * slopes
    x = solve(scale[:, None] * information * scale + ridge * jnp.eye(len(scale)), scaled)
    hidden, shown = ridge * jnp.sum(x**2, axis=0), jnp.sum(scaled * x, axis=0)
    exists = (hidden <= _HIDDEN * shown) & ~jnp.any((slopes != 0) & ~seen[:, None], axis=0)
    return Bound(scaled + ridge * x, x, exists)


def solve(matrix: Square, b: Array) -> Array:
    """matrix⁻¹ b for a positive definite matrix. Derivatives of any order only multiply."""
    whitener = _inverse_factor(lax.stop_gradient(matrix))
    return lax.custom_linear_solve(
        lambda x: matrix @ x, b, lambda _, y: whitener.T @ (whitener @ y), symmetric=True
    )


@jax.custom_jvp
def log_determinant(matrix: Square) -> Scalar:
    return -2 * jnp.sum(jnp.log(jnp.diagonal(_inverse_factor(matrix))))


@log_determinant.defjvp
def _log_determinant_jvp(primals: tuple[Square], tangents: tuple[Square]) -> tuple[Scalar, Scalar]:
    inverse = solve(primals[0], jnp.eye(len(primals[0])))
    return log_determinant(*primals), jnp.sum(inverse * tangents[0])


@sequential_vmap  # Batched LAPACK calls can deadlock jaxlib.
def _inverse_factor(matrix: Square) -> Square:
    factor = jnp.linalg.cholesky(matrix)
    return lax.linalg.triangular_solve(factor, jnp.eye(len(matrix)), left_side=True, lower=True)


def existing(variances: Any, message: str) -> Any:
    """`variances`, unless they are concrete and one is not finite."""
    leaves = jax.tree.leaves(variances)
    if checks.is_concrete(leaves) and not all(np.isfinite(x).all() for x in leaves):
        raise NoBoundError(message)
    return variances
