"""The one-page picture of an imaging run."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Float
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from radjax.imaging import Beam, Maps
from radjax.model import Grid, Pointing, Provenance
from radjax.plot.landmarks import mark_landmarks
from radjax.plot.panels import literal, sky_panel

Plane = Float[ArrayLike, "ny nx"]
# In inches. A fixed layout draws in under half the time of a computed one.
_WIDTH, _MARGIN, _LARGE, _SMALL, _LINE = 15.0, 0.8, 4.35, 3.05, 0.2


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
    height = bottom + _SMALL + _LARGE + 2.35
    figure = Figure(figsize=(_WIDTH, height), dpi=100)

    def place(left: float, low: float, width: float, tall: float) -> Axes:
        return figure.add_axes((left / _WIDTH, low / height, width / _WIDTH, tall / height))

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

    rows = ((large, _LARGE, 3, bottom + _SMALL + 1.25), (small, _SMALL, 4, bottom))
    for panels, side, across, low in rows:
        pitch = (_WIDTH - _MARGIN - 0.3 - side) / (across - 1)
        for column, (name, image, stretch, unit, cmap) in enumerate(panels):
            axes = place(_MARGIN + column * pitch, low, side, side)
            drawn = sky_panel(axes, image, grid, stretch=stretch, unit=None, cmap=cmap)
            axes.set_title(f"{name}  ·  {literal(unit)}" if unit else name, size=11, y=1)
            scaled = column == 0 and side == _LARGE
            _trim(axes, scaled)
            bar = place(_MARGIN + column * pitch, low - 0.19, side, 0.11)
            figure.colorbar(
                drawn, bar, orientation="horizontal", ticks=_ticks(drawn.norm), format="%.4g"
            )
            bar.minorticks_off()
            bar.tick_params(labelsize=9)
            if image is maps.restored:
                _decorate(axes, maps.beam, grid, grid.pointing or about.pointing, about)
    _histogram(place(_WIDTH - _SMALL - 0.15, bottom, _SMALL - 0.15, _SMALL), residual, noise)
    figure.text(_MARGIN / _WIDTH, 1 - 0.45 / height, literal(title), size=15)
    for left, text in zip((_MARGIN, 5.6), texts, strict=True):
        corner = (left / _WIDTH, (bottom - 0.7) / height)
        figure.text(*corner, literal("\n".join(text)), size=10, va="top", linespacing=1.4)
    return figure


def _stretch(values: np.ndarray, noise: float, signed: bool = False) -> colors.Normalize:
    """Linear up to the bulk of the emission. A few pixels far above the rest saturate."""
    least, bulk, bright, peak = np.percentile(values, [0.5, 90, 99, 100])
    knee = max(5 * noise, bulk, 1e-4 * peak) or 1.0
    top = max(min(peak, max(2 * bright, 3 * knee, min(100 * knee, peak / 30))), 2 * noise)
    top = peak if signed else top
    low = least if signed or least > 0.2 * bulk else 0.0
    return colors.AsinhNorm(knee, low, top if top > low else low + knee)


def _ticks(norm: Any) -> list[float]:
    ticks = [float(f"{value:.1e}") for value in norm.inverse(np.linspace(0.06, 0.94, 4))]
    return ticks if norm.vmin != -norm.vmax else [ticks[0], 0, ticks[-1]]


def _trim(axes: Axes, scaled: bool) -> None:
    """Every panel has the same square field, so one scale serves them all."""
    axes.set(xticks=[], xlabel="")
    if scaled:
        axes.set_ylabel(f"{axes.get_ylabel()}; east is left", size=10)
        axes.yaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5]))
        axes.tick_params(labelsize=9)
    else:
        axes.set(yticks=[], ylabel="")


def _decorate(
    axes: Axes, beam: Beam, grid: Grid, pointing: Pointing | None, about: Provenance
) -> None:
    (east, west), (south, _) = axes.get_xlim(), axes.get_ylim()
    scale = (east - west) / (grid.shape[1] * grid.pixel_size)
    inset = 0.04 * (east - west) + scale * beam.major / 2
    size = (scale * beam.minor, scale * beam.major)
    style: dict[str, Any] = {"facecolor": "0.75", "edgecolor": "0.2", "linewidth": 0.6}
    axes.add_artist(Ellipse((east - inset, south + inset), *size, angle=-beam.angle, **style))
    if pointing is not None and np.isclose(scale, 1):
        mark_landmarks(axes, pointing, about.time)


def _histogram(axes: Axes, residual: np.ndarray, noise: float) -> None:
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
    axes.set_title("Residual pixels against a Gaussian", size=11, y=1)
    axes.set_xlabel(f"residual / σ, with σ = {noise:.3g}", size=9)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(5))
    axes.tick_params(labelsize=9)
