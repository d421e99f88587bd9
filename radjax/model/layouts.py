"""The paper's array, and its rotation between looks."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from radjax import checks
from radjax.errors import InputError


def y_layout(radius: float, antennas: int = 27) -> Float[np.ndarray, "antennas 2"]:
    """The paper's Y: three equal arms, one to the north, with the nth antenna at n^1.716."""
    if checks.whole_number(antennas, "antennas", 3) % 3:
        raise InputError(f"a Y has three equal arms, so it cannot have {antennas} antennas")
    steps = np.arange(1, antennas // 3 + 1)
    along = checks.positive(radius, "radius") * (steps / steps[-1]) ** 1.716
    places = np.outer(np.exp(1j * np.deg2rad([90, 210, 330])), along).ravel()
    return np.stack([places.real, places.imag], axis=-1)


def rotated(
    layout: Float[ArrayLike, "antennas 2"], looks: int = 5, degrees_per_look: float = 10.0
) -> Float[Array, "looks antennas 2"]:
    """The paper's track: the layout turned anticlockwise about the origin. Differentiable."""
    places = checks.finite(layout, "layout")
    if places.ndim != 2 or places.shape[1] != 2:
        raise InputError(f"a layout has shape (antennas, 2), not {places.shape}")
    xp: Any = np if checks.is_concrete(places) else jnp
    angles = np.deg2rad(degrees_per_look) * np.arange(checks.whole_number(looks, "looks"))
    cos, sin, (x, y) = np.cos(angles)[:, None], np.sin(angles)[:, None], places.T
    return xp.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)


def y_array(
    looks: int = 5, degrees_per_look: float = 10.0, cycles: float = 24, field: float = 1e-3
) -> Float[Array, "looks 27 2"]:
    """The paper's array in wavelengths; its longest baseline has `cycles` fringes over `field`."""
    return rotated(y_layout(cycles / np.sqrt(3) / field), looks, degrees_per_look)
