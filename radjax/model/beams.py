"""Primary beams. Their sizes are arrays, so another size compiles nothing new."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from radjax import checks
from radjax.errors import InputError

# A Gauss–Chebyshev rule for the transform of a disc, exact to rounding up to `_FAR`.
_NODES = np.pi * np.arange(1, 17) / 33
_FAR = 30.0


class GaussianBeam(eqx.Module):
    """A power gain of one at l = m = 0, and a half at `width` / 2, in direction cosines."""

    width: Float[Array, ""]

    def __init__(self, width: ArrayLike) -> None:
        self.width = _size(width, "a beam's width")

    def __call__(self, l: Any, m: Any) -> Float[Array, "..."]:
        return 0.5 ** (4 * (l**2 + m**2) / checks.numbers(self.width, "width") ** 2)


class AiryBeam(eqx.Module):
    """The power gain (2 J₁(x) / x)² of an evenly lit dish, with x = π · diameter · √(l² + m²).

    `diameter` is in wavelengths.
    """

    diameter: Float[Array, ""]

    def __init__(self, diameter: ArrayLike) -> None:
        self.diameter = _size(diameter, "a dish's diameter")

    def __call__(self, l: Any, m: Any) -> Float[Array, "..."]:
        xp: Any = np if checks.is_concrete(self, l, m) else jnp
        squared = l**2 + m**2
        radius = xp.sqrt(xp.where(squared > 0, squared, 1)) * (squared > 0)
        x = np.pi * checks.numbers(self.diameter, "diameter") * radius
        near = sum(4 / 33 * np.sin(t) ** 2 * xp.cos(x * np.cos(t)) for t in _NODES)
        y = xp.maximum(x, _FAR)
        far = xp.sqrt(8 / (np.pi * y**3)) * (1 + 3 / (16 * y**2))
        far *= xp.cos(y - 0.75 * np.pi + 3 / (8 * y))
        return xp.where(x < _FAR, near, far) ** 2


def _size(value: ArrayLike, name: str) -> Array:
    size = checks.positive(value, name)
    if size.ndim:
        raise InputError(f"{name} must be one number, not of shape {size.shape}")
    return checks.on_device(size)
