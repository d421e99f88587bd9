"""What is observed and with what: grids, instruments, observations and test skies."""

from radjax.model.grid import Grid, Pointing
from radjax.model.instrument import Instrument
from radjax.model.layouts import rotated, y_array, y_layout
from radjax.model.observation import Observation, Provenance
from radjax.model.phantoms import phantom

__all__ = [
    "Grid",
    "Instrument",
    "Observation",
    "Pointing",
    "Provenance",
    "phantom",
    "rotated",
    "y_array",
    "y_layout",
]
