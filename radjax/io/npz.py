"""radjax's own observation file: a NumPy archive of plain arrays, never read with pickle."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from radjax import checks
from radjax.errors import InputError
from radjax.io.atomic import PathLike, replacing
from radjax.io.directions import frame_named
from radjax.model import Instrument, Observation, Pointing, Provenance, celestial
from radjax.model.beams import AiryBeam, GaussianBeam
from radjax.model.quantizer import Quantizer

VERSION = 1
_INSTRUMENT = ("positions", "snapshots", "noise_power", "gains", "steering", "phase_tracked")
_OBSERVATION = ("covariance", "mask", "weights")
_BEAMS = {"beam_width": (GaussianBeam, "width"), "beam_diameter": (AiryBeam, "diameter")}
_RECORDS = (Quantizer, Pointing, Provenance)
_LISTS = ("antenna_names", "shape", "notes")
_TEXTS = ("frame", "telescope", "time", "unit", "antenna_names", "notes")


def _names(record: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(record) if field.name != "pointing"]


def write_npz(path: PathLike, observation: Observation) -> None:
    arrays: dict[str, Any] = arrays_of(observation)
    with replacing(path) as (draft,), draft.open("wb") as stream:
        np.savez(stream, **arrays)


def arrays_of(observation: Observation) -> dict[str, np.ndarray]:
    instrument, about = observation.instrument, observation.provenance
    values = {"version": VERSION} | {name: getattr(instrument, name) for name in _INSTRUMENT}
    values |= {name: getattr(observation, name) for name in _OBSERVATION}
    for record in (instrument.quantizer, about.pointing, about):
        values |= {name: getattr(record, name) for name in (_names(record) if record else ())}
    for name, (kind, size) in _BEAMS.items():
        if isinstance(instrument.beam, kind):
            values[name] = getattr(instrument.beam, size)
    if instrument.beam is not None and not set(_BEAMS) & set(values):
        raise InputError("only a GaussianBeam or an AiryBeam can be saved, not another function")
    return {name: np.asarray(value) for name, value in values.items() if value is not None}


def read_npz(path: Path) -> Observation:
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        size = sum(member.file_size for member in archive.zip.infolist())
        checks.require_memory(6.0 * size, "it", "split it into fewer looks")
        return observation_from(archive)


def observation_from(arrays: Mapping[str, np.ndarray]) -> Observation:
    """The inverse of `arrays_of`. Names are matched in any letter case."""
    keys = {key.strip().lower(): key for key in arrays}
    if "version" in keys and not np.array_equal(version := arrays[keys["version"]], VERSION):
        raise InputError(f"its format version is {version}, and this radjax reads {VERSION}")
    for name in ("covariance", "steering" if "steering" in keys else "positions", "snapshots"):
        if name not in keys:
            raise InputError(f"it has no array named {name}, only: {', '.join(arrays) or 'none'}")

    def take(*names: str) -> dict[str, Any]:
        return {name: _array(arrays, keys.pop(name)) for name in names if name in keys}

    quantizer, pointing, about = (
        {name: _plain(name, value) for name, value in take(*_names(record)).items()}
        for record in _RECORDS
    )
    fields: dict[str, Any] = {"positions": None} | take(*_INSTRUMENT)
    beams: list[Any] = [_BEAMS[name][0](size) for name, size in take(*_BEAMS).items()]
    instrument = Instrument(
        **fields,
        beam=beams[0] if beams else None,
        quantizer=Quantizer(**quantizer) if quantizer else None,
    )
    data = take(*_OBSERVATION)
    if unused := [key for name, key in keys.items() if name != "version"]:
        about["notes"] = (*about.get("notes", ()), f"Arrays not used: {', '.join(unused)}.")
    if about.get("time"):
        about["time"] = celestial.iso_time(celestial.seconds_of(about["time"]))
    if pointing and not {"right_ascension", "declination"} <= set(pointing):
        raise InputError("a direction needs both right_ascension and declination, in degrees")
    checks.require(abs(pointing.get("declination", 0)) <= 90, "declination must be within ±90°")
    if "frame" in pointing:
        pointing["frame"] = frame_named(pointing["frame"])
    if len(about.get("shape", ())) == 1:
        about["shape"] *= 2
    provenance = Provenance(Pointing(**pointing) if pointing else None, **about)
    return Observation(instrument, **data, provenance=provenance)


def _array(arrays: Mapping[str, np.ndarray], key: str) -> np.ndarray:
    try:
        return arrays[key]
    except ValueError as error:
        raise InputError(
            f"{key} is not a plain array, as happens when None or a ragged list is saved ({error})"
        ) from None


def _plain(name: str, array: np.ndarray) -> Any:
    if name in _TEXTS:
        array = array.astype(str)
    else:
        checks.finite(array, name)
    if name in _LISTS:
        return tuple(array.ravel().tolist())
    if array.size != 1:
        raise InputError(f"{name} must be one value, not an array of shape {array.shape}")
    return array.item()
