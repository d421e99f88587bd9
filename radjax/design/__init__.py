"""Array layouts that minimize a bound."""

from radjax.design.criteria import Criterion, LaplaceVariance, PixelBound, RegionFlux, SourceBound
from radjax.design.descent import Design, add_antenna, optimize_layout
from radjax.design.ground import Disc, Polygon
from radjax.design.pads import choose_pads
from radjax.design.sidelobes import ArrayBeam, array_beam

__all__ = [
    "ArrayBeam",
    "Criterion",
    "Design",
    "Disc",
    "LaplaceVariance",
    "PixelBound",
    "Polygon",
    "RegionFlux",
    "SourceBound",
    "add_antenna",
    "array_beam",
    "choose_pads",
    "optimize_layout",
]
