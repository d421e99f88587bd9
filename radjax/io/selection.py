"""The part of a recording that makes one image: a field, windows, times and a polarisation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from radjax import checks
from radjax.errors import InputError
from radjax.io.recording import Frame, Recording, Samples, Window

Indices = int | slice | Sequence[int] | None
# Windows are combined unasked only if their centres differ by less than this fraction.
_NEIGHBOURING = 0.1
_TOTAL_INTENSITY = (("I",), ("XX", "YY"), ("RR", "LL"))
_PARALLEL_HANDS = ("I", "XX", "YY", "RR", "LL")


def select(
    recording: Recording,
    field: int | str | None = None,
    window: int | str | Sequence[int] | None = None,
    times: Indices = None,
    channels: Indices = None,
    polarisation: str | None = None,
) -> Recording:
    """A recording of one field, whose frames load one product: Stokes I unless told otherwise."""
    number = _field(recording, field)
    if fault := recording.fields[number].fault:
        raise InputError(f"its field {recording.fields[number].name} {fault}")
    frames = [frame for frame in recording.frames if frame.field == number]
    present = {key: recording.windows[key] for key in sorted({frame.window for frame in frames})}
    numbers = _windows(present, window)
    moments = np.unique([frame.time for frame in frames if frame.window in numbers])
    wanted = set(moments[_indices(times, len(moments), "times")])

    windows, loaders, notes = {}, {}, []
    for key in numbers:
        frequencies, widths, products = present[key]
        kept = _indices(channels, len(frequencies), "channels")
        checks.positive(frequencies[kept], f"each frequency of window {key}")
        checks.finite(widths[kept], f"the channel width of window {key}")
        hands = _hands(products, polarisation)
        windows[key] = Window(frequencies[kept], abs(widths[kept]), hands)
        halves = recording.hands_add_up and hands != ("I",)
        places = [products.index(hand) for hand in hands]
        loaders[key] = partial(_mean_of_hands, kept, places, 2 if halves else 1)
        if len(hands) == 2:
            total = " + ".join(hands)
            rule = f"{total}, as the file says" if halves else f"({total}) / 2"
            notes.append(f"Stokes I is {rule}.")
        elif hands != ("I",):
            used = f"{hands[0]} is used{', doubled as the file asks' * halves}"
            notes.append(f"Only {used}: it is Stokes I if the sky is unpolarised.")
    if len(numbers) > 1:
        notes.append(
            f"Spectral windows {_listed(windows)} make one image, each at its own frequencies; "
            "--window picks one."
        )
    return replace(
        recording,
        fields={number: recording.fields[number]},
        windows=windows,
        frames=[
            frame._replace(load=partial(loaders[frame.window], frame))
            for frame in frames
            if frame.window in windows and frame.time in wanted
        ],
        notes=(*recording.notes, *dict.fromkeys(notes)),
    )


def _field(recording: Recording, choice: int | str | None) -> int:
    names = {key: recording.fields[key].name for key in sorted({f.field for f in recording.frames})}
    listing = ", ".join(f"{key} ({name})" for key, name in names.items())
    if choice is None:
        if len(names) > 1:
            raise InputError(f"it holds {len(names)} fields, so choose one with --field: {listing}")
        return next(iter(names))
    text = str(choice).strip().casefold()
    matches = [key for key in names if str(key) == text] or [
        key for key, name in names.items() if name.casefold() == text
    ]
    if len(matches) != 1:
        raise InputError(f"--field {choice} matches {len(matches)} of its fields: {listing}")
    return matches[0]


def _windows(windows: dict[int, Window], choice: Any) -> list[int]:
    if choice is None:
        centres = [window.frequencies.mean() for window in windows.values()]
        if np.ptp(centres) > _NEIGHBOURING * np.mean(centres):
            raise InputError(
                f"its spectral windows {_listed(windows)} are far apart: choose with --window, "
                "such as --window 0, or --window all for one image of a flat spectrum"
            )
        return list(windows)
    words = str(choice).replace(",", " ").lower().split() if np.ndim(choice) == 0 else choice
    known = {str(key): [key] for key in windows} | {"all": list(windows)}
    if not len(words) or any(str(word) not in known for word in words):
        raise InputError(f"it has no spectral window {choice}, only {_listed(windows)}")
    return sorted({key for word in words for key in known[str(word)]})


def _listed(windows: dict[int, Window]) -> str:
    return ", ".join(f"{key} ({w.frequencies.mean() / 1e6:.6g} MHz)" for key, w in windows.items())


def _indices(choice: Indices, count: int, name: str) -> np.ndarray:
    try:
        chosen = np.unique(np.arange(count)[slice(None) if choice is None else choice])
    except (IndexError, TypeError):
        chosen = np.arange(0)
    if not chosen.size:
        raise InputError(f"--{name} selects nothing: its {name} are numbered 0 to {count - 1}")
    return chosen


def _hands(products: Sequence[str], choice: str | None) -> tuple[str, ...]:
    """The products whose mean is imaged."""
    name = (choice or "I").strip().upper()
    name = 2 * name if name in ("X", "Y", "R", "L") else name
    if name not in _PARALLEL_HANDS:
        raise InputError(
            f"polarisation must be one of {', '.join(_PARALLEL_HANDS)}, not {choice!r}: "
            "only total intensity is a power that cannot be negative"
        )
    candidates: Iterable[tuple[str, ...]] = _TOTAL_INTENSITY if name == "I" else [(name,)]
    if choice is None:
        candidates = [*candidates, *((hand,) for hand in _PARALLEL_HANDS)]
    for hands in candidates:
        if set(hands) <= set(products):
            return hands
    raise InputError(f"it holds {', '.join(products)}, which do not give {name}")


def _mean_of_hands(channels: np.ndarray, hands: list[int], scale: int, frame: Frame) -> Samples:
    """A sample counts only if every hand is good. An exact zero is a dead input, not data."""
    data, weights = (array[:, channels[:, None], hands] for array in frame.load())
    good = np.isfinite(data) & (data != 0) & np.isfinite(weights) & (weights > 0)
    good = good.all(axis=2, keepdims=True) & np.isfinite(frame.uvw).all(axis=1)[:, None, None]
    variance = np.sum(1 / np.where(good, weights, 1).astype(float), axis=2, keepdims=True)
    mean = np.where(good, data, 0).mean(axis=2, keepdims=True, dtype=complex)
    return scale * mean, good * (len(hands) / scale) ** 2 / variance
