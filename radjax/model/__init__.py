"""What is observed and with what: grids, instruments, observations and test skies."""

from radjax.model.beams import AiryBeam, GaussianBeam
from radjax.model.grid import Grid, Pointing
from radjax.model.instrument import Instrument
from radjax.model.joining import join
from radjax.model.layouts import (
    LAYOUTS,
    random_layout,
    reuleaux_layout,
    ring_layout,
    spiral_layout,
    y_array,
    y_layout,
)
from radjax.model.observation import Observation, Provenance
from radjax.model.phantoms import phantom
from radjax.model.quantizer import Quantizer
from radjax.model.tracks import earth_rotation, elevation, rotated

__all__ = [
    "LAYOUTS",
    "AiryBeam",
    "GaussianBeam",
    "Grid",
    "Instrument",
    "Observation",
    "Pointing",
    "Provenance",
    "Quantizer",
    "earth_rotation",
    "elevation",
    "join",
    "phantom",
    "random_layout",
    "reuleaux_layout",
    "ring_layout",
    "rotated",
    "spiral_layout",
    "y_array",
    "y_layout",
]
