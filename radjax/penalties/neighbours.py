"""Pairs of neighbouring pixels. Edges reflect, so a pair needs both of its pixels."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, PRNGKeyArray

from radjax.operators.base import Image

Mask = Bool[Array, "ny nx"] | None
AXES = (0, 1)


def pairs(image: Array, axis: int) -> tuple[Array, Array]:
    """The first and the second pixel of every pair along an axis."""
    size = image.shape[axis]
    return lax.slice_in_dim(image, 0, size - 1, axis=axis), lax.slice_in_dim(
        image, 1, size, axis=axis
    )


def linked(mask: Mask, axis: int) -> Array | bool:
    return True if mask is None else jnp.logical_and(*pairs(mask, axis))


def spread(to_first: Array, to_second: Array, axis: int) -> Image:
    """The transpose of `pairs`."""
    before, after = [(0, 0), (0, 0)], [(0, 0), (0, 0)]
    before[axis], after[axis] = (1, 0), (0, 1)
    return jnp.pad(to_first, after) + jnp.pad(to_second, before)


def laplacian(image: Image, weights: list) -> Image:
    """−∇·(w ∇image), with a weight for each pair along each axis."""
    return _inflow([weight * jnp.diff(image, axis=axis) for axis, weight in enumerate(weights)])


def laplacian_draw(key: PRNGKeyArray, weights: list) -> Image:
    """A Gaussian image whose covariance is that Laplacian."""
    each = zip(jax.random.split(key), weights, strict=True)
    return _inflow([jnp.sqrt(w) * jax.random.normal(k, w.shape, w.dtype) for k, w in each])


def _inflow(flows: list) -> Image:
    return spread(-flows[0], flows[0], 0) + spread(-flows[1], flows[1], 1)


def mean_weight(weights: list) -> Image:
    """The sum of the weights of each pixel's pairs, over four."""
    return (spread(weights[0], weights[0], 0) + spread(weights[1], weights[1], 1)) / 4
