import jax
import numpy as np
import pytest
from scipy.signal import convolve2d

import radjax as rj


@pytest.fixture(scope="session")
def scene():
    """(sky, observation, grid), with more pixels than the data can fix."""
    sky, grid = rj.phantom("lobes", 20), rj.Grid(20, 1e-3 / 20)
    instrument = rj.Instrument(rj.y_array(looks=2, cycles=7), 5000, sky.sum())
    return sky, rj.simulate(sky, instrument, grid, key=jax.random.key(0)), grid


@pytest.fixture(scope="session")
def weak(scene):
    """The same array on a weak source, where the errors of S are independent."""
    _, like, grid = scene
    sky = rj.phantom("spiral", 20)
    instrument = like.instrument.replace(snapshots=5e7, noise_power=100 * sky.sum())
    return sky, rj.simulate(sky, instrument, grid, key=jax.random.key(0)), grid


@pytest.fixture(scope="session")
def blurred():
    """(sky, data, blur): an oblong image and a lopsided kernel with one even side."""
    rng = np.random.default_rng(0)
    sky, psf = rj.phantom("shapes", (14, 19)), np.outer([1, 4, 2], [1, 2, 5, 1]) / 63

    def blur(image):
        return convolve2d(image, psf)[1:15, 2:21]

    return sky, rj.BlurredImage(blur(sky) + 0.05 * rng.normal(size=sky.shape), psf, 0.05), blur
