"""Layouts side by side: antennas, uv coverage, beam and bound."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Float
from matplotlib import colors, patches
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from radjax.design import Disc, Polygon, array_beam
from radjax.model import Grid, Instrument
from radjax.plot.bound import LEAST, deviation_scale
from radjax.plot.panels import angle_unit, literal, page, sky_panel
from radjax.plot.uv import baselines, uv_panel


class Candidate(NamedTuple):
    """`variances` is None, or not finite, where the layout has no bound."""

    layout: Float[ArrayLike, "antennas 2"]
    instrument: Instrument
    variances: Float[ArrayLike, "ny nx"] | None


def design(
    candidates: Mapping[str, Candidate],
    grid: Grid,
    title: str = "",
    *,
    max_radius: float | None = None,
    centre: Sequence[float] = (0.0, 0.0),
    forbidden: Sequence[Disc | Polygon] = (),
    unit: str = "m",
    label: str = LEAST,
) -> Figure:
    """A row for each named layout, such as "Before" and "After", all on the same scales."""
    figure, rows = page(len(candidates), 4, (4.3, 3.8))
    maps = [np.nan if each.variances is None else each.variances for each in candidates.values()]
    deviations = np.sqrt([np.broadcast_to(each, grid.shape) for each in maps])
    scale = deviation_scale(deviations)
    for row, (name, each), deviation in zip(rows, candidates.items(), deviations, strict=True):
        ground, plane, beam, noise = row
        if max_radius is not None:
            ground.add_patch(patches.Circle((centre[0], centre[1]), max_radius, fill=False, ls=":"))
        for shape in forbidden:
            ground.add_patch(patches.Polygon(shape.outline(), color="#c44e52", alpha=0.25, lw=0))
        ground.plot(*np.asarray(each.layout).T, "o", ms=5, color="#1f4e8c")
        ground.set(xlabel=f"east ({literal(unit)})", ylabel=f"north ({literal(unit)})")
        ground.set_title(f"{literal(name)}: {each.instrument.antennas} antennas", weight="bold")
        uv_panel(plane, baselines(each.instrument), _reach(candidates))
        _beam_panel(beam, each.instrument, grid)
        if np.isfinite(deviation).all():
            heading = f"{label}, rms {np.sqrt(np.mean(deviation[deviation > 0] ** 2)):.3g}"
            sky_panel(noise, deviation, grid, heading, stretch=scale, cmap="viridis")
        else:
            noise.text(0.5, 0.5, "The pixels have no bound", ha="center")
            noise.set_axis_off()
    _same_scale(rows[:, 0])
    figure.suptitle(literal(title))
    return figure


def _reach(candidates: Mapping[str, Candidate]) -> float:
    return max(abs(baselines(each.instrument)).max() for each in candidates.values())


def _beam_panel(axes: Axes, instrument: Instrument, grid: Grid) -> None:
    beam = array_beam(instrument, max(grid.shape) * grid.pixel_size)
    width = beam.main_lobe.major
    name, per_radian = angle_unit(width)
    heading = f"Beam {width * per_radian:.3g} {name}, sidelobe {beam.peak_sidelobe:.0%}"
    sky_panel(
        axes, beam.image, beam.grid, heading, stretch=colors.Normalize(-0.3, 0.3), cmap="RdBu_r"
    )


def _same_scale(panels: Any) -> None:
    """Each keeps its own centre, because two files need not share an origin."""
    limits = np.array([[axes.get_xlim(), axes.get_ylim()] for axes in panels])
    edges = limits.mean(axis=2, keepdims=True) + np.ptp(limits, axis=2).max() * np.array(
        [-0.5, 0.5]
    )
    for axes, (east, north) in zip(panels, edges, strict=True):
        axes.set(xlim=tuple(east), ylim=tuple(north), aspect="equal")
        axes.locator_params(nbins=5)
