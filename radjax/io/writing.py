"""`write_observation`: radjax's own file, or visibilities for other imagers."""

from pathlib import Path

import numpy as np
from jaxtyping import ArrayLike, Float

from radjax.errors import InputError
from radjax.io import npz
from radjax.io.atomic import PathLike
from radjax.model import Observation


def write_observation(path: PathLike, observation: Observation) -> None:
    npz.write_npz(path, observation)
