"""What a telescope's file holds, before anything is selected."""

from typing import Any

import numpy as np

from radjax.io import reading
from radjax.io.atomic import PathLike
from radjax.io.recording import Field, Recording
from radjax.model import celestial

_SAMPLED_FRAMES = 200


def describe_file(path: PathLike, **options: Any) -> list[tuple[str, str]]:
    """Labelled lines on a file's antennas, times, fields, windows and flags.

    It takes the options of `read_observation`, and also works where that asks for a choice.
    """
    kind = reading.format_of(path, options)
    lines = [("Format", kind.name)]
    if kind is reading.NPZ:
        return lines
    with reading.opened(path, options) as recording:
        times = np.unique([frame.time for frame in recording.frames])
        span = " to ".join(dict.fromkeys(celestial.iso_time(time) for time in times[[0, -1]]))
        lines += [("Telescope", recording.telescope), ("Times", f"{len(times)}, {span} UTC")]
        for key in sorted({frame.field for frame in recording.frames}):
            lines.append((f"Field {key}", _field(recording.fields[key])))
        for key in sorted({frame.window for frame in recording.frames}):
            hertz, _, products = recording.windows[key]
            band = " to ".join(dict.fromkeys(f"{f / 1e6:.6g}" for f in hertz[[0, -1]]))
            channels = f"{len(hertz)} channel{'s' * (len(hertz) > 1)}"
            lines.append((f"Window {key}", f"{channels}, {band} MHz; {' '.join(products)}"))
        return lines + _flags(recording)


def _field(field: Field) -> str:
    if field.fault:
        return f"{field.name}, which {field.fault}"
    if (centre := field.centre) is None:
        return f"{field.name}, not tracked"
    place = f"{centre.right_ascension:.6f}°, {centre.declination:+.6f}°"
    return f"{field.name} at {place} ({centre.frame.upper()})"


def _flags(recording: Recording) -> list[tuple[str, str]]:
    frames = recording.frames[:: -(-len(recording.frames) // _SAMPLED_FRAMES)]
    counts = np.zeros(4)
    present, alive, silent, autocorrelations = set(), set(), set(), False
    for frame in frames:
        data, weights = frame.load()
        flagged, cross = ~(weights > 0), frame.first != frame.second
        finite = np.isfinite(data)
        kinds = (flagged, ~flagged & ~finite, ~flagged & (data == 0), np.ones_like(flagged))
        counts += [kind.sum() for kind in kinds]
        good = (~flagged & finite & (data != 0)).any(axis=(1, 2))
        present |= {*frame.first.tolist(), *frame.second.tolist()}
        alive |= {*frame.first[good & cross].tolist(), *frame.second[good & cross].tolist()}
        if np.any(good & ~cross):
            silent |= set(frame.first[~cross & (data == 0).all(axis=(1, 2))].tolist())
        autocorrelations |= bool(np.any(~cross))
    shares = zip(100 * counts[:3] / counts[3], ("flagged", "not finite", "zero"), strict=True)
    text = ", ".join(f"{share:.3g}% {name}" for share, name in shares if share or name == "flagged")
    if len(frames) < len(recording.frames):
        text += f" (in {len(frames)} of {len(recording.frames)} frames)"
    dead = [recording.antennas.get(key, str(key)) for key in sorted(present - alive | silent)]
    return [
        ("Antennas", f"{len(present)}, with{'' if autocorrelations else 'out'} autocorrelations"),
        ("Samples", text),
        ("Dead or flagged", "all" if not alive else ", ".join(dead) or "none"),
    ]
