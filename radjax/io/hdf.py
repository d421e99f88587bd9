"""HDF5 files, which are UVH5 (pyuvdata's memo) or TART's."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from radjax.errors import InputError
from radjax.io import recording
from radjax.io.extras import import_extra
from radjax.io.recording import ZENITH, Field, Recording, Samples, Window
from radjax.io.tart import tart_from_hdf
from radjax.model import celestial

# A chunk spans many times, and is decompressed again for each one unless it stays in the cache.
_CHUNK_CACHE = {"rdcc_nbytes": 2**28, "rdcc_nslots": 100_003}
_MOST_BYTES_HELD = 2**30


@contextmanager
def open_hdf(path: Path) -> Iterator[Recording]:
    with import_extra("h5py", "files").File(path, "r", **_CHUNK_CACHE) as file:
        if "Header" in file and "Data/visdata" in file:
            yield _uvh5(file["Header"], file["Data"])
        elif "vis" in file and "config" in file:
            yield tart_from_hdf(file)
        else:
            raise InputError("it is HDF5, but holds neither UVH5 nor TART visibilities")


def _uvh5(header: Any, data: Any) -> Recording:
    frequencies = header["freq_array"][()].ravel()
    widths = np.broadcast_to(header["channel_width"][()], frequencies.shape)
    products = recording.product_names(header["polarization_array"][()])
    labels = header["flex_spw_id_array"][()] if "flex_spw_id_array" in header else 0 * frequencies
    # Windows are numbered from 0 in the order of their channels, as in the other formats.
    channels = [np.flatnonzero(labels == label) for label in dict.fromkeys(labels.tolist())]
    windows = {k: Window(frequencies[c], widths[c], products) for k, c in enumerate(channels)}
    if "flex_spw_polarization_array" in header:
        own = recording.product_names(header["flex_spw_polarization_array"][()])
        windows = {k: window._replace(products=(own[k],)) for k, window in windows.items()}

    durations = np.broadcast_to(header["integration_time"][()], header["time_array"].shape)
    counted = not np.any(data["nsamples"][:1] < 0)
    # Kept open, since closing a dataset drops its cache of decompressed chunks.
    arrays = [data[name] for name in ("visdata", "flags", "nsamples")]
    by_baseline = np.any(np.diff(header["time_array"][()]) < 0)
    if by_baseline and sum(array.nbytes for array in arrays) < _MOST_BYTES_HELD:
        arrays = [array[()] for array in arrays]  # HDF5 is very slow to gather scattered rows.
    load = partial(_samples, arrays, durations, widths, channels, counted)
    columns = {
        "time": (header["time_array"][()] - celestial.JULIAN_DATE_OF_MJD_ZERO) * celestial.DAY,
        "duration": durations,
        "field": header["phase_center_id_array"][()] if "phase_center_catalog" in header else 0,
        "first": header["ant_1_array"][()],
        "second": header["ant_2_array"][()],
        "uvw": header["uvw_array"][()],
    }
    names = map(_text, header["antenna_names"][()])
    return Recording(
        _text(header["telescope_name"][()]),
        dict(zip(header["antenna_numbers"][()].tolist(), names, strict=True)),
        _fields(header),
        windows,
        [frame for k in windows for frame in recording.frames_of_rows(load, window=k, **columns)],
        celestial.Site(float(header["latitude"][()]), float(header["longitude"][()])),
        recording.smallest_diameter(header.get("antenna_diameters", 0)),
        recording.flux_unit(_text(header["vis_units"][()]) if "vis_units" in header else ""),
        notes=() if counted else ("Its counts of samples are negative, so are taken as equal.",),
        hands_add_up="pol_convention" in header and _text(header["pol_convention"][()]) == "sum",
    )


def _fields(header: Any) -> dict[int, Field]:
    if "phase_center_catalog" not in header:  # Before version 1.1.
        if _text(header["phase_type"][()]) != "phased":
            return {0: ZENITH}
        name = _text(header["object_name"][()])
        return {0: _fixed(name, header, "phase_center_", "ra", "dec")}
    fields = {}
    for key in np.unique(header["phase_center_id_array"][()]).tolist():
        entry = header["phase_center_catalog"][str(key)]
        name, kind = (_text(entry[item][()]) for item in ("cat_name", "cat_type"))
        if kind == "sidereal":
            fields[key] = _fixed(name, entry, "cat_", "lon", "lat")
        else:
            fault = f"is of type {kind}, not fixed on the sky or unphased"
            fields[key] = Field(name, None, "" if kind == "unprojected" else fault)
    return fields


def _fixed(name: str, group: Any, prefix: str, *angles: str) -> Field:
    ra, dec = (math.degrees(group[prefix + angle][()]) for angle in angles)
    frame, epoch = group.get(f"{prefix}frame"), group.get(f"{prefix}epoch")
    equinox = float(epoch[()]) if epoch and epoch.size else None
    return recording.fixed_field(name, ra, dec, _text(frame[()]) if frame else "icrs", equinox)


def _text(value: Any) -> str:
    return bytes(value).decode(errors="replace").strip("\0 ")


def _samples(
    arrays: list[Any], durations: np.ndarray, widths: np.ndarray, channels: list[np.ndarray],
    counted: bool, rows: np.ndarray, window: int,
) -> Samples:  # fmt: skip
    # A slice is far quicker than a list. Old files have one more axis, of length 1.
    index = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows
    values, flags, counts = (
        array[index].reshape(len(rows), len(widths), -1)[:, channels[window]] for array in arrays
    )
    if values.dtype.names:  # Correlators' own integers.
        values = values["r"] + 1j * values["i"]
    exposure = durations[rows, None, None] * abs(widths[channels[window], None])
    return values, np.where(flags, 0, exposure * (counts if counted else 1))
