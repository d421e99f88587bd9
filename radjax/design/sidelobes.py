"""A layout's dirty beam: the classical figures, to set beside its bound."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from radjax import checks
from radjax.errors import InputError
from radjax.imaging import Beam, fit_beam, point_spread
from radjax.model import Grid, Instrument, Observation

_PIXELS_PER_FRINGE, _LARGEST = 12, 1024


class ArrayBeam(NamedTuple):
    image: Float[np.ndarray, "ny nx"]  # naturally weighted, of unit peak
    grid: Grid
    main_lobe: Beam
    peak_sidelobe: float  # the highest other local maximum


def array_beam(instrument: Instrument, field: float) -> ArrayBeam:
    """The dirty beam over a square `field` wide, in direction cosines, without the w term."""
    if instrument.positions is None:
        raise InputError("an instrument made of steering matrices has no one beam")
    field = float(checks.positive(field, "field"))
    flat = Instrument(np.asarray(instrument.positions)[..., :2], instrument.snapshots, 1.0)
    fringes = field * np.ptp(np.asarray(flat.positions), axis=1).max()
    size = int(min(64 * np.ceil(_PIXELS_PER_FRINGE * max(fringes, 1) / 64), _LARGEST))
    grid = Grid(size, field / size)
    noise = np.tile(np.eye(flat.antennas), (flat.looks, 1, 1))
    image = np.asarray(point_spread(Observation(flat, noise), grid))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
    peaks = image >= windows.max(axis=(2, 3))
    peaks[size // 2, size // 2] = False
    return ArrayBeam(image, grid, fit_beam(image, grid), float(image[peaks].max(initial=0)))
