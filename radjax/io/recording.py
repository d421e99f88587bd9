"""What every telescope's file is read into, before anything is selected or averaged.

A visibility of antennas (first, second) is Σ s exp(+2πj uvw · (l, m, n − 1)), with uvw in
wavelengths. Data that track no field have n in place of n − 1, and uvw east, north and up.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Complex, Float, Int

from radjax.errors import InputError
from radjax.io.directions import FRAMES, frame_named, precessed
from radjax.model import Pointing
from radjax.model.celestial import Site
from radjax.model.quantizer import Quantizer

# Visibilities and their weights, which are not positive where flagged.
Samples = tuple[
    Complex[np.ndarray, "rows channels products"], Float[np.ndarray, "rows channels products"]
]
# The numbering of AIPS, which UVFITS and UVH5 share.
_PRODUCTS = dict(
    enumerate(["YX", "XY", "YY", "XX", "LR", "RL", "LL", "RR", "?", *"IQUV"], start=-8)
)


class Window(NamedTuple):
    """A spectral window, in hertz, and the names of its polarisation products."""

    frequencies: Float[np.ndarray, " channels"]
    widths: Float[np.ndarray, " channels"]
    products: tuple[str, ...]


class Field(NamedTuple):
    """`centre` is None where the data track nothing, and the sky drifts through the zenith.

    A `fault` says why this field cannot be imaged. The file's other fields still can.
    """

    name: str
    centre: Pointing | None
    fault: str = ""


ZENITH = Field("zenith", None)


class Frame(NamedTuple):
    """One integration of one field in one window. `load` reads its samples from the file."""

    time: float  # of its middle: UTC, in seconds since MJD 0
    duration: float
    field: int
    window: int
    first: Int[np.ndarray, " rows"]
    second: Int[np.ndarray, " rows"]
    uvw: Float[np.ndarray, "rows 3"]  # metres
    load: Callable[[], Samples]


@dataclass(frozen=True)
class Recording:
    telescope: str
    antennas: dict[int, str]  # by the numbers that the frames use
    fields: dict[int, Field]
    windows: dict[int, Window]
    frames: Sequence[Frame]
    site: Site | None = None
    diameter: float | None = None  # of an antenna in metres; 0 for one that sees the whole sky
    unit: str = ""
    is_covariance: bool = False  # The format promises whole sample covariances.
    quantizer: Quantizer | None = None
    notes: tuple[str, ...] = ()
    hands_add_up: bool = False  # Stokes I is XX + YY, and not their mean.


def fixed_field(name: str, ra: float, dec: float, frame: str, equinox: float | None) -> Field:
    """From degrees."""
    if (frame := frame_named(frame)) not in FRAMES:
        return Field(name, None, f"is in the frame {frame.upper()}, not ICRS, J2000 or B1950")
    return Field(name, precessed(Pointing(ra % 360, dec, frame=frame), equinox))


def frames_of_rows(load: Callable[[np.ndarray, int], Samples], **columns: Any) -> Iterator[Frame]:
    """Frames from columns named as `Frame`'s, with a value for each row or one for all.

    `load(rows, window)` reads the samples of some rows, given in ascending order.
    """
    uvw = np.asarray(columns.pop("uvw"), float)
    if not len(uvw):
        raise InputError("it holds no visibilities")
    table = {name: np.broadcast_to(values, len(uvw)) for name, values in columns.items()}
    keys = np.stack([np.round(table["time"], 3), table["field"], table["window"]])
    order = np.lexsort(keys[::-1])
    for rows in np.split(order, 1 + np.flatnonzero(np.diff(keys[:, order]).any(axis=0))):
        time, field, window = keys[:, rows[0]]
        yield Frame(
            float(time),
            float(table["duration"][rows].max()),
            int(field),
            int(window),
            table["first"][rows].astype(int),
            table["second"][rows].astype(int),
            uvw[rows],
            partial(load, rows, int(window)),
        )


def product_names(codes: Any) -> tuple[str, ...]:
    return tuple(_PRODUCTS.get(round(code), "?") for code in codes)


def flux_unit(text: str) -> str:
    """A file's unit, or nothing if it says that the data are uncalibrated."""
    name = text.strip()
    return {"jy": "Jy", "uncalib": ""}.get(name.lower(), name)


def smallest_diameter(diameters: Any) -> float | None:
    """Files write zero for a diameter that they do not know."""
    known = [float(diameter) for diameter in np.ravel(diameters) if diameter > 0]
    return min(known, default=None)
