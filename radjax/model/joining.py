"""Several observations of one field as one: each channel, time or polarisation is a look."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import equinox as eqx
import numpy as np

from radjax import checks
from radjax.errors import InputError
from radjax.model.grid import Pointing
from radjax.model.observation import Observation, Provenance

# Phase centres may differ by this many turns of phase on the longest baseline.
_PHASE_SLACK = 0.01


def join(observations: Iterable[Observation], *, spectral_index: float = 0.0) -> Observation:
    """The looks of all the observations, in order.

    Antennas are matched by name where every observation names them, and otherwise by index.
    With a `spectral_index` α the sky's power goes as frequency^α, and the image is for the mean
    frequency, which the result's provenance holds.
    """
    parts = list(observations)
    _check_alike(parts)
    names, slots = _antennas(parts)
    provenance = replace(_provenance(parts), antenna_names=names)
    count = max(slot.max() for slot in slots) + 1

    def stacked(arrays: list[Any], blank: Any, axes: int = 1) -> np.ndarray | None:
        """Each part's antennas moved to their slots. A part with None gets ones."""
        if all(array is None for array in arrays):
            return None
        rows = []
        for part, slot, array in zip(parts, slots, arrays, strict=True):
            rest = np.shape(array)[1 + axes :]
            rows.append(np.full((part.instrument.looks, *[count] * axes, *rest), blank))
            place: Any = (slice(None), *np.ix_(*[slot] * axes))
            rows[-1][place] = 1 if array is None else array
        return np.concatenate(rows)

    instruments: list[Any] = [part.instrument for part in parts]
    gains = [each.gains for each in instruments]
    if checks.finite(spectral_index, "spectral_index") != 0:
        if provenance.frequency is None:
            raise InputError("a spectral index needs each observation's provenance.frequency")
        ratios = np.array([part.provenance.frequency for part in parts]) / provenance.frequency
        pairs = zip(gains, ratios ** (spectral_index / 2), strict=True)
        gains = [ratio * (1 if gain is None else np.asarray(gain)) for gain, ratio in pairs]
    positions = [each.positions for each in instruments]
    if positions[0] is not None:
        width = max(each.shape[2] for each in positions)
        positions = [np.pad(p, [(0, 0), (0, 0), (0, width - p.shape[2])]) for p in positions]
    noise = [each.noise_power for each in instruments]
    instrument = instruments[0].replace(
        positions=stacked(positions, 0.0),
        steering=stacked([each.steering for each in instruments], 0j),
        snapshots=np.concatenate([each.snapshots for each in instruments]),
        noise_power=stacked(noise, 1.0 if noise[0] is None else float(np.mean(noise[0]))),
        gains=stacked(gains, 1 + 0j),
    )
    mask: Any = stacked([True if part.mask is None else part.mask for part in parts], False, 2)
    covariance: Any = stacked([part.covariance for part in parts], 0j, 2)
    return Observation(
        instrument,
        covariance,
        mask=None if mask.all() else mask,
        weights=stacked([part.weights for part in parts], 0.0, 2),
        provenance=provenance,
    )


def _check_alike(parts: list[Any]) -> None:
    if not parts or not all(isinstance(part, Observation) for part in parts):
        raise InputError("join needs a list of one or more observations")
    if not checks.is_concrete(parts):
        raise InputError("join needs observations that are not traced")

    def traits(part: Observation) -> dict[str, Any]:
        instrument = part.instrument
        return {
            "unit": part.provenance.unit,
            "phase tracking": instrument.phase_tracked,
            "quantizer": instrument.quantizer,
            "primary beam": instrument.beam,
            "steering matrices' pixels": np.shape(instrument.steering)[2:],  # type: ignore[arg-type]
            "use of weights": part.weights is None,
            "knowledge of the noise power": instrument.noise_power is None,
        }

    first = traits(parts[0])
    for index, part in enumerate(parts):
        for name, value in traits(part).items():
            if not eqx.tree_equal(value, first[name]):
                raise InputError(f"observations 0 and {index} differ in their {name}")
    pointed = [part for part in parts if part.provenance.pointing is not None]
    for part in pointed[1:]:
        here, there = part.provenance.pointing, pointed[0].provenance.pointing
        positions = part.instrument.positions
        longest = np.inf if positions is None else np.ptp(np.asarray(positions), axis=1).max()
        if here != there and _displacement(here, there, part) * longest > _PHASE_SLACK:
            raise InputError(f"the observations are of different fields: {there} and {here}")


def _displacement(a: Pointing, b: Pointing, part: Observation) -> float:
    """About how far a source lies from its place in the other observation, in radians."""
    if a.frame != b.frame:
        return np.inf
    east, turn = (
        (x + 180) % 360 - 180
        for x in (a.right_ascension - b.right_ascension, a.rotation - b.rotation)
    )
    shift = np.hypot(east * np.cos(np.deg2rad(a.declination)), a.declination - b.declination)
    return np.deg2rad(shift + abs(turn) * (part.provenance.field_of_view or 2) / 2)


def _antennas(parts: list[Observation]) -> tuple[tuple[str, ...], list[np.ndarray]]:
    """The joint names, and where each part's antennas go."""
    lists = [part.provenance.antenna_names for part in parts]
    counts = [part.instrument.antennas for part in parts]
    if [len(set(names)) for names in lists] != counts:
        return (), [np.arange(count) for count in counts]
    joint = tuple(dict.fromkeys(name for names in lists for name in names))
    return joint, [np.array([joint.index(name) for name in names]) for names in lists]


def _provenance(parts: list[Observation]) -> Provenance:
    def known(name: str) -> list[Any]:
        values = (getattr(part.provenance, name) for part in parts)
        return list(dict.fromkeys(value for value in values if value))

    frequency = None
    if all(part.provenance.frequency for part in parts):
        each: list[Any] = [part.provenance.frequency for part in parts]
        frequency = float(np.average(each, weights=[part.instrument.looks for part in parts]))
    one_grid = len(known("pixel_size")) == len(known("shape")) == 1
    return replace(
        parts[0].provenance,
        pointing=next(iter(known("pointing")), None),
        telescope=", ".join(known("telescope")),
        time=min(known("time"), default=""),
        frequency=frequency,
        field_of_view=max(known("field_of_view"), default=None),
        unsmeared_width=min(known("unsmeared_width"), default=None),
        pixel_size=known("pixel_size")[0] if one_grid else None,
        shape=known("shape")[0] if one_grid else None,
        notes=tuple(dict.fromkeys(note for notes in known("notes") for note in notes)),
    )
