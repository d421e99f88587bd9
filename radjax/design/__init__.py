"""Array layouts that minimize a bound."""

from radjax.design.criteria import Criterion, LaplaceVariance, PixelBound, RegionFlux, SourceBound
from radjax.design.descent import Design, add_antenna, optimize_layout
from radjax.design.ground import Disc, Polygon
from radjax.design.pads import choose_pads

__all__ = [
    "Criterion",
    "Design",
    "Disc",
    "LaplaceVariance",
    "PixelBound",
    "Polygon",
    "RegionFlux",
    "SourceBound",
    "add_antenna",
    "choose_pads",
    "optimize_layout",
]
