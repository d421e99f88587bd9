"""UVFITS, as AIPS Memo 117 lays it out: random groups, with tables of antennas and sources."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from radjax.errors import InputError
from radjax.io import recording
from radjax.io.directions import frame_of_header
from radjax.io.images import open_fits
from radjax.io.recording import Field, Recording, Samples, Window
from radjax.model import celestial
from radjax.model.instrument import SPEED_OF_LIGHT


@contextmanager
def open_uvfits(path: Path) -> Iterator[Recording]:
    with open_fits(path) as hdus:
        header = hdus[0].header
        if not header.get("GROUPS"):
            kind = "FITS-IDI" if "UV_DATA" in hdus else "an image or a table"
            raise InputError(f"it is {kind}, not UVFITS: it holds no visibilities in random groups")
        if "AIPS AN" not in hdus:
            raise InputError("it is truncated or incomplete: it has no table of antennas")
        groups, antennas = hdus[0].data, hdus["AIPS AN"].data
        axes = {header[f"CTYPE{n}"].split("-")[0]: n for n in range(2, header["NAXIS"] + 1)}
        # UU may be spelt UU--, UU---SIN or UU-L.
        names = {name.split("-")[0].upper(): name for name in groups.parnames}

        def column(name: str, default: float | None = None) -> Any:
            return groups.par(names[name]) if name in names or default is None else default

        first, second, subarray = _antenna_numbers(column, "ANTENNA1" in names)
        if np.ptp(subarray) or np.ptp(column("FREQSEL", 1)):
            raise InputError("it mixes several subarrays or frequency set-ups: split it first")
        windows = _windows(hdus, axes, int(np.max(column("FREQSEL", 1))))
        fields = _fields(hdus, axes)
        date = _sum_of_dates(groups) - celestial.JULIAN_DATE_OF_MJD_ZERO
        uvw = np.stack([column(name).astype(float) for name in ("UU", "VV", "WW")], axis=1)
        # Each window is the same rows, at another place along the IF axis.
        order = [header["NAXIS"] + 1 - axes[name] for name in ("FREQ", "STOKES", "COMPLEX")]
        along_if = [header["NAXIS"] + 1 - axes["IF"]] if "IF" in axes else []
        cube = np.moveaxis(groups.data, along_if + order, range(-3 - len(along_if), 0))
        cube = cube.reshape(len(uvw), len(windows), *cube.shape[-3:])
        frames = [
            frame
            for window in windows
            for frame in recording.frames_of_rows(
                partial(_samples, cube),
                time=date * celestial.DAY,
                duration=column("INTTIM", 1.0),
                field=column("SOURCE", 1) if len(fields) > 1 else next(iter(fields)),
                window=window,
                first=first,
                second=second,
                uvw=uvw * SPEED_OF_LIGHT,
            )
        ]
        if "SOURCE" in names and np.ptp(column("SOURCE")) and len(fields) == 1:
            raise InputError("it holds several fields, but no table of where they are")
        notes = ["Its flag table (AIPS FG) is not applied."] if "AIPS FG" in hdus else []
        notes += ["Its calibration tables (AIPS CL) are not applied."] if "AIPS CL" in hdus else []
        yield Recording(
            str(header.get("TELESCOP", "")).strip(),
            dict(zip(antennas["NOSTA"].tolist(), map(str, antennas["ANNAME"]), strict=True)),
            fields,
            windows,
            frames,
            diameter=recording.smallest_diameter(
                antennas["DIAMETER"] if "DIAMETER" in antennas.names else 0
            ),
            unit=recording.flux_unit(str(header.get("BUNIT", ""))),
            notes=tuple(notes),
            hands_add_up=header.get("POLCONV") == "sum",
        )


def _sum_of_dates(groups: Any) -> np.ndarray:
    """A Julian date is split over parameters named DATE or _DATE, for precision."""
    parts = [k for k, name in enumerate(groups.parnames) if name.upper().lstrip("_") == "DATE"]
    return np.sum([groups.par(k).astype(float) for k in parts], axis=0)


def _antenna_numbers(column: Any, listed: bool) -> tuple[Any, Any, Any]:
    """The two antennas and the subarray. BASELINE is 256 a + b + (subarray − 1) / 100, or has
    2048 a + b + 65536 for large arrays."""
    if listed:
        return column("ANTENNA1"), column("ANTENNA2"), column("SUBARRAY", 1)
    code, subarray = np.divmod(np.rint(100 * column("BASELINE").astype(float)).astype(int), 100)
    large = code > 65536
    return *np.divmod(code - 65536 * large, np.where(large, 2048, 256)), subarray


def _axis(header: Any, n: int) -> np.ndarray:
    steps = np.arange(1, header[f"NAXIS{n}"] + 1) - header.get(f"CRPIX{n}", 1)
    return header[f"CRVAL{n}"] + steps * header.get(f"CDELT{n}", 1)


def _windows(hdus: Any, axes: dict[str, int], setup: int) -> dict[int, Window]:
    header, n = hdus[0].header, axes["FREQ"]
    products = recording.product_names(_axis(header, axes["STOKES"]))
    count = header[f"NAXIS{axes['IF']}"] if "IF" in axes else 1
    offsets, widths = [0.0], [header[f"CDELT{n}"]]
    if "AIPS FQ" in hdus:
        table = hdus["AIPS FQ"].data
        row = table[np.argmax(table["FRQSEL"] == setup)]
        offsets, widths = (np.ravel(row[name]).tolist() for name in ("IF FREQ", "CH WIDTH"))
        # Some writers put a falling frequency in the width's sign, and some in the sideband.
        falling = (np.ravel(row["SIDEBAND"]) < 0) & (header[f"CDELT{n}"] < 0)
        widths = np.where(falling, -np.abs(widths), widths).tolist()
    if len(offsets) != count:
        raise InputError(f"it has {count} spectral windows, but frequencies for {len(offsets)}")
    steps = np.arange(1, header[f"NAXIS{n}"] + 1) - header.get(f"CRPIX{n}", 1)
    return {
        k: Window(
            header[f"CRVAL{n}"] + offset + steps * width, np.full(len(steps), width), products
        )
        for k, (offset, width) in enumerate(zip(offsets, widths, strict=True))
    }


def _fields(hdus: Any, axes: dict[str, int]) -> dict[int, Field]:
    header = hdus[0].header
    if "AIPS SU" in hdus:
        table = hdus["AIPS SU"].data
        columns = (
            table[name].tolist() for name in ("ID. NO.", "SOURCE", "RAEPO", "DECEPO", "EPOCH")
        )
        rows = list(zip(*columns, strict=True))
    else:
        centre = (header[f"CRVAL{axes[name]}"] for name in ("RA", "DEC"))
        rows = [(1, header.get("OBJECT", ""), *centre, None)]
    return {
        key: recording.fixed_field(str(name).strip(), ra, dec, *frame_of_header(header, epoch))
        for key, name, ra, dec, epoch in rows
    }


def _samples(cube: np.ndarray, rows: np.ndarray, window: int) -> Samples:
    values = cube[rows, window]
    weights = values[..., 2] if values.shape[-1] > 2 else np.ones(values.shape[:-1])
    return values[..., :2].astype(float, order="C").view(complex)[..., 0], weights
