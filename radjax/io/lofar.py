"""LOFAR station correlation matrices (XST), and their calibration tables."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Complex

from radjax import checks
from radjax.errors import InputError
from radjax.io.atomic import PathLike
from radjax.io.recording import ZENITH, Frame, Recording, Samples, Window
from radjax.model import Instrument, Observation, celestial

_SUBBANDS = 512
_STATION = r"((?:CS|RS|DE|FR|SE|UK|PL|IE|LV|IT|BG)\d{3})"
_DUTCH_INPUTS, _INTERNATIONAL_INPUTS = 96, 192
# For each filter: where its subbands start, and the clock, in hertz.
_BANDS = {
    "10_90": (0, 200e6), "30_90": (0, 200e6), "10_70": (0, 160e6), "30_70": (0, 160e6),
    "110_190": (100e6, 200e6), "170_230": (160e6, 160e6), "210_250": (200e6, 200e6),
}  # fmt: skip
_BAND_OF_MODE = {"5": "110_190", "6": "170_230", "7": "210_250"} | dict.fromkeys("1234", "10_90")
# A Dutch station has 96 low-band antennas for 48 pairs of inputs. Pair k takes k, or else k + 48.
_TAKES_OUTER = {
    "LBA_INNER": (False, False), "LBA_OUTER": (True, True),
    "LBA_SPARSE_EVEN": (False, True), "LBA_SPARSE_ODD": (True, False),
}  # fmt: skip
_HIGH_BAND = {
    "HBA": slice(None), "HBA_JOINED": slice(None), "HBA_DUAL": slice(None),
    "HBA_ZERO": slice(24), "HBA_ONE": slice(24, 48),
}  # fmt: skip


class _Table(NamedTuple):
    header: dict[str, str]
    gains: Complex[np.ndarray, "subbands inputs"]


@contextmanager
def open_lofar(
    path: Path,
    *,
    calibration: PathLike | None = None,
    subband: int | None = None,
    station: str | None = None,
    antenna_set: str | None = None,
    band: str | None = None,
    integration: float = 1.0,
    start_time: str | None = None,
) -> Iterator[Recording]:
    """The options that are left out come from the table's header and the file's name."""
    if "_acc" in path.name.lower():
        raise InputError("it is an ACC sweep, with another subband in each frame; only XST is read")
    matrices = _matrices(path)
    inputs = matrices.shape[1]
    for hand in (0, 1):  # A broken file is worth knowing of before any missing option.
        Observation(Instrument(np.zeros((inputs // 2, 2)), 1), matrices[0, hand::2, hand::2])
    table = _Table({}, np.ones((_SUBBANDS, inputs))) if calibration is None else _table(calibration)
    notes = [] if calibration else ["No --calibration table was given: the phases may be wrong."]

    named = partial(_in_name, path.name.upper())
    station = _agreed("station", station, table.header.get("Station"), named(_STATION))
    station = station or _missing("station", "SE607")
    if table.gains.shape[1] != inputs:
        raise InputError(
            f"it has {inputs} inputs, but the calibration table is for station {station} and has "
            f"{table.gains.shape[1]}: this is another station's table"
        )
    number = _agreed("subband", subband, None, named(r"SB[_-]?(\d{1,3})"))
    number = number or _missing("subband", "307")
    if not number.isdigit() or not 0 < int(number) < _SUBBANDS:
        raise InputError(f"the subband must be from 1 to {_SUBBANDS - 1}, not {number}")
    band = _agreed("band", band, table.header.get("Band"))
    band = band or _BAND_OF_MODE.get(table.header.get("Mode") or named(r"(?:MODE|RCU)_?(\d)") or "")
    sets = [antenna_set, table.header.get("AntennaSet")]
    if inputs == _INTERNATIONAL_INPUTS:  # These stations always use every antenna.
        sets = [name and name.strip()[:3] for name in sets]
    antenna_set = _agreed("antenna set", *sets)
    if antenna_set is None and band in _BANDS and _BANDS[band][0]:
        antenna_set = "HBA"
    elif antenna_set is None and inputs == _INTERNATIONAL_INPUTS:
        antenna_set = "LBA"
        notes.append("The low-band antennas are assumed; --antenna-set HBA says otherwise.")
    antenna_set = antenna_set or _missing("antenna-set", "LBA_OUTER")
    window = _window(int(number), band, antenna_set)
    site, names, positions = _antennas(station, antenna_set, inputs)

    start = start_time or (named(r"(\d{8}[_T]\d{6})") or "").replace("_", "T")
    seconds = celestial.seconds_of(start or _missing("start-time", "2015-11-22T12:58:35"))
    step = float(checks.positive(integration, "integration"))
    pairs = np.array(list(names))[np.stack(np.triu_indices(len(names)))]
    uvw = positions[pairs[0]] - positions[pairs[1]]
    load = partial(_calibrated, matrices, table.gains[int(number)], _inputs(pairs, antenna_set))
    frames = [
        Frame(seconds + (k + 0.5) * step, step, 0, 0, pairs[0], pairs[1], uvw, partial(load, k))
        for k in range(len(matrices))
    ]
    yield Recording(
        f"LOFAR {station} {antenna_set}", names, {0: ZENITH}, {0: window}, frames, site,
        diameter=0.0, is_covariance=True, notes=tuple(notes),
    )  # fmt: skip


def _matrices(path: Path) -> Complex[np.ndarray, "frames inputs inputs"]:
    """One international frame is as long as four Dutch ones, so symmetry tells them apart."""
    size = path.stat().st_size
    for inputs in (_INTERNATIONAL_INPUTS, _DUTCH_INPUTS):
        start = np.fromfile(path, "<c16", inputs**2)
        rows = len(start) // inputs
        corner = checks.finite(start[: rows * inputs], "it", complex).reshape(rows, inputs)[
            :, :rows
        ]
        if rows > 1 and np.median(abs(corner - corner.conj().T)) <= 1e-3 * np.median(abs(corner)):
            if size % (16 * inputs**2):
                raise InputError(
                    f"it is truncated: {size:,} bytes are not a whole number of frames of "
                    f"{inputs} inputs, which have {16 * inputs**2:,} bytes each"
                )
            return np.memmap(path, "<c16", "r").reshape(-1, inputs, inputs)
    if size % (16 * _DUTCH_INPUTS**2):
        raise InputError(
            f"it is truncated or not XST: {size:,} bytes are no whole number of frames"
        )
    raise InputError("it is not Hermitian as a matrix of 96 or of 192 inputs, so it is not XST")


def _table(path: PathLike) -> _Table:
    try:
        text, stop, body = Path(path).read_bytes().partition(b"HeaderStop\n")
    except OSError as error:
        raise InputError(f"cannot read the calibration table {path}: {error.strerror}") from None
    if not stop:
        raise InputError(f"{path} is not a calibration table: it has no line HeaderStop")
    inputs, spare = divmod(len(body), 16 * _SUBBANDS)
    if inputs not in (_DUTCH_INPUTS, _INTERNATIONAL_INPUTS) or spare > 1:
        raise InputError(f"the calibration table {path} is truncated or damaged")
    header = re.findall(r"Observation\.(\w+)[ \t]*=[ \t]*(\S.*)", text.decode("latin-1"))
    gains = np.frombuffer(body, "<c16", _SUBBANDS * inputs).reshape(_SUBBANDS, inputs)
    return _Table({key: value.strip() for key, value in header}, gains)


def _in_name(name: str, pattern: str) -> str | None:
    match = re.search(rf"(?<![A-Z0-9]){pattern}(?!\d)", name)
    return match[1] if match else None


def _agreed(what: str, given: Any, in_table: str | None, in_name: str | None = None) -> str | None:
    """The one value that the option, the table and the file's name give, if any gives one."""
    sources = {"the option": given, "the calibration table": in_table, "the file's name": in_name}
    values = {
        source: re.sub(
            r"(?<![A-Z0-9])0+(?=\d)", "", re.sub(r"[- ]", "_", str(text).strip().upper())
        )
        for source, text in sources.items()
        if text is not None
    }
    if len(set(values.values())) > 1:
        claims = ", but ".join(f"{source} says {value}" for source, value in values.items())
        raise InputError(f"the {what} is in doubt: {claims}")
    return next(iter(values.values()), None)


def _missing(option: str, example: str) -> str:
    what = option.replace("-", " ")
    raise InputError(f"an XST file does not record its {what}: give it, as in --{option} {example}")


def _window(subband: int, band: str | None, antenna_set: str) -> Window:
    high = antenna_set.startswith("HBA")
    band = band or (_missing("band", "110_190") if high else "10_90")
    checks.one_of(band, [name for name in _BANDS if bool(_BANDS[name][0]) == high], "the band")
    offset, clock = _BANDS[band]
    width = clock / 2 / _SUBBANDS
    return Window(np.array([offset + subband * width]), np.array([width]), ("XX", "YY"))


def _antennas(
    station: str, antenna_set: str, inputs: int
) -> tuple[celestial.Site, dict[int, str], np.ndarray]:
    """The site, the names of the input pairs in use, and every pair's east, north and up."""
    import erfa
    from lofarantpos.db import LofarAntennaDatabase

    with warnings.catch_warnings(action="ignore", category=ResourceWarning):  # It closes no file.
        database = LofarAntennaDatabase(fake_full_pl611hba_field=True)
    field = station + antenna_set[:3]
    if f"{station}LBA" not in database.phase_centres:
        raise InputError(f"there is no LOFAR station {station}; names look like SE607 or CS002")
    dutch = station.startswith(("CS", "RS"))
    if inputs != (expected := _DUTCH_INPUTS if dutch else _INTERNATIONAL_INPUTS):
        raise InputError(f"it has {inputs} inputs, but station {station} has {expected}")
    sets = [*_TAKES_OUTER, *_HIGH_BAND] if dutch else ["LBA", "HBA"]
    checks.one_of(antenna_set, sets, f"the antenna set of {station}")
    pairs = np.arange(inputs // 2)
    antennas = pairs + 48 * _is_outer(pairs, antenna_set)
    places = database.antenna_etrs(field)[antennas]
    longitude, latitude, _ = erfa.gc2gd(erfa.WGS84, places.mean(axis=0))
    site = celestial.Site(*np.degrees([latitude, longitude]).tolist())
    used = pairs[_HIGH_BAND.get(antenna_set, slice(None))]
    names = {pair: f"{antenna_set[:3]}{antennas[pair]}" for pair in used.tolist()}
    axes = celestial.local_axes(site.longitude, site.latitude)
    return site, names, (places - places.mean(axis=0)) @ axes.T


def _is_outer(pairs: np.ndarray, antenna_set: str) -> np.ndarray:
    return np.array(_TAKES_OUTER.get(antenna_set, (False, False)))[pairs % 2]


def _inputs(pairs: np.ndarray, antenna_set: str) -> np.ndarray:
    """The inputs of X and Y. The outer antennas are wired the other way round."""
    return 2 * pairs[..., None] + (np.arange(2) ^ _is_outer(pairs, antenna_set)[..., None])


def _calibrated(matrices: np.ndarray, gains: np.ndarray, inputs: np.ndarray, frame: int) -> Samples:
    """S_ij = raw_ij / (conj(g_i) g_j), for XX and YY. An input with no gain is dead."""
    i, j = inputs
    raw = checks.finite(matrices[frame], f"frame {frame}", complex)
    scale = np.nan_to_num(gains[i].conj() * gains[j], posinf=0, neginf=0)
    data = np.divide(raw[i, j], scale, out=np.zeros(i.shape, complex), where=scale != 0)
    return data[:, None], np.ones(data[:, None].shape)
