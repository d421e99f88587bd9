"""A map of bounds, beside the sky and the baselines that it comes from."""

import numpy as np
from jaxtyping import ArrayLike, Float
from matplotlib import colors
from matplotlib.figure import Figure

from radjax.model import Grid, Instrument
from radjax.plot.panels import literal, page, sky_panel
from radjax.plot.uv import baselines, uv_panel

LEAST = "Least standard deviation"


def bound(
    sky: Float[ArrayLike, "ny nx"],
    variances: Float[ArrayLike, "ny nx"],
    instrument: Instrument,
    grid: Grid,
    title: str = "",
    label: str = LEAST,
) -> Figure:
    """The sky, the uv coverage, each pixel's standard deviation and its signal-to-noise ratio."""
    image, deviation = np.asarray(sky), np.sqrt(np.asarray(variances))
    figure, ((truth, plane), (noise, ratio)) = page(2, 2, (4.9, 4.1))
    sky_panel(truth, image, grid, "Sky", stretch="sqrt", unit="power per pixel")
    if instrument.positions is None:
        plane.set_axis_off()
    else:
        uv_panel(plane, baselines(instrument))
    scale = deviation_scale(deviation)
    sky_panel(noise, deviation, grid, label, stretch=scale, unit="power per pixel", cmap="viridis")
    significance = image / np.where(deviation > 0, deviation, np.inf)
    sky_panel(ratio, significance, grid, "Signal to noise", stretch="sqrt", cmap="magma")
    figure.suptitle(literal(title))
    return figure


def deviation_scale(deviations: Float[np.ndarray, "..."]) -> colors.Normalize:
    """Logarithmic where the values span over a decade."""
    shown = deviations[(deviations > 0) & np.isfinite(deviations)]
    low, high = (shown.min(), shown.max()) if shown.size else (0, 1)
    return colors.LogNorm(low, high) if high > 10 * low > 0 else colors.Normalize(low, high)
