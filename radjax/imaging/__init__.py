"""Images from observations: `reconstruct`, its error bars, and the conventional maps."""

from radjax.imaging.field import default_grid
from radjax.imaging.fit import Fit
from radjax.imaging.maps import Beam, Maps, dirty_map, fit_beam, point_spread, restore
from radjax.imaging.reconstruction import reconstruct
from radjax.imaging.running import Progress
from radjax.imaging.solution import Solution, solve
from radjax.imaging.sources import PointSource
from radjax.imaging.sweeping import Sweep, sweep

__all__ = [
    "Beam",
    "Fit",
    "Maps",
    "PointSource",
    "Progress",
    "Solution",
    "Sweep",
    "default_grid",
    "dirty_map",
    "fit_beam",
    "point_spread",
    "reconstruct",
    "restore",
    "solve",
    "sweep",
]
