"""The Transient Array Radio Telescope's JSON and HDF5 files.

They hold correlation coefficients, already corrected for one-bit sampling, and the gains that
calibrate them. The unit diagonal is data too: nothing else bounds the sky's power.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from radjax import checks
from radjax.errors import InputError
from radjax.io.recording import ZENITH, Frame, Recording, Samples, Window
from radjax.model import celestial
from radjax.model.quantizer import Quantizer

_SECONDS = 1.0  # The files do not record the integration, which is about this long.


@contextmanager
def open_tart_json(path: Path) -> Iterator[Recording]:
    content = json.loads(path.read_bytes())
    if not {"info", "ant_pos", "gains", "data"} <= set(content):
        raise InputError("it is JSON, but not TART's, which has info, ant_pos, gains and data")
    info, gains = content["info"]["info"], content["gains"]
    snapshots = [
        (
            snapshot["timestamp"],
            [(entry["i"], entry["j"]) for entry in snapshot["data"]],
            [complex(float(entry["re"]), float(entry["im"])) for entry in snapshot["data"]],
        )
        for snapshot, *_ in content["data"]
    ]
    settings = info | info["location"] | {"frequency": info["operating_frequency"]}
    yield _recording(settings, content["ant_pos"], gains["gain"], gains["phase_offset"], snapshots)


def tart_from_hdf(file: Any) -> Recording:
    if "phase_elaz" in file and file["phase_elaz"][0] != 90:
        raise InputError("its TART data are phased away from the zenith, which is not supported")
    pairs = file["baselines"][()]
    times, values = file["timestamp"].asstr()[()], file["vis"][()]
    if not all(times):
        raise InputError("it is damaged: some of its timestamps are blank")
    snapshots = [(time, pairs, row) for time, row in zip(times, values, strict=True)]
    places, sizes, phases = (file[name][()] for name in ("antenna_positions", "gains", "phases"))
    return _recording(json.loads(file["config"][0]), places, sizes, phases, snapshots)


def _recording(
    settings: dict[str, Any], places: Any, sizes: Any, phases: Any, snapshots: Sequence[Any]
) -> Recording:
    positions = checks.finite(places, "the antenna positions")
    gains = checks.finite(sizes, "the gains") * np.exp(-1j * checks.finite(phases, "the phases"))
    if positions.shape != (len(gains), 3):
        raise InputError(f"it has {len(gains)} gains, but positions of shape {positions.shape}")
    if not snapshots:
        raise InputError("it holds no visibilities")
    frames, antennas = [], np.arange(len(gains))
    for time, pairs, values in snapshots:
        i, j = np.concatenate([np.array(pairs, int).T, [antennas, antennas]], axis=1)
        data = np.append(checks.finite(values, "a snapshot", complex), np.ones(len(gains)))
        load = partial(_samples, data * gains[i] * gains[j].conj())
        uvw = positions[i] - positions[j]
        frames.append(Frame(celestial.seconds_of(time), _SECONDS, 0, 0, i, j, uvw, load))
    hertz, width = (checks.positive([settings[k]], f"the {k}") for k in ("frequency", "bandwidth"))
    return Recording(
        f"TART {settings.get('name', '')}".strip(),
        {k: str(k) for k in antennas.tolist()},
        {0: ZENITH},
        {0: Window(hertz, width, ("RR",))},
        frames,
        celestial.Site(settings["lat"], settings["lon"]),
        diameter=0.0,
        is_covariance=True,
        quantizer=Quantizer(1, corrected=True),
    )


def _samples(data: np.ndarray) -> Samples:
    return data[:, None, None], np.ones((len(data), 1, 1))
