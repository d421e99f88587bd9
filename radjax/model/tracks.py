"""Tracks: where a layout's antennas appear to be at each look, as seen from the source."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from radjax import checks
from radjax.errors import InputError


def checked_layout(layout: Any, axes: tuple[int, ...] = (2,), name: str = "layout") -> Any:
    places = checks.finite(layout, name)
    if places.ndim != 2 or places.shape[1] not in axes or not len(places):
        choices = " or ".join(map(str, axes))
        raise InputError(f"{name} must have shape (antennas, {choices}), not {places.shape}")
    return places


def rotated(
    layout: Float[ArrayLike, "antennas 2"], looks: int = 5, degrees_per_look: float = 10.0
) -> Float[Array, "looks antennas 2"]:
    """The paper's track: the layout turned anticlockwise about the origin. Differentiable."""
    places = checked_layout(layout)
    xp: Any = np if checks.is_concrete(places) else jnp
    angles = np.deg2rad(degrees_per_look) * np.arange(checks.whole_number(looks, "looks"))
    cos, sin, (x, y) = np.cos(angles)[:, None], np.sin(angles)[:, None], places.T
    return xp.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)


def elevation(
    latitude: float, declination: float, hour_angles: ArrayLike
) -> Float[np.ndarray, " looks"]:
    """The source's elevation in degrees, without refraction. Hour angles are in hours."""
    up = _sky_axes(latitude, declination, hour_angles)[:, 2, 2]
    return np.degrees(np.arcsin(np.clip(up, -1, 1)))


def earth_rotation(
    layout: Float[ArrayLike, "antennas axes"],
    latitude: float,
    declination: float,
    hour_angles: ArrayLike,
    elevation_limit: float = 0.0,
) -> Float[Array, "looks antennas 3"]:
    """Each antenna's (u, v, w), in the layout's unit, for an instrument with `phase_tracked=True`.

    The layout is east, north and optionally up. Angles are in degrees, and hour angles in hours,
    positive after transit. Looks below `elevation_limit` are left out. The layout may be traced.
    """
    places = checked_layout(layout, (2, 3))
    limit = _angle(elevation_limit, "elevation_limit")
    heights = elevation(latitude, declination, hour_angles)
    highest = 90 - abs(latitude - declination)
    source = f"from latitude {latitude:g}°, a source at declination {declination:g}°"
    if highest < limit:
        raise InputError(f"{source} never rises above {limit:g}°: it culminates at {highest:.1f}°")
    # Rounding must not drop a look that is exactly at the limit.
    visible = heights >= limit - 1e-9
    if not visible.any():
        raise InputError(
            f"{source} is below {limit:g}° at every hour angle given; it culminates at "
            f"{highest:.1f}° at hour angle 0 (hour angles are in hours)"
        )
    axes = _sky_axes(latitude, declination, hour_angles)[visible]
    return places @ axes[:, :, : places.shape[1]].mT


def _angle(degrees: float, name: str) -> float:
    value = checks.finite(degrees, name)
    if value.ndim or not checks.is_concrete(value) or abs(value) > 90:
        raise InputError(f"{name} must be one fixed angle from -90 to 90 degrees, not {degrees}")
    return float(value)


def _sky_axes(
    latitude: float, declination: float, hour_angles: ArrayLike
) -> Float[np.ndarray, "looks 3 3"]:
    """The rows are the directions of u, v and w, in east, north and up."""
    site, dec = np.deg2rad([_angle(latitude, "latitude"), _angle(declination, "declination")])
    hours = np.ravel(checks.finite(hour_angles, "hour_angles"))
    if not len(hours) or abs(hours).max() > 48:
        raise InputError("hour_angles must be one or more values in hours, from -48 to 48")
    sin, cos = np.sin(hours * np.pi / 12)[:, None], np.cos(hours * np.pi / 12)[:, None]
    east = np.array([1.0, 0, 0])
    pole = np.array([0, np.cos(site), np.sin(site)])
    meridian = np.cross(east, pole)  # where the celestial equator culminates
    equator = cos * meridian - sin * east
    u = sin * meridian + cos * east
    v = np.cos(dec) * pole - np.sin(dec) * equator
    w = np.sin(dec) * pole + np.cos(dec) * equator
    return np.stack([u, v, w], axis=1)
