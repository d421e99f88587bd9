"""`read_observation`: any supported file, recognised by its content and not by its name."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from radjax.errors import InputError
from radjax.io import hdf, lofar, measurement_set, npz, tart, uvfits
from radjax.io.atomic import PathLike
from radjax.io.failures import blaming
from radjax.io.looks import observation_of
from radjax.io.recording import Recording
from radjax.io.selection import select
from radjax.model import Observation


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    magic: tuple[bytes, ...]
    open: Callable[..., Any]


NPZ = Format("a NumPy .npz archive", (".npz",), (b"PK\x03\x04", b"PK\x05\x06"), npz.read_npz)
_FOLDER = Format("a Measurement Set", (".ms",), (), measurement_set.open_measurement_set)
_XST = Format("LOFAR XST", (".dat", ".xst"), (), lofar.open_lofar)
_FORMATS = (
    NPZ,
    _FOLDER,
    _XST,
    Format("UVFITS", (".uvfits", ".uvf", ".fits"), (b"SIMPLE  =",), uvfits.open_uvfits),
    Format("HDF5 (UVH5 or TART)", (".uvh5", ".hdf", ".h5", ".hdf5"), (b"\x89HDF",), hdf.open_hdf),
    Format("TART JSON", (".json",), (), tart.open_tart_json),
    Format(
        "a tar archive of a Measurement Set",
        (".tar", ".gz", ".tgz", ".bz2", ".xz"),
        (b"\x1f\x8b\x08", b"BZh9", b"\xfd7zXZ"),
        measurement_set.open_archive,
    ),
)


def read_observation(path: PathLike, **options: Any) -> Observation:
    """Read UVFITS, UVH5, a Measurement Set, LOFAR XST, TART's JSON or HDF, or radjax's .npz.

    For telescopes' files:
        field: a name or number; needed if there are several.
        window: spectral windows, as a number, a list or "all". Neighbours are combined unasked.
        times, channels: an index, a slice or a list, counted from 0.
        polarisation: "XX", "YY", "RR" or "LL". The default is Stokes I, the mean of a pair.
        width: of the field to be imaged, in direction cosines. Channels and times are averaged as
            far as loses 1% at its edge. The default is the primary beam or 512 fringes.
        average_channels, average_times: how many go in a look, whatever the smearing.
        read_as: "covariances", for the likelihood (4), or "visibilities", for their weights.
    For Measurement Sets: column.
    For LOFAR: calibration, subband, station, antenna_set, band, integration, start_time.

    `provenance.notes` says what was assumed.
    """
    kind = format_of(path, options)
    if kind is NPZ:
        with blaming(path, kind.name):
            _refuse_others(options, kind)
            return npz.read_npz(Path(path))
    with opened(path, options) as recording:
        selected = select(recording, **taken_by(select, options))
        return observation_of(selected, **taken_by(observation_of, options))


@contextmanager
def opened(path: PathLike, options: dict[str, Any]) -> Iterator[Recording]:
    """The whole recording in a telescope's file. Every fault in the block names that file."""
    kind, suffix = format_of(path, options), Path(path).suffix.lower()
    with blaming(path, kind.name):
        _refuse_others(options, kind, kind.open, select, observation_of)
        with kind.open(Path(path), **taken_by(kind.open, options)) as recording:
            if suffix not in kind.suffixes and any(suffix in other.suffixes for other in _FORMATS):
                note = f"The file is named {suffix} but is {kind.name}, and is read as that."
                recording = replace(recording, notes=(note, *recording.notes))
            yield recording


def format_of(path: PathLike, options: dict[str, Any]) -> Format:
    file = Path(path)
    with blaming(path, "readable"):
        if file.is_dir():
            return _FOLDER
        with file.open("rb") as stream:
            start = stream.read(16)
        if not start:
            raise InputError("it is empty")
        if start.startswith(b"HeaderStart"):
            raise InputError("it is a LOFAR calibration table: pass it as --calibration")
        for kind in _FORMATS:
            if start.startswith(kind.magic):
                return kind
        named = next((kind for kind in _FORMATS if file.suffix.lower() in kind.suffixes), None)
        if named is None and taken_by(lofar.open_lofar, options):
            return _XST
        if named is None:
            names = ", ".join(kind.name for kind in _FORMATS)
            raise InputError(f"its format is not one of these: {names}")
        if named is _FOLDER or (named.magic and file.suffix.lower() != ".tar"):
            raise InputError(f"it is named {file.suffix}, but its content is not {named.name}")
        return named


def taken_by(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """The options that are given, and are among the function's after its first."""
    names = list(inspect.signature(function).parameters)[1:]
    return {name: options[name] for name in names if options.get(name) is not None}


def _refuse_others(options: dict[str, Any], kind: Format, *takers: Callable[..., Any]) -> None:
    taken = {name for function in takers for name in taken_by(function, options)} | {"width"}
    if others := [name for name in options if name not in taken and options[name] is not None]:
        raise InputError(f"it is {kind.name}, which takes no option {others[0].replace('_', '-')}")
