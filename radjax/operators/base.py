"""What every operator offers."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, PyTree

from radjax.hermitian import Packed

Image = Float[Array, "ny nx"]

# The most float64 values in a temporary that grows as data times pixels.
CHUNK_VALUES = 2**22


class Operator(eqx.Module):
    """𝒜(s) = Σ s_i a_i a_iᴴ for each look, packed as in `radjax.hermitian`.

    `mask` marks the pixels that hold power; None means all. Known gains are not part of 𝒜.
    """

    shape: eqx.AbstractVar[tuple[int, int]]
    mask: eqx.AbstractVar[Bool[Array, "ny nx"] | None]

    @abstractmethod
    def forward(self, sky: Image) -> Packed: ...

    @abstractmethod
    def adjoint(self, matrices: Packed) -> Image:
        """Σ_looks a_iᴴ X a_i for each pixel."""

    @abstractmethod
    def sensitivity(self, weights: Packed) -> Image:
        """The diagonal of 𝒜* W 𝒜, for symmetric entrywise weights W."""

    def render(self, sky: Image) -> Image:
        """The image that the unknowns stand for. Only a sieve makes it differ from them."""
        return self.inside(sky)

    def coefficients(self, image: Image) -> Image:
        """Unknowns that stand for about this image."""
        return self.inside(image)

    def inside(self, image: Image, elsewhere: float = 0.0) -> Image:
        return image if self.mask is None else jnp.where(self.mask, image, elsewhere)


def map_chunks(function: Callable[[Any], Array], rows: PyTree, size: int) -> Array:
    """`function` of `size` rows at a time, joined along the first axis."""
    count = len(jax.tree.leaves(rows)[0])
    if count <= size:
        return function(rows)
    result = lax.map(jax.checkpoint(function), _chunks(rows, count, size))
    return result.reshape(-1, *result.shape[2:])[:count]


def sum_chunks(function: Callable[[Any], Array], rows: PyTree, size: int) -> Array:
    """The sum of `function` over chunks of rows. Rows of zeros must add nothing."""
    count = len(jax.tree.leaves(rows)[0])
    if count <= size:
        return function(rows)
    chunks = _chunks(rows, count, size)
    like = jax.eval_shape(function, jax.tree.map(lambda x: x[0], chunks))
    term = jax.checkpoint(function)
    return lax.scan(lambda total, x: (total + term(x), None), jnp.zeros_like(like), chunks)[0]


def _chunks(rows: PyTree, count: int, size: int) -> PyTree:
    number = -(-count // size)
    size = -(-count // number)

    def split(array: Array) -> Array:
        padding = [(0, number * size - count)] + [(0, 0)] * (array.ndim - 1)
        return jnp.pad(array, padding).reshape(number, size, *array.shape[1:])

    return jax.tree.map(split, rows)
