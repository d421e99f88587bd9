"""The default prior: a Gaussian field on √s whose stiffness, and its direction, vary by place."""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from radjax import checks
from radjax.compiling import compiled
from radjax.linear import Scalar
from radjax.operators.base import Image
from radjax.penalties.base import Curvature, Penalty
from radjax.penalties.neighbours import AXES, Mask, linked, pairs

Tensor = Float[Array, "3 ny nx"]  # the yy, xy and xx parts of a symmetric 2 × 2 matrix

# The slopes' covariance is taken over this many resolution lengths,
_REACH = 1.8
# with this share of the curvature, so that a peak counts as rough as its flanks.
_CURVED = 0.4
# These shares of its own size, and of a typical one, keep it from being singular.
_OWN_RIDGE, _COMMON_RIDGE = 0.05, 0.015
# Skies with any edges or knots have a `slowness` below this.
_SLOW = 2.5


class Adaptive(Penalty):
    """Φ = Σ ∇tᵀ W ∇t + ℓ² tr(∇∇t W ∇∇t) + κ² w t², where t = 2√s and w = tr W / 2.

    With W the identity and ℓ = 0 it is close to Good's penalty. κ is one radian across the field:
    without it a flat pedestal would cost nothing, and take the receivers' noise for sky.
    """

    stiffness: Tensor  # W
    bending: Scalar  # ℓ², in pixels
    mass: Scalar  # κ²

    @classmethod
    def uniform(cls, shape: tuple[int, int]) -> Self:
        identity = np.broadcast_to(np.array([1.0, 0.0, 1.0])[:, None, None], (3, *shape))
        return cls(*map(checks.on_device, (identity, np.zeros(()), np.float64(_mass(shape)))))

    @property
    def degree(self) -> float:
        return 2.0

    def value(self, sky: Image, mask: Mask) -> Scalar:
        return jnp.sum(sum(part**2 for part in self._residuals(2 * _root(sky), mask)))

    def curvature(self, sky: Image, mask: Mask) -> Curvature:
        root, mean = _root(sky), self.stiffness[0] + self.stiffness[2]

        def residuals(change: Image) -> list[Image]:
            return self._residuals(np.sqrt(2) * root * change, mask)

        transpose = jax.linear_transpose(residuals, sky)

        def draw(key: PRNGKeyArray) -> Image:
            count = len(jax.eval_shape(residuals, sky))
            return transpose(list(jax.random.normal(key, (count, *sky.shape), sky.dtype)))[0]

        orders = self.mass * sky * mean, sky * mean, self.bending * sky * mean
        return Curvature(lambda change: transpose(residuals(change))[0], orders, draw)

    def _residuals(self, t: Image, mask: Mask) -> list[Image]:
        """Linear in t, and Φ is the sum of their squares."""
        y, x, yy, xy, xx = _derivatives(t, mask)
        a, b, c = self.stiffness
        first, cross = jnp.sqrt(a), b / jnp.sqrt(a)
        second, length = jnp.sqrt(c - cross**2), jnp.sqrt(self.bending)
        # Central differences miss a checkerboard, and the two halves make up for that.
        parts = [first * yy / 2, jnp.sqrt(c) * xx / 2, jnp.sqrt(self.mass * (a + c) / 2) * t]
        for scale, along_y, along_x in ((1.0, y, x), (length, yy, xy), (length, xy, xx)):
            parts += [scale * (first * along_y + cross * along_x), scale * second * along_x]
        return parts


@compiled
def adapt(sky: Image, mask: Mask, resolution: Scalar, softness: Scalar) -> Adaptive:
    """The prior that an estimate suggests: soft across its edges and peaks, and stiff elsewhere.

    W is the inverse of the local covariance of the slopes. `resolution` is the finest length that
    the data fix, in pixels per radian. A `softness` above one follows only the broad features.
    """
    y, x, yy, xy, xx = _derivatives(_root(sky / sky.max()), mask)
    slopes = jnp.stack([y * y, y * x, x * x])
    bends = resolution**2 * jnp.stack([yy * yy + xy * xy, xy * (xx + yy), xx * xx + xy * xy])
    # A sky whose slopes change slowly, for the resolution, has a steep spectrum. Its finest
    # detail is noise, so W follows only its broad features.
    slowness = 0.45 * (slopes[0] + slopes[2]).sum() / (bends[0] + bends[2]).sum()
    breadth = jnp.maximum(slowness / _SLOW, 1) ** 0.75
    reach = jnp.maximum(softness, breadth) * _REACH * resolution
    a, b, d = blur(slopes + _CURVED * breadth**2 * bends, reach)
    ridge = _OWN_RIDGE * (a + d) + softness**2 * _COMMON_RIDGE * jnp.sum((a + d) ** 2) / jnp.sum(
        a + d
    )
    a, d = a + ridge, d + ridge
    inverse = jnp.stack([d, -b, a]) / (a * d - b**2)
    bending = 2 * jnp.clip(slowness**3.5, 0.8, 150) * resolution**2
    return Adaptive(inverse / inverse.max(), bending, jnp.asarray(_mass(sky.shape), float))


def _mass(shape: tuple[int, ...]) -> float:
    return 1 / max(shape) ** 2


def blur(images: Float[Array, "*stack ny nx"], width: ArrayLike) -> Float[Array, "*stack ny nx"]:
    """A Gaussian mean of standard deviation `width`, in pixels, that stops at the edges."""

    def matrix(count: int) -> Array:
        index = jnp.arange(count)
        weights = jnp.exp(-0.5 * ((index[:, None] - index) / width) ** 2)
        weights = jnp.where(weights > 1e-12, weights, 0)
        return weights / weights.sum(axis=1, keepdims=True)

    return matrix(images.shape[-2]) @ images @ matrix(images.shape[-1]).T


def _root(sky: Image) -> Image:
    return jnp.where(sky > 0, jnp.sqrt(jnp.where(sky > 0, sky, 1)), 0)


def _derivatives(t: Image, mask: Mask) -> tuple[Image, Image, Image, Image, Image]:
    """Central differences y, x, yy, xy and xx, reflected at the edges and at the mask's."""

    def around(field: Image, axis: int) -> tuple[Image, Image]:
        steps = jnp.diff(field, axis=axis) * linked(mask, axis)
        # Padded once and then sliced: XLA fuses two pads into loops that are ten times slower.
        padded = jnp.pad(steps, [(1, 1) if each == axis else (0, 0) for each in AXES])
        before, after = pairs(padded, axis)
        return (after + before) / 2, after - before

    (y, yy), (x, xx) = around(t, 0), around(t, 1)
    return y, x, yy, around(y, 1)[0], xx
