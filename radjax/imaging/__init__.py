"""Images from observations: `reconstruct`, its error bars, and the conventional maps."""

from radjax.imaging.fit import Fit
from radjax.imaging.maps import Beam, Maps, dirty_map, fit_beam, point_spread, restore
from radjax.imaging.reconstruction import Progress, reconstruct
from radjax.imaging.solution import Solution, solve

__all__ = [
    "Beam",
    "Fit",
    "Maps",
    "Progress",
    "Solution",
    "dirty_map",
    "fit_beam",
    "point_spread",
    "reconstruct",
    "restore",
    "solve",
]
