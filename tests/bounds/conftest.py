import numpy as np
import pytest

import radjax as rj


@pytest.fixture(scope="session")
def scene(small):
    """(sky, instrument, grid), with a bound for every pixel."""
    sky, observation, grid = small
    return sky, observation.instrument, grid


@pytest.fixture(scope="session")
def blind(scene):
    """The same, with an array too compact to tell the pixels apart."""
    sky, instrument, grid = scene
    return sky, instrument.replace(positions=np.asarray(instrument.positions) / 8), grid


@pytest.fixture(scope="session")
def fisher(scene):
    return np.asarray(rj.fisher_information(*scene))


@pytest.fixture(scope="session")
def region():
    return np.pad(np.ones((2, 3), bool), [(1, 3), (2, 1)])
