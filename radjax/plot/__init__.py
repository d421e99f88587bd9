"""Pictures, as matplotlib figures that pyplot does not track. Save one with `figure.savefig`."""

from radjax.plot.bound import bound
from radjax.plot.comparison import comparison
from radjax.plot.coverage import coverage
from radjax.plot.design import Candidate, design
from radjax.plot.panels import angle_unit, literal, page, sky_panel
from radjax.plot.summary import summary
from radjax.plot.sweep import sweep

__all__ = [
    "Candidate",
    "angle_unit",
    "bound",
    "comparison",
    "coverage",
    "design",
    "literal",
    "page",
    "sky_panel",
    "summary",
    "sweep",
]
