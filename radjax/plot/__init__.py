"""Pictures, as matplotlib figures that pyplot does not track. Save one with `figure.savefig`."""

from radjax.plot.comparison import comparison
from radjax.plot.coverage import coverage
from radjax.plot.panels import angle_unit, literal, page, sky_panel
from radjax.plot.summary import summary

__all__ = ["angle_unit", "comparison", "coverage", "literal", "page", "sky_panel", "summary"]
