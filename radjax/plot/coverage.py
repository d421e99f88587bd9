"""What an observation measured: its uv coverage, amplitudes and flags."""

import numpy as np
from matplotlib.figure import Figure

from radjax.errors import InputError
from radjax.model import Observation
from radjax.plot.panels import literal, page
from radjax.plot.uv import uv_panel

_MOST_POINTS = 100_000


def coverage(observation: Observation, title: str = "") -> Figure:
    """The uv plane, amplitude against baseline length, and how often each pair was measured."""
    if observation.instrument.positions is None:
        raise InputError("an observation made of steering matrices has no uv coverage")
    data, positions = (
        np.asarray(observation.covariance),
        np.asarray(observation.instrument.positions),
    )
    measured = np.broadcast_to(True if observation.mask is None else observation.mask, data.shape)
    entries = np.argwhere(np.triu(measured, 1))
    if len(entries) > _MOST_POINTS:
        entries = np.random.default_rng(0).choice(entries, _MOST_POINTS, replace=False)
    look, i, j = entries.T
    uv = (positions[look, i] - positions[look, j])[:, :2]

    figure, ((plane, amplitudes, pairs),) = page(1, 3, (4.9, 4.5))
    uv_panel(plane, uv)
    amplitudes.plot(np.hypot(*uv.T), abs(data[look, i, j]))
    (dots,), (same,) = amplitudes.lines, plane.lines
    dots.set(ls="", marker=".", mew=0, ms=same.get_markersize(), color=same.get_color())
    label = literal(observation.provenance.unit or "as in the file")
    amplitudes.set(title="Amplitudes", xlabel="baseline (λ)", ylabel=f"amplitude ({label})")
    amplitudes.set(xlim=(0, None), ylim=(0, None))
    shown = pairs.imshow(100 * measured.mean(axis=0), cmap="Blues", vmin=0, vmax=100)
    pairs.set(title="Measured entries", xlabel="antenna", ylabel="antenna")
    figure.colorbar(shown, ax=pairs, label="% of looks", shrink=0.85)
    figure.suptitle(literal(title))
    return figure
