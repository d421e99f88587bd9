"""From a selected recording to an `Observation`, which holds a position for each antenna."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float

from radjax import checks
from radjax.errors import InputError
from radjax.io import averaging
from radjax.io.averaging import Look
from radjax.io.recording import Recording
from radjax.model import Instrument, Observation, Provenance, celestial
from radjax.model.instrument import SPEED_OF_LIGHT

ALL_SKY = 2.0
# Unless told the field's width, averaging keeps this many fringes of the longest baseline sharp.
_FRINGES = 512
_LONGEST = 1e15  # wavelengths
_ABSURD = 1e9
_EARTH_RATE = 7.292e-5  # radians a second

Positions = Float[np.ndarray, "antennas 3"]


def observation_of(
    recording: Recording,
    width: float | None = None,
    average_channels: int | None = None,
    average_times: int | None = None,
    read_as: str | None = None,
) -> Observation:
    checks.one_of(read_as, (None, "covariances", "visibilities"), "read_as")
    used = np.unique(np.concatenate([np.union1d(f.first, f.second) for f in recording.frames]))
    names = {key: recording.antennas.get(key, str(key)) for key in used.tolist()}
    frequencies = np.concatenate([window.frequencies for window in recording.windows.values()])
    longest = averaging.longest_baseline(recording.frames) * frequencies.max() / SPEED_OF_LIGHT
    if all(np.array_equal(frame.first, frame.second) for frame in recording.frames):
        raise InputError("it holds only autocorrelations, and an image needs baselines")
    if not 0 < longest < _LONGEST:
        raise InputError(
            f"its longest baseline is {longest:.3g} wavelengths: its uvw are not valid"
        )
    view = _field_of_view(recording, SPEED_OF_LIGHT / frequencies.mean())
    _check_drift(recording, view or ALL_SKY)
    recording = averaging.tracked(replace(recording, antennas=names))
    if width is None:
        width = ALL_SKY if view == ALL_SKY else min(view or ALL_SKY, _FRINGES / longest)
    width = float(checks.positive(width, "width"))

    looks, averaged = averaging.average(recording, width, average_channels, average_times)
    looks = [look for look in looks if _baselines(look).any()]
    if not looks:
        hands = next(iter(recording.windows.values())).products
        hint = f" in both {' and '.join(hands)} (--polarisation takes one alone)" * (len(hands) > 1)
        cause = "every selected cross-correlation is flagged, zero or of no weight"
        raise InputError(" ".join([f"{cause}: there are no data{hint}.", *recording.notes]))
    slack = averaging.SMEARING / 2 / averaging.reach(width)
    placed = [part for look in looks for part in _placed(look, slack)]
    notes = list(recording.notes)
    if len(placed) > len(looks):
        notes.append(
            f"The file's uvw are not differences of antenna positions, so its {len(looks)} looks "
            f"were split into {len(placed)} in which they are."
        )
    if np.ptp(frequencies) > 0.2 * frequencies.mean():
        notes.append(
            f"One flat spectrum is fitted from {frequencies.min() / 1e6:.5g} to "
            f"{frequencies.max() / 1e6:.5g} MHz; --channels narrows that."
        )
    unasked = averaged and None in (average_channels, average_times)
    provenance = Provenance(
        pointing=next(iter(recording.fields.values())).centre,
        telescope=recording.telescope,
        time=celestial.iso_time(averaging.middle_time(recording.frames)),
        frequency=float(frequencies.mean()),
        unit=recording.unit,
        antenna_names=tuple(names.values()),
        field_of_view=view,
        unsmeared_width=width if unasked and width < ALL_SKY else None,
        notes=tuple(notes),
    )
    kept, positions = zip(*placed, strict=True)
    data, weights, _, snapshots = map(np.stack, zip(*kept, strict=True))
    instrument = Instrument(np.stack(positions), np.maximum(snapshots, 1), phase_tracked=True)
    whole = instrument.replace(quantizer=recording.quantizer), data, weights > 0, provenance
    if read_as == "covariances" or (read_as is None and recording.is_covariance):
        return _covariances(*whole)
    # Dishes' autocorrelations are rarely calibrated like their baselines, and add little.
    if read_as is None and view == ALL_SKY:
        try:
            return _covariances(*whole)
        except InputError as error:
            note = f"The data are read as weighted visibilities, because {error}."
            provenance = replace(provenance, notes=(*notes, note))
    _check_bounded(data, list(names.values()))
    weights = weights * (1 - np.eye(len(names)))
    return Observation(instrument, data, weights=weights, provenance=provenance)


def _field_of_view(recording: Recording, wavelength: float) -> float | None:
    """About the primary beam's width between nulls. No antenna is wider than its spacing."""
    diameter = recording.diameter
    if diameter is None:
        lengths = np.linalg.norm(recording.frames[0].uvw, axis=1)
        return ALL_SKY if np.any((lengths > 0) & (lengths < 2 * wavelength)) else None
    return ALL_SKY if diameter <= wavelength else float(2 * wavelength / diameter)


def _check_drift(recording: Recording, view: float) -> None:
    if next(iter(recording.fields.values())).centre is not None:
        return
    times = np.unique([frame.time for frame in recording.frames])
    limit = view / 8 / _EARTH_RATE
    if np.ptp(times) > limit:
        raise InputError(
            f"the sky drifts through the antennas' beam in its {np.ptp(times) / 60:.0f} minutes, "
            f"so no one image fits: choose at most {limit / 60:.1f} minutes, such as "
            f"--times 0:{np.sum(times <= times[0] + limit)}"
        )


def _baselines(look: Look) -> Bool[np.ndarray, "antennas antennas"]:
    return (look.weights > 0) & ~np.eye(len(look.weights), dtype=bool)


def _placed(look: Look, slack: float) -> Iterator[tuple[Look, Positions]]:
    """The look with positions whose differences are its uvw, to within `slack` wavelengths.

    Baselines that do not close with the others go into further looks. A tree always closes.
    """
    left, autocorrelations = _baselines(look), np.eye(len(look.data), dtype=bool)
    while left.any():
        edges = left.copy()
        while True:
            positions = _least_squares(edges, look.uvw)
            error = edges * np.linalg.norm(positions[:, None] - positions - look.uvw, axis=2)
            if error.max() <= max(slack, 1e-9 * abs(positions).max()):
                break
            edges &= error < max(slack, 0.7 * error.max())
        yield look._replace(weights=look.weights * (edges | autocorrelations)), positions
        left, autocorrelations = left & ~edges, np.zeros_like(left)


def _least_squares(edges: np.ndarray, uvw: np.ndarray) -> Positions:
    degree, pull = edges.sum(axis=1), np.einsum("ij,ijk->ik", edges, uvw)
    live = np.count_nonzero(degree)
    if degree.sum() == live * (live - 1):  # Every pair is there, and the solution is a mean.
        return pull / live
    return np.linalg.lstsq(np.diag(degree) - edges, pull, rcond=1e-10)[0]


def _check_bounded(data: np.ndarray, names: list[str]) -> None:
    """Calibration can part autocorrelations from baselines, but not by this much."""
    power, largest = abs(data.diagonal(axis1=1, axis2=2)), abs(data).max()
    if power.any() and largest > _ABSURD * (typical := np.median(power[power > 0])):
        _, i, j = np.unravel_index(abs(data).argmax(), data.shape)
        raise InputError(
            f"its data are corrupt and not positive semidefinite: entry {names[i]}–{names[j]} is "
            f"{largest / typical:.1g} times a typical autocorrelation, and "
            f"{np.sum(~power.any(axis=0))} of {len(names)} antennas are dead, with none"
        )


def _covariances(
    instrument: Instrument, data: np.ndarray, measured: np.ndarray, provenance: Provenance
) -> Observation:
    if np.any(measured.any(axis=2) & ~measured.diagonal(axis1=1, axis2=2)):
        raise InputError("autocorrelations are missing")
    mask = None if measured.all() else measured
    return Observation(instrument, data, mask=mask, provenance=provenance)
