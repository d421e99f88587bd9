"""Measurement Sets (version 2), as folders or packed in a tar archive."""

import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from radjax.errors import InputError
from radjax.io import recording
from radjax.io.extras import import_extra
from radjax.io.recording import Field, Recording, Samples, Window

# casacore's Stokes types.
_PRODUCTS = dict(enumerate([*"IQUV", "RR", "RL", "LR", "LL", "XX", "XY", "YX", "YY"], start=1))
_COLUMNS = {
    "time": "TIME", "duration": "EXPOSURE", "field": "FIELD_ID", "window": "DATA_DESC_ID",
    "first": "ANTENNA1", "second": "ANTENNA2", "uvw": "UVW",
}  # fmt: skip


@contextmanager
def open_archive(path: Path, *, column: str | None = None) -> Iterator[Recording]:
    with tempfile.TemporaryDirectory(prefix="radjax-") as folder:
        # Reading past blank or bad blocks reaches the compression's checksum, which shows damage.
        with tarfile.open(path, ignore_zeros=True) as archive:
            archive.extractall(folder, filter="data")
            if not archive.getmembers():
                raise InputError(
                    "it is a compressed file, which must be unpacked first, or a damaged archive"
                )
        found = [table.parents[1] for table in Path(folder).glob("**/SPECTRAL_WINDOW/table.dat")]
        if not found:
            raise InputError("the archive is damaged, or holds no Measurement Set")
        if len(found) > 1:
            raise InputError(f"the archive holds {len(found)} Measurement Sets, and one is needed")
        with open_measurement_set(found[0], column=column) as opened:
            yield opened


@contextmanager
def open_measurement_set(path: Path, *, column: str | None = None) -> Iterator[Recording]:
    """`column` is CORRECTED_DATA by default, or DATA if there is none."""
    if not (path / "table.dat").is_file():
        raise InputError("it is a folder, but not a Measurement Set: it has no table.dat")
    tables = import_extra("casacore.tables", "ms")
    with ExitStack() as stack:

        def table(name: str = "") -> Any:
            # A selection saved by reference keeps its subtables in the original's folder.
            place = main.getkeyword(name) if name else str(path)
            return stack.enter_context(tables.table(place, ack=False, lockoptions="autonoread"))

        main = table()
        antennas, observations = table("ANTENNA"), table("OBSERVATION")
        if not main.nrows():
            raise InputError("it holds no visibilities")
        present = [n for n in main.colnames() if n.endswith("DATA") and main.iscelldefined(n, 0)]
        name = (column or ("CORRECTED_DATA" if "CORRECTED_DATA" in present else "DATA")).upper()
        if name not in present:
            raise InputError(f"it has no column {name}, only {', '.join(present) or 'flags'}")
        columns = {key: main.getcol(source) for key, source in _COLUMNS.items()}
        unit = np.ravel(main.getcolkeywords(name).get("QuantumUnits", ""))[0]
        yield Recording(
            observations.getcell("TELESCOPE_NAME", 0) if observations.nrows() else "",
            dict(enumerate(antennas.getcol("NAME"))),
            _fields(table("FIELD"), np.unique(columns["field"])),
            _windows(*map(table, ("DATA_DESCRIPTION", "SPECTRAL_WINDOW", "POLARIZATION"))),
            list(recording.frames_of_rows(partial(_samples, main, name), **columns)),
            diameter=recording.smallest_diameter(antennas.getcol("DISH_DIAMETER")),
            unit=recording.flux_unit(str(unit)),
            notes=(f"The column {name} is read; --column picks another.",)
            if len(present) > 1
            else (),
            hands_add_up=main.getkeywords().get("pyuvdata_polconv") == "sum",
        )


def _fields(table: Any, used: np.ndarray) -> dict[int, Field]:
    info = table.getcolkeyword("PHASE_DIR", "MEASINFO")
    fields = {}
    for row in used.tolist():
        frame = info.get("Ref")
        if frame is None:  # Each row has its own.
            code = table.getcell(info["VarRefCol"], row)
            frame = dict(zip(info["TabRefCodes"], info["TabRefTypes"], strict=True))[code]
        name = table.getcell("NAME", row)
        if "EPHEMERIS_ID" in table.colnames() and table.getcell("EPHEMERIS_ID", row) >= 0:
            # PHASE_DIR is then an offset from the moving body, and no place on the sky.
            fields[row] = Field(name, None, "follows an ephemeris")
            continue
        ra, dec = np.degrees(table.getcell("PHASE_DIR", row)[0]).tolist()
        fields[row] = recording.fixed_field(name, ra, dec, frame, None)
    return fields


def _windows(descriptions: Any, spectra: Any, polarisations: Any) -> dict[int, Window]:
    windows = {}
    for row in range(descriptions.nrows()):
        spectrum = descriptions.getcell("SPECTRAL_WINDOW_ID", row)
        codes = polarisations.getcell("CORR_TYPE", descriptions.getcell("POLARIZATION_ID", row))
        windows[row] = Window(
            spectra.getcell("CHAN_FREQ", spectrum),
            spectra.getcell("CHAN_WIDTH", spectrum),
            tuple(_PRODUCTS.get(code, "?") for code in codes),
        )
    return windows


def _samples(main: Any, column: str, rows: np.ndarray, window: int) -> Samples:
    with main.selectrows(rows) as part:
        if "WEIGHT_SPECTRUM" in part.colnames() and part.iscelldefined("WEIGHT_SPECTRUM", 0):
            weights = part.getcol("WEIGHT_SPECTRUM")
        else:
            weights = part.getcol("WEIGHT")[:, None]
        flagged = part.getcol("FLAG") | part.getcol("FLAG_ROW")[:, None, None]
        return part.getcol(column), np.where(flagged, 0, weights)
