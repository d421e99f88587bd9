"""The one-page picture of an imaging run."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Float
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from radjax.imaging import Maps
from radjax.model import Grid, Pointing, Provenance
from radjax.plot.landmarks import mark_landmarks
from radjax.plot.panels import literal, sky_panel

Plane = Float[ArrayLike, "ny nx"]
# In inches. A fixed layout draws in under half the time of a computed one.
_WIDTH, _MARGIN, _LARGE, _SMALL, _LINE = 15.0, 0.8, 4.35, 3.05, 0.2
_GAP, _NARROW, _LOWEST, _TALLEST = 1.25, 1.75, 1.3, 8.0


class _Row(NamedTuple):
    panels: list[Any]
    across: int  # places, of which the histogram takes the page's last
    side: float
    tall: float


def summary(
    maps: Maps,
    grid: Grid,
    provenance: Provenance | None = None,
    *,
    uncertainty: Plane | None = None,
    truth: Plane | None = None,
    title: str = "",
    lines: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> Figure:
    """The model, the restored and dirty maps, the residual and its histogram.

    `lines` and `notes` are two columns of text below them.
    Bright peaks are compressed by an asinh scale, so that faint emission shows beside them.
    """
    about = provenance or Provenance()
    texts = [
        [row for line in column for row in textwrap.wrap(line, width, subsequent_indent="    ")]
        for column, width in ((lines, 62), (notes, 115))
    ]
    bottom = _LINE * max(map(len, texts)) + 0.95
    inside = np.ones(grid.shape, bool) if grid.support is None else np.asarray(grid.support)
    residual = maps.residual[inside]
    noise = 1.4826 * float(np.median(abs(residual - np.median(residual))))
    pixel, beam = (f"{about.unit or 'power'} per {area}" for area in ("pixel", "beam"))
    model = _stretch(
        np.asarray(maps.model if truth is None else truth)[inside], noise / maps.beam.area(grid)
    )
    dirty = ("Dirty map", maps.dirty, _stretch(maps.dirty[inside], 0, signed=True), beam, None)
    spread = ("Point-spread function", maps.psf, "linear", "", None)
    large: list[Any] = [
        ("Model", maps.model, model, pixel, None),
        ("Restored image", maps.restored, _stretch(maps.restored[inside], noise), beam, None),
    ]
    large = [*large, dirty] if truth is None else [("True sky", truth, model, pixel, None), *large]
    small: list[Any] = [spread if truth is None else dirty]
    reach = min(abs(residual).max(), abs(np.median(residual)) + 6 * noise) or 1.0
    small.append(("Residual", maps.residual, colors.Normalize(-reach, reach), beam, "RdBu_r"))
    if uncertainty is not None:
        errors = _stretch(np.nan_to_num(np.asarray(uncertainty)[inside], posinf=0), 0)
        small.insert(1, ("Uncertainty (1σ)", uncertainty, errors, pixel, "viridis"))

    rows = _rows(large, small, grid.shape[0] / grid.shape[1])
    height = bottom + sum(row.tall + _GAP for row in rows) - 0.15
    figure = Figure(figsize=(_WIDTH, height), dpi=100)

    def place(left: float, low: float, width: float, tall: float) -> Axes:
        return figure.add_axes((left / _WIDTH, low / height, width / _WIDTH, tall / height))

    low, narrow = height + 0.15, len(rows) == 1
    for panels, across, side, tall in rows:
        low, pitch = low - tall - _GAP, (_WIDTH - _MARGIN - 0.3 - side) / (across - 1)
        for column, (name, image, stretch, unit, cmap) in enumerate(panels):
            axes = place(_MARGIN + column * pitch, low, side, tall)
            drawn = sky_panel(axes, image, grid, stretch=stretch, unit=None, cmap=cmap)
            axes.set_anchor("S")
            between = "\n" if narrow else "  ·  "
            axes.set_title(f"{name}{between}{literal(unit)}" if unit else name, size=11, y=1)
            _trim(axes, scaled=name == large[0][0])
            bar = place(_MARGIN + column * pitch, low - 0.19, side, 0.11)
            ticks = _ticks(drawn.norm, narrow)
            figure.colorbar(drawn, bar, orientation="horizontal", ticks=ticks, format="%.4g")
            bar.minorticks_off()
            bar.tick_params(labelsize=9)
            if image is maps.restored:
                _decorate(axes, maps, grid, grid.pointing or about.pointing, about)
    chart = place(_WIDTH - side - 0.15, bottom, side - 0.15, min(tall, _SMALL))
    _histogram(chart, residual, noise, "\n" if narrow else " ")
    figure.text(_MARGIN / _WIDTH, 1 - 0.45 / height, literal(title), size=15)
    for left, text in zip((_MARGIN, 5.6), texts, strict=True):
        corner = (left / _WIDTH, (bottom - 0.7) / height)
        figure.text(*corner, literal("\n".join(text)), size=10, va="top", linespacing=1.4)
    return figure


def _rows(large: list[Any], small: list[Any], aspect: float) -> list[_Row]:
    """Rows as tall as the grid's shape needs. A tall grid's panels go side by side in one."""
    if aspect >= 2:
        panels = large + small
        return [_Row(panels, len(panels) + 1, _NARROW, min(_NARROW * aspect, _TALLEST))]
    shrink = min(1, 1.3 / aspect)
    return [
        _Row(panels, across, shrink * side, max(shrink * side * aspect, _LOWEST))
        for panels, across, side in ((large, 3, _LARGE), (small, 4, _SMALL))
    ]


def _stretch(values: np.ndarray, noise: float, signed: bool = False) -> colors.Normalize:
    """Linear up to the bulk of the emission. A few pixels far above the rest saturate."""
    least, bulk, bright, peak = np.percentile(values, [0.5, 90, 99, 100])
    knee = max(5 * noise, bulk, 1e-4 * peak) or 1.0
    top = max(min(peak, max(2 * bright, 3 * knee, min(100 * knee, peak / 30))), 2 * noise)
    top = peak if signed else top
    low = least if signed or least > 0.2 * bulk else 0.0
    return colors.AsinhNorm(knee, low, top if top > low else low + knee)


def _ticks(norm: Any, narrow: bool) -> list[float]:
    places = np.array([0.15, 0.85]) if narrow else np.linspace(0.06, 0.94, 4)
    ticks = [float(f"{value:.1e}") for value in norm.inverse(places)]
    return ticks if norm.vmin != -norm.vmax else [ticks[0], 0, ticks[-1]]


def _trim(axes: Axes, scaled: bool) -> None:
    """Every panel has the same field, so one scale serves them all."""
    axes.set(xticks=[], xlabel="")
    if scaled:
        axes.set_ylabel(f"{axes.get_ylabel()}; east is left", size=10)
        axes.yaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5]))
        axes.tick_params(labelsize=9)
    else:
        axes.set(yticks=[], ylabel="")


def _decorate(
    axes: Axes, maps: Maps, grid: Grid, pointing: Pointing | None, about: Provenance
) -> None:
    (east, west), beam = axes.get_xlim(), maps.beam
    scale = (east - west) / (grid.shape[1] * grid.pixel_size)
    centre = scale * _quietest_corner(maps, grid)
    style: dict[str, Any] = {"fill": False, "edgecolor": "0.65", "linewidth": 1.3}
    size = (scale * beam.minor, scale * beam.major)
    axes.add_artist(Ellipse(tuple(centre), *size, angle=-beam.angle, **style))
    if pointing is not None and np.isclose(scale, 1):
        mark_landmarks(axes, pointing, about.time)


def _quietest_corner(maps: Maps, grid: Grid) -> Float[np.ndarray, " 2"]:
    """The (l, m) at which to draw the beam: the south-east, unless a source lies there."""
    beam, (l, m) = maps.beam, grid.directions
    sin, cos = np.sin(np.radians(beam.angle)), np.cos(np.radians(beam.angle))
    halves = np.hypot(beam.major * np.array([sin, cos]), beam.minor * np.array([cos, sin])) / 2
    x, y = halves + 0.04 * min(grid.shape) * grid.pixel_size
    corners = [(a, b) for b in (m.min() + y, m.max() - y) for a in (l.max() - x, l.min() + x)]
    faint = 0.05 * maps.restored.max()
    peaks = [
        maps.restored[(abs(l - a) <= x) & (abs(m - b) <= y)].max(initial=faint) for a, b in corners
    ]
    return np.array(corners[np.argmin(peaks)])


def _histogram(axes: Axes, residual: np.ndarray, noise: float, space: str) -> None:
    scaled = (residual - np.median(residual)) / (noise or 1.0)
    reach = max(5.0, float(abs(scaled).max()))
    counts, edges = np.histogram(scaled, 50, (-reach, reach))
    axes.stairs(np.log10(np.maximum(counts, 0.3)), edges, baseline=-1, fill=True, color="#9db8d9")
    x = np.linspace(-5, 5, 80)
    normal = scaled.size * np.diff(edges)[0] * np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)
    axes.plot(x, np.log10(normal), color="0.15", linewidth=1)
    decades = range(int(np.log10(counts.max())) + 1)
    axes.set(xlim=(-reach, reach), ylim=(-0.3, np.log10(counts.max()) + 0.4))
    axes.set_yticks(decades, [f"{10**n:,}" for n in decades])
    axes.set_title(f"Residual pixels{space}against a Gaussian", size=11, y=1)
    axes.set_xlabel(f"residual / σ,{space}with σ = {noise:.3g}", size=9)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(5))
    axes.tick_params(labelsize=9)
