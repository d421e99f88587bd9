"""Directions on the sky, as ICRS unit vectors. Times are UTC, in seconds since MJD 0."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Float

from radjax.errors import InputError
from radjax.model.grid import Pointing

Axes = Float[np.ndarray, "3 3"]  # The rows are the directions of l, m and n.
DAY = 86400.0
JULIAN_DATE_OF_MJD_ZERO = 2400000.5
_MJD_ZERO = datetime(1858, 11, 17, tzinfo=UTC)


class Site(NamedTuple):
    """Geodetic degrees, with longitude to the east, and metres above the WGS84 ellipsoid."""

    latitude: float
    longitude: float
    height: float = 0.0


def seconds_of(time: str) -> float:
    """From ISO 8601, which is UTC unless it names a zone."""
    try:
        moment = datetime.fromisoformat(time.strip())
    except ValueError:
        raise InputError(f"{time!r} is not a time such as 2015-11-22T12:58:35") from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _MJD_ZERO).total_seconds()


def iso_time(seconds: float) -> str:
    moment = _MJD_ZERO + timedelta(seconds=round(seconds, 3))
    return moment.replace(tzinfo=None).isoformat(timespec="milliseconds")


def local_axes(longitude: float, latitude: float) -> Axes:
    """East, north and outward at a place on a sphere, given in degrees."""
    (cos_lon, cos_lat), (sin_lon, sin_lat) = (
        f(np.radians([longitude, latitude])) for f in (np.cos, np.sin)
    )
    outward = np.array([cos_lat * cos_lon, cos_lat * sin_lon, sin_lat])
    east = np.array([-sin_lon, cos_lon, 0])
    return np.stack([east, np.cross(outward, east), outward])


def axes_of(pointing: Pointing) -> Axes:
    """In the pointing's own frame."""
    cos, sin = np.cos(np.radians(pointing.rotation)), np.sin(np.radians(pointing.rotation))
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return turn @ local_axes(pointing.right_ascension, pointing.declination)


def pointing_of(axes: Axes) -> Pointing:
    right_ascension, declination = map(float, angles_of(axes[2]))
    east, north, _ = local_axes(right_ascension, declination) @ axes[1]
    return Pointing(right_ascension, declination, float(np.degrees(np.arctan2(east, north))))


def angles_of(vectors: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "2 *batch"]:
    """Right ascension and declination in degrees."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.stack([np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))])


def sky_position(pointing: Pointing, l: ArrayLike, m: ArrayLike) -> Float[np.ndarray, "2 *batch"]:
    """The right ascension and declination, in degrees, of direction cosines about `pointing`."""
    n = np.sqrt(np.maximum(1 - np.square(l) - np.square(m), 0))
    return angles_of(np.stack(np.broadcast_arrays(l, m, n), axis=-1) @ axes_of(pointing))


def horizon_axes(site: Site, seconds: float) -> Axes:
    """Local east, north and zenith. Taking UT1 as UTC costs at most 14 arcseconds."""
    import erfa

    date = (JULIAN_DATE_OF_MJD_ZERO, seconds / DAY)
    _, north, up = local_axes(site.longitude + np.degrees(erfa.era00(*date)), site.latitude)
    # Aberration is no rotation, so the axes follow the zenith and a point just north of it.
    apparent = erfa.c2s(np.stack([up, up + 1e-3 * north]))
    zenith, beside = erfa.s2c(*erfa.atic13(*apparent, *date)[:2])
    east = np.cross(beside, zenith)
    east /= np.linalg.norm(east)
    return np.stack([east, np.cross(zenith, east), zenith])


def earth_centred(
    site: Site, offsets: Float[np.ndarray, "*batch 3"]
) -> Float[np.ndarray, "*batch 3"]:
    """Earth-centred coordinates of places east, north and up of `site`, in metres."""
    import erfa

    centre = erfa.gd2gc(erfa.WGS84, *np.radians([site.longitude, site.latitude]), site.height)
    return centre + offsets @ local_axes(site.longitude, site.latitude)
