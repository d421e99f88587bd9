"""Candidates for point sources: peaks of a smooth fit that are sharp, lone and bright."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from radjax.imaging.maps import Beam, Plane
from radjax.imaging.probes import Answer
from radjax.imaging.setting import Setting
from radjax.model import Grid
from radjax.solvers import Point

# Fainter than this, no source can be shown to be unresolved, and none rings.
_SIGMAS = 10.0
# A beam narrower than this, in pixels, makes every pixel a point already.
_NARROWEST = 0.4


class Candidates(NamedTuple):
    places: Float[np.ndarray, "found 2"]  # l and m
    fluxes: Float[np.ndarray, " found"]  # apparent
    sizes: Float[np.ndarray, " found"]  # squared and over the beam's, as the image shows them
    rest: Plane  # the sky without them
    width: float  # the beam's standard deviation, in direction cosines


def propose(
    setting: Setting, point: Point, answer: Answer, tried: np.ndarray, most: int
) -> Candidates:
    """At `most` so many, brightest first, and none near a place already `tried`."""
    grid, sky = setting.grid, np.array(point.unknowns.sky)
    width = math.sqrt(setting.beam_area(np.asarray(answer.response)) / (2 * math.pi))
    places: list[np.ndarray] = []
    fluxes, sizes, score = [], [], np.asarray(point.score.sky)
    typical = answer.typical_information
    searchable = _NARROWEST < width < min(grid.shape) / 4
    for y, x, offset in _sharp_peaks(sky, width) if searchable else ():
        if len(places) == most:
            break
        place = (np.array([x, y]) + offset - np.array(grid.shape[::-1]) // 2) * grid.pixel_size
        others = np.reshape([*tried, *places], (-1, 2))
        if np.any(np.hypot(*(others - place).T) < 1.5 * width * grid.pixel_size):
            continue
        window, taken = compact_part(sky, y, x, width)
        information, gain = float(answer.information[y, x]), setting.beam_gain(place)
        if not (taken.any() and information > 0):
            continue
        flux = taken.sum() + max(score[y, x], 0) / information
        # A bright source's own noise limits its flux, but hardly hides it.
        clarity = np.sqrt(information * max(information, typical * gain**2))
        if flux * np.sqrt(clarity) > _SIGMAS:
            sky[window] -= taken
            places.append(place)
            sizes.append(_variance(taken) / width**2)
            fluxes.append(flux * gain)
    found = np.reshape(places, (-1, 2)), np.array(fluxes), np.array(sizes)
    return Candidates(*found, sky, width * grid.pixel_size)


def clutter(
    grid: Grid, sky: Plane, places: Float[np.ndarray, "sources 2"], width: float
) -> Float[np.ndarray, " sources"]:
    """The most flux in a beam that the sky's fine structure has near each place."""
    beam, (l, m) = Beam.round(width), grid.directions
    fine = abs(beam.area(grid) * sky - beam.convolve(sky, grid))
    near = (np.hypot(l - east, m - north) < 3 * width for east, north in places)
    return np.array([fine.max(where=each, initial=0) for each in near])


def _variance(image: Plane) -> float:
    """About its centroid, along one axis."""
    places = np.indices(image.shape).reshape(2, -1)
    return float(np.trace(np.cov(places, aweights=image.ravel(), ddof=0)) / 2)


def _sharp_peaks(sky: Plane, width: float) -> list[tuple[int, int, np.ndarray]]:
    """Each with its offset in x and y, from a parabola in ln s or its centroid."""
    padded, peak = np.pad(sky, 1), sky > 0
    for dy, dx in np.ndindex(3, 3):
        peak &= sky >= padded[dy : dy + sky.shape[0], dx : dx + sky.shape[1]]
    y, x = np.nonzero(peak)
    sides = np.array([[padded[y + 1, x + 1 + d], padded[y + 1 + d, x + 1]] for d in (-1, 1)])
    # Beyond the edge or the horizon, the peak's other side stands in.
    sides = np.log(np.maximum(np.where(sides > 0, sides, sides[::-1]), 1e-300))
    bend = 2 * np.log(sky[y, x]) - sides.sum(axis=0)
    offsets = (sides[1] - sides[0]) / (2 * np.maximum(bend, 1e-12))
    # A peak under a pixel wide is no Gaussian, but its centroid is right.
    block = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))[y, x]
    moments = np.stack([block.sum(axis=1), block.sum(axis=2)]) @ [-1, 0, 1]
    offsets = np.where(bend.mean(axis=0) > 3, moments / block.sum(axis=(1, 2)), offsets)
    sharp = bend.mean(axis=0) * (width**2 + 0.5) > 0.7
    return [(y[i], x[i], offsets[:, i]) for i in np.argsort(-sky[y, x]) if sharp[i]]


def compact_part(sky: Plane, y: int, x: int, width: float) -> tuple[tuple[slice, slice], Plane]:
    """The pixels about a peak, and what stands there above its rim: nothing, on a ridge.
    `width` is the beam's standard deviation, in pixels."""
    reach = max(2 * width, 2)
    rows, columns = (slice(max(i - math.ceil(reach), 0), i + math.ceil(reach) + 1) for i in (y, x))
    patch = sky[rows, columns]
    down, across = np.indices(patch.shape)
    distance = np.hypot(down + rows.start - y, across + columns.start - x) / reach
    rim = patch[(abs(distance - 0.85) < 0.2) & (patch > 0)]
    if not rim.size or sky[y, x] < 2.5 * np.quantile(rim, 0.85):
        return (rows, columns), np.zeros_like(patch)
    above = np.maximum(patch - np.median(rim), 0)
    return (rows, columns), 0.98 * above * np.exp(-((distance / 1.1) ** 6))
