"""Frames and channels averaged into looks, by default only as far as leaves the field sharp."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float

from radjax import checks
from radjax.errors import InputError
from radjax.io.recording import Field, Frame, Recording, Samples, Window
from radjax.model import celestial
from radjax.model.instrument import SPEED_OF_LIGHT

# Turns of phase across a look, on the longest baseline at the field's edge. This loses 1%.
SMEARING = 0.078


class Look(NamedTuple):
    """Hermitian matrices, with zero weight where nothing was measured."""

    data: Complex[np.ndarray, "antennas antennas"]
    weights: Float[np.ndarray, "antennas antennas"]
    uvw: Float[np.ndarray, "antennas antennas 3"]  # wavelengths
    snapshots: float


def tracked(recording: Recording) -> Recording:
    """Data that drift, phased to where the zenith was halfway through."""
    ((number, field),) = recording.fields.items()
    if field.centre is not None:
        return recording
    if recording.site is None:
        raise InputError("its data track no field, and it does not say where the telescope is")
    centre = celestial.horizon_axes(recording.site, middle_time(recording.frames))
    frames = []
    for frame in recording.frames:
        uvw = frame.uvw @ celestial.horizon_axes(recording.site, frame.time) @ centre.T
        load = partial(_phased, frame, uvw[:, 2], recording.windows[frame.window])
        frames.append(frame._replace(uvw=uvw, load=load))
    fields = {number: Field(field.name, celestial.pointing_of(centre))}
    return replace(recording, fields=fields, frames=frames)


def middle_time(frames: Sequence[Frame]) -> float:
    return (min(frame.time for frame in frames) + max(frame.time for frame in frames)) / 2


def _phased(frame: Frame, delay: np.ndarray, window: Window) -> Samples:
    data, weights = frame.load()
    turns = np.nan_to_num(delay)[:, None, None] * window.frequencies[:, None] / SPEED_OF_LIGHT
    return data * np.exp(-2j * np.pi * turns), weights


def reach(width: float) -> float:
    """The length of (l, m, n − 1) in the corner of a field, or at the horizon."""
    radius = min(width / np.sqrt(2), 1)
    return float(np.hypot(radius, 1 - np.sqrt(1 - radius**2)))


def longest_baseline(frames: Sequence[Frame]) -> float:
    """In metres."""
    return max(float(np.linalg.norm(np.nan_to_num(f.uvw), axis=1).max()) for f in frames)


def average(
    recording: Recording, width: float, channels: int | None, times: int | None
) -> tuple[list[Look], bool]:
    """The looks of a selected, tracked recording, and whether any is a mean of several samples.

    `channels` and `times` are how many go in a look, or None for all that `width` allows.
    """
    numbers = np.array(sorted(recording.antennas))
    slack = SMEARING * SPEED_OF_LIGHT / reach(width)  # in metres × hertz
    plan = []
    for key, window in recording.windows.items():
        frames = sorted((f for f in recording.frames if f.window == key), key=lambda f: f.time)
        if frames:
            span = slack / max(longest_baseline(frames), 1e-9)
            starts = _channel_starts(window.frequencies, span, channels)
            runs = _runs(frames, numbers, slack / window.frequencies.max(), times)
            plan += [(run, window, starts) for run in runs]
    count = sum(len(starts) for *_, starts in plan)
    checks.require_memory(
        400.0 * count * len(numbers) ** 2,
        f"an observation of {count:,} looks of {len(numbers)} antennas",
        "select fewer --channels or --times, or give a smaller field's --size and --pixel-size",
    )
    looks = [look for step in plan for look in _mean(*step, numbers)]
    return looks, any(len(run) > 1 or len(s) < len(w.frequencies) for run, w, s in plan)


def _channel_starts(frequencies: np.ndarray, span: float, count: int | None) -> np.ndarray:
    if count is not None:
        return np.arange(0, len(frequencies), checks.whole_number(count, "average_channels"))
    starts = [0]
    for channel in range(1, len(frequencies)):
        step = abs(frequencies[channel] - frequencies[channel - 1])
        if abs(frequencies[channel] - frequencies[starts[-1]]) + step > span:
            starts.append(channel)
    return np.array(starts)


def _runs(
    frames: list[Frame], numbers: np.ndarray, slack: float, count: int | None
) -> Iterator[list[Frame]]:
    """Consecutive frames in which no baseline moves by more than `slack` metres."""
    if count is not None:
        step = checks.whole_number(count, "average_times")
        yield from (frames[start : start + step] for start in range(0, len(frames), step))
        return
    run: list[Frame] = []
    origin = np.full((len(numbers), len(numbers), 3), np.nan)
    for frame in frames:
        i, j = np.searchsorted(numbers, [frame.first, frame.second])
        moved = np.linalg.norm(frame.uvw - origin[i, j], axis=1)
        # A run of n frames smears over n steps, one more than lie between its ends.
        if run and (np.isnan(moved).all() or np.nanmax(moved) * (1 + 1 / len(run)) > slack):
            yield run
            run, origin[:] = [], np.nan
        new = np.isnan(origin[i, j, 0])
        origin[i[new], j[new]], origin[j[new], i[new]] = frame.uvw[new], -frame.uvw[new]
        run.append(frame)
    yield run


def _mean(run: list[Frame], window: Window, starts: np.ndarray, numbers: np.ndarray) -> list[Look]:
    shape = (len(numbers), len(numbers), len(starts))
    sums, totals, uvw = np.zeros(shape, complex), np.zeros(shape), np.zeros((*shape[:2], 3))
    snapshots, moments = np.zeros(len(starts)), np.zeros(len(starts))
    for frame in run:
        data, weights = (array[..., 0] for array in frame.load())
        pair = tuple(np.searchsorted(numbers, [frame.first, frame.second]))
        np.add.at(sums, pair, np.add.reduceat(weights * data, starts, axis=1))
        np.add.at(totals, pair, np.add.reduceat(weights, starts, axis=1))
        np.add.at(uvw, pair, weights.sum(axis=1)[:, None] * np.nan_to_num(frame.uvw))
        moments += np.add.reduceat(weights.sum(axis=0) * window.frequencies, starts)
        drawn = weights.any(axis=0) * window.widths * frame.duration * len(window.products)
        snapshots += np.add.reduceat(drawn, starts)
    used = np.flatnonzero(totals.any(axis=(0, 1)))
    frequencies = moments[used] / totals.sum(axis=(0, 1))[used]
    sums, totals = sums + sums.swapaxes(0, 1).conj(), totals + totals.swapaxes(0, 1)
    uvw = _ratio(uvw - uvw.swapaxes(0, 1), totals.sum(axis=2, keepdims=True)) / SPEED_OF_LIGHT
    return [
        Look(_ratio(sums[..., k], totals[..., k]), totals[..., k], uvw * hertz, snapshots[k])
        for k, hertz in zip(used, frequencies, strict=True)
    ]


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, 1)
