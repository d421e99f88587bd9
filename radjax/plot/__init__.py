"""Pictures, as matplotlib figures that pyplot does not track. Save one with `figure.savefig`."""

from radjax.plot.panels import angle_unit, literal, page, sky_panel

__all__ = ["angle_unit", "literal", "page", "sky_panel"]
