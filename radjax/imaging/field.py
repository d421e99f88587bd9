"""The field of view: a grid that suits the baselines, and a search for emission beyond it."""

import math
from typing import NamedTuple

import numpy as np

from radjax import checks
from radjax.errors import InputError
from radjax.imaging.maps import back_project
from radjax.model import Grid, Observation
from radjax.operators import make_operator

_PIXELS_PER_FRINGE = 4
_LARGEST_DEFAULT = 1024
_WHOLE_SKY = 2.0
_SIGMAS = 6.0
BLIND = 0.02  # A primary beam's gain below this sees nothing. An Airy ring stays under it.


def _baseline_lengths(observation: Observation) -> np.ndarray:
    positions = observation.instrument.positions
    if positions is None:
        raise InputError("steering matrices have no baselines to choose a grid by: give a Grid")
    places = np.asarray(positions)[..., :2] @ [1, 1j]
    lengths = abs(places[:, :, None] - places[:, None])
    lengths = lengths if observation.mask is None else lengths * np.asarray(observation.mask)
    checks.require(lengths.any(), "there is no baseline to choose a grid by")
    return lengths[lengths > 0]


def _seen_width(observation: Observation) -> float:
    """Of the square that holds all that the primary beam sees."""
    beam, radii = observation.instrument.beam, np.geomspace(1e-12, 1, 600)
    if beam is None:
        return _WHOLE_SKY
    places = radii * np.array([[1], [1j], [-1], [-1j]])
    seen = (np.asarray(beam(places.real, places.imag)) + 0 * places.real >= BLIND).any(axis=0)
    return 2 * float(radii[seen].max()) if seen.any() else _WHOLE_SKY


def default_grid(
    observation: Observation, size: int | None = None, pixel_size: float | None = None
) -> Grid:
    """Four pixels to the finest fringe, over the field of view but at most 1024 a side.

    The field is the one that the file states, or else 1.5 times the widest fringe, if the array
    measures enough baselines to fill it; a guess of over half the sky becomes all of it. Given a
    `size`, the field is kept if the pixels then stay fine enough. Simulated data keep their grid.
    """
    checks.instance(observation, Observation)
    about = observation.provenance
    if about.shape is not None and about.pixel_size is not None:
        width = max(about.shape) * about.pixel_size
        if size is None and pixel_size is None:
            return Grid(about.shape, about.pixel_size, pointing=about.pointing)
        finest = math.inf
    else:
        lengths = _baseline_lengths(observation)
        finest = 1 / lengths.max()
        # More beams than about as many as there are data cannot be told apart.
        width = min(1.5 / np.quantile(lengths, 0.002), math.sqrt(len(lengths)) * finest)
        width = max(width, 16 * finest)
        width = about.field_of_view or (width if width <= _WHOLE_SKY / 2 else _WHOLE_SKY)
        width = min(width, about.unsmeared_width or _WHOLE_SKY, _seen_width(observation))
    if size is None:
        step = finest / _PIXELS_PER_FRINGE if pixel_size is None else pixel_size
        wanted = width / float(checks.positive(step, "pixel_size"))
        size = int(np.clip(32 * math.ceil(wanted / 32 - 1e-9), 64, _LARGEST_DEFAULT))
    if pixel_size is None:
        pixel_size = min(width / checks.whole_number(size, "size"), finest / 2.5)
    return Grid(size, pixel_size, pointing=about.pointing)


class Outside(NamedTuple):
    """A peak of the residuals beyond the grid. Its flux is what the fit left of it."""

    l: float
    m: float
    flux: float
    sigmas: float


def emission_outside(
    observation: Observation, grid: Grid, weights: np.ndarray, residual: np.ndarray
) -> Outside | None:
    """The highest residual within a few fields' widths, if it is significant and off the grid."""
    instrument, width = observation.instrument, grid.width
    weights = weights * (1 - np.eye(instrument.antennas))
    covered = min(grid.shape) * grid.pixel_size > 0.98 * _WHOLE_SKY and grid.mask is None
    if instrument.positions is None or covered or not weights.any():
        return None
    step = 0.5 / _baseline_lengths(observation).max()
    size = 32 * math.ceil(min(min(5 * width, _WHOLE_SKY) / step, max(256, *grid.shape)) / 32)
    if size * step <= width:
        return None
    wide = Grid(size, step)
    operator = make_operator(instrument.replace(beam=None), wide, accuracy=1e-3)
    dirty = np.asarray(back_project(operator, weights, residual))
    l, m = wide.directions
    y, x = (
        np.rint(c / grid.pixel_size).astype(int) + n // 2
        for c, n in zip((m, l), grid.shape, strict=True)
    )
    inside = (y >= 0) & (y < grid.shape[0]) & (x >= 0) & (x < grid.shape[1])
    if grid.mask is not None:
        inside[inside] = np.asarray(grid.mask)[y[inside], x[inside]]
    peak = np.where(inside, -np.inf, dirty).argmax()
    noise = 1.4826 * np.median(abs(dirty[dirty != 0])) if dirty.any() else np.inf
    sigmas = dirty.flat[peak] / max(noise, np.sum(weights) ** -0.5)
    found = Outside(*map(float, (l.flat[peak], m.flat[peak], dirty.flat[peak], sigmas)))
    return found if sigmas > _SIGMAS else None
