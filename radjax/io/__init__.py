"""Telescopes' files in, images and observations out."""

from radjax.io.atomic import replacing, require_writable
from radjax.io.description import describe_file
from radjax.io.images import read_image, write_image
from radjax.io.layouts import Layout, Site, read_layout, write_layout
from radjax.io.reading import read_observation
from radjax.io.saved_fit import Checkpoint, read_fit, write_fit
from radjax.io.tables import write_table
from radjax.io.writing import write_observation
from radjax.model.celestial import sky_position

__all__ = [
    "Checkpoint",
    "Layout",
    "Site",
    "describe_file",
    "read_fit",
    "read_image",
    "read_layout",
    "read_observation",
    "replacing",
    "require_writable",
    "sky_position",
    "write_fit",
    "write_image",
    "write_layout",
    "write_observation",
    "write_table",
]
