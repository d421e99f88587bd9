"""What every picture shares: a page, a panel of sky with east to the left, and literal text."""

from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Float
from matplotlib import colormaps, colors, font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from radjax.model import Grid

_ANGLES = (("deg", 1.0), ("arcmin", 60.0), ("arcsec", 3600.0), ("mas", 3.6e6), ("µas", 3.6e9))


def page(
    rows: int = 1, columns: int = 1, panel: tuple[float, float] = (4.2, 3.6)
) -> tuple[Figure, Any]:
    """A figure that pyplot does not track, and its (rows, columns) axes, each `panel` inches."""
    figure = Figure(figsize=(columns * panel[0], rows * panel[1]), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def literal(text: object) -> str:
    """A user's text, such as a file's name: never read as mathematics, and all in the font."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    drawable = (c if c == "\n" or font.get_char_index(ord(c)) else "?" for c in str(text))
    return "".join(drawable).replace("$", r"\$")


def angle_unit(radians: float) -> tuple[str, float]:
    """The largest unit in which an angle is at least 2, and how many of it make a radian."""
    name, per_degree = next((u for u in _ANGLES if np.degrees(radians) * u[1] >= 2), _ANGLES[-1])
    return name, float(np.degrees(per_degree))


def sky_panel(
    axes: Axes,
    image: Float[ArrayLike, "ny nx"],
    grid: Grid,
    title: str = "",
    *,
    stretch: str | colors.Normalize = "linear",
    unit: str | None = "",
    cmap: str | None = None,
) -> AxesImage:
    """Draw an image with east to the left, and blank outside the grid's support.

    stretch: "linear", "sqrt", "log", "signed" (even about zero) or a matplotlib norm.
    unit: the colour bar's label, or None for no bar.
    """
    values = np.ma.masked_invalid(np.asarray(image, float))
    if grid.support is not None:
        values[~np.asarray(grid.support)] = np.ma.masked
    half = max(grid.shape) * grid.pixel_size / 2
    name, scale = ("direction cosine", 1.0) if half > 0.3 else angle_unit(half)
    (south, north), (west, east) = (
        (np.array([0, n]) - n // 2 - 0.5) * grid.pixel_size * scale for n in grid.shape
    )
    drawn = axes.imshow(
        values,
        origin="lower",
        extent=(west, east, south, north),
        norm=_norm(values, stretch) if isinstance(stretch, str) else stretch,
        cmap=colormaps[cmap or ("RdBu_r" if stretch == "signed" else "inferno")],
        interpolation="nearest" if max(grid.shape) <= 400 else "auto",
    )
    axes.set(xlim=(east, west), xlabel=f"east ({name})", ylabel=f"north ({name})")
    axes.set_title(literal(title))
    if unit is not None:
        axes.figure.colorbar(drawn, ax=axes, label=literal(unit), shrink=0.85)
    return drawn


def _norm(values: Any, stretch: str) -> colors.Normalize:
    top = float(abs(values).filled(0).max()) or 1.0
    if stretch == "log":
        return colors.LogNorm(
            max(values[values > 0].filled(top).min(initial=top / 2), 1e-6 * top), top, True
        )
    low = min(float(values.filled(0).min()), 0)
    return {
        "linear": colors.Normalize(low, top),
        "sqrt": colors.PowerNorm(0.5, 0, top),
        "signed": colors.Normalize(-top, top),
    }[stretch]
