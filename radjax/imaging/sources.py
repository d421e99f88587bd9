"""The point sources of a fit: their table, and their place in the image."""

from typing import NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Float

from radjax.imaging.detection import occupied, variances
from radjax.imaging.maps import Beam, Plane
from radjax.imaging.setting import Setting
from radjax.likelihoods.points import FLUX, SIZE, Points
from radjax.model import Grid
from radjax.solvers import Point, Problem

# Where the beam's σ spans more pixels than this, no data can confine a source to one of them. It
# is then spread by this share of the excess.
_OVERSAMPLED, _UNRESOLVED = 12, 0.15


class PointSource(NamedTuple):
    """Positions are direction cosines. Errors are one sigma, with all other unknowns free."""

    flux: float
    l: float
    m: float
    flux_error: float
    l_error: float
    m_error: float


class Placed(NamedTuple):
    """For each occupied slot: its place, its flux for a value of one, and its pixels."""

    slots: np.ndarray
    places: Float[np.ndarray, "sources 2"]
    units: Float[np.ndarray, " sources"]
    pixels: np.ndarray  # (sources, near), in `ravel` order
    shares: Float[np.ndarray, "sources near"]
    share_variances: Float[np.ndarray, "sources near"]  # from the errors of the places
    shape: tuple[int, int]

    def fluxes(self, values: ArrayLike) -> Float[np.ndarray, " sources"]:
        return self.units * np.asarray(values)[self.slots, FLUX]

    def image(self, values: ArrayLike) -> Plane:
        return self._laid(self.fluxes(values)[:, None] * self.shares)

    def wander(self, values: ArrayLike) -> Plane:
        """The variance of `image` that comes from the errors of the places."""
        return self._laid(self.fluxes(values)[:, None] ** 2 * self.share_variances)

    def _laid(self, parts: Float[np.ndarray, "sources near"]) -> Plane:
        total = np.bincount(self.pixels.ravel(), parts.ravel(), np.prod(self.shape))
        return total.reshape(self.shape)

    def restored(self, values: ArrayLike, beam: Beam, grid: Grid) -> Plane:
        """Each source as the clean beam, where it really lies."""
        image, (l, m) = np.zeros(self.shape), grid.directions
        for flux, (east, north) in zip(self.fluxes(values), self.places, strict=True):
            near = np.ix_(abs(m[:, 0] - north) < 3 * beam.major, abs(l[0] - east) < 3 * beam.major)
            image[near] += flux * beam.at(l[near] - east, m[near] - north)
        return image if grid.support is None else image * grid.support

    def counted(self, weights: Plane) -> Float[np.ndarray, " sources"]:
        """The share of each source in the sum of the image times `weights`."""
        return np.sum(weights.ravel()[self.pixels] * self.shares, axis=1)

    def gradient(self, weights: Plane, values: np.ndarray) -> np.ndarray:
        """The transpose of `image`."""
        result = np.zeros(values.shape)
        result[self.slots, FLUX] = self.units * self.counted(weights)
        return result


def place(setting: Setting, points: Points, problem: Problem, point: Point) -> Placed:
    """A source between pixels is shared among the four about it, which keeps its centroid. One
    that may lie on a pixel goes to that one, and to the next as far as that is in doubt."""
    grid, values = setting.grid, np.asarray(point.unknowns.extras[0])
    slots = np.flatnonzero(occupied(points))
    width, scale = float(points.width), np.asarray(points.scale)[slots]
    places = (np.asarray(points.anchor) + width * values[:, FLUX + 1 : SIZE])[slots]
    units = scale / [setting.beam_gain(each) for each in places]
    sides = np.array(grid.shape[::-1])
    exact = places / grid.pixel_size + sides // 2
    blur = _UNRESOLVED * max(width / grid.pixel_size - _OVERSAMPLED, 0)
    reach = 1 + int(3 * blur)
    around = np.clip(np.rint(exact), 0, sides - 1).astype(int)[:, None] - reach
    around = around + list(np.ndindex(2 * reach + 1, 2 * reach + 1))
    pixels = np.clip(around, 0, sides - 1) @ [1, sides[0]]
    usable = np.all((around >= 0) & (around < sides), axis=2) & (
        np.asarray(point.unknowns.sky).ravel()[pixels] > 0
    )
    variance = variances(points, problem, point, FLUX + 1, groups=2, tolerance=0.05)[0][slots]
    doubt = np.hypot(width / grid.pixel_size * np.sqrt(variance), blur) + 1e-6
    distance = np.sum((around - exact[:, None]) ** 2, axis=2) + 1e6 * ~usable
    nearest = distance.min(axis=1, keepdims=True)
    on_pixel = np.exp((nearest - distance) / (2 * doubt[:, None] ** 2))
    along = np.maximum(1 - abs(around - exact[:, None]), 0)
    between, is_between = usable * np.prod(along, axis=2), nearest > (4 * doubt[:, None]) ** 2
    shares = np.where(is_between, between + 1e-9 * on_pixel, on_pixel)
    shares /= shares.sum(axis=1, keepdims=True)
    sliding = (between > 0) * doubt[:, None] ** 2 * np.sum(along**2, axis=2)
    share_variances = np.where(is_between, sliding, shares * (1 - shares))
    return Placed(slots, places, units, pixels, shares, share_variances, grid.shape)


def table(
    setting: Setting, placed: Placed, points: Points, problem: Problem, point: Point
) -> tuple[PointSource, ...]:
    """Brightest first."""
    errors = np.sqrt(
        [
            variances(points, problem, point, column, 4, 1e-3)[0][placed.slots]
            for column in range(SIZE)
        ]
    )
    errors *= np.stack(np.broadcast_arrays(placed.units, *[float(points.width)] * 2))
    fluxes = placed.fluxes(point.unknowns.extras[0])
    powers = np.array([[1], [0.5], [0.5]])
    # The same law as in `Points.information`, for a data term that does not know it.
    errors *= (1 + setting.uncounted_flicker(problem) * abs(fluxes) / errors[FLUX]) ** powers
    rows = np.column_stack([fluxes, placed.places, errors.T]).tolist()
    return tuple(sorted((PointSource(*row) for row in rows), reverse=True))
