"""What the experiments on Gull and Daniell's claims share."""

from typing import Any

import jax
import numpy as np
from scipy.signal import fftconvolve

import radjax as rj
from experiments.paper_setting import FIELD, Scene


def observed(sky: np.ndarray, snapshots: float, snr: float = 1.0, seed: int = 0) -> Scene:
    """The Y array on a square sky, with 2⅔ pixels to the finest fringe."""
    grid = rj.Grid(sky.shape, FIELD / len(sky))
    instrument = rj.Instrument(rj.y_array(cycles=len(sky) * 3 / 8), snapshots, sky.sum() / snr)
    return Scene(sky, rj.simulate(sky, instrument, grid, key=jax.random.key(seed)), grid)


def gaussian_psf(width: float) -> np.ndarray:
    """Of unit sum, with this full width at half maximum in pixels."""
    reach = int(1.5 * width)
    profile = 0.5 ** (2 * np.arange(-reach, reach + 1) / width) ** 2
    return np.outer(profile, profile) / profile.sum() ** 2


def blurred(sky: np.ndarray, psf: np.ndarray, noise: float, seed: int = 0) -> rj.BlurredImage:
    errors = noise * np.random.default_rng(seed).normal(size=sky.shape)
    return rj.BlurredImage(fftconvolve(sky, psf, "same") + errors, psf, noise)


def distance(image: Any, reference: Any) -> float:
    """The norm of the difference, relative to the reference's."""
    return float(np.linalg.norm(image - reference) / np.linalg.norm(reference))
