"""Compact peaks that are not listed as points. The prior gives them a shape of its own, and the
image goes part of the way from that to the shape that their trial suggests."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from radjax.imaging.maps import Plane
from radjax.imaging.peaks import compact_part
from radjax.model import Grid

# A squared size under the first, with an error under the second, says all that data can of a shape.
_SMALL, _WELL_MEASURED = 0.13, 0.04
# The error of a source's place, in beam widths, over that of its squared size.
_WANDER = 0.62
# A smaller share of a peak's flux is not worth moving.
_LEAST_STAKE = 0.05


class Hedge(NamedTuple):
    """The share `stake` of a peak is shown as a Gaussian of standard deviation `spread`. That, the
    place and the beam's standard deviation `width` are in direction cosines."""

    l: float
    m: float
    stake: float
    spread: float
    width: float


def hedges_for(
    width: float, l: float, m: float, size: float, error: float, stake: float
) -> Iterator[Hedge]:
    """Towards a Gaussian of the squared `size`, and then by `stake` towards a point."""
    if size < _SMALL and error < _WELL_MEASURED:
        yield Hedge(l, m, 0.5, width * max(size, _WELL_MEASURED) ** 0.5, width)
    if stake > _LEAST_STAKE:
        yield Hedge(l, m, stake, width * _WANDER * error, width)


def reshaping(sky: Plane, grid: Grid, hedges: Sequence[Hedge]) -> tuple[Plane, Plane]:
    """The change to the sky, which keeps its flux and its sign, and that change's variance."""
    result, variance, (l, m) = np.array(sky), np.zeros(sky.shape), grid.directions
    for hedge in hedges:
        distance = np.where(sky > 0, (l - hedge.l) ** 2 + (m - hedge.m) ** 2, np.inf)
        y, x = map(int, np.unravel_index(distance.argmin(), sky.shape))
        window, taken = compact_part(result, y, x, hedge.width / grid.pixel_size)
        shares = np.exp((distance[y, x] - distance[window]) / (2 * hedge.spread**2))
        change = taken.sum() * shares / shares.sum() - taken
        result[window] += hedge.stake * change
        variance[window] += hedge.stake * (1 - hedge.stake) * change**2
    return result - sky, variance
