import os
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import settings

import radjax as rj

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=10, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real observations, for the tests that need it."""
    if "RADJAX_SHARED" not in os.environ:
        pytest.skip("RADJAX_SHARED is not set")
    return Path(os.environ["RADJAX_SHARED"]) / "data"


@pytest.fixture(scope="session")
def small():
    """(sky, observation, grid): identifiable, with no empty pixel. It shares compilations."""
    sky = 0.5 + 0.5 * rj.phantom("spiral", 6)
    positions = rj.rotated(np.random.default_rng(0).uniform(-2e3, 2e3, (9, 2)), 3, 25.0)
    grid = rj.Grid((6, 6), 1e-3 / 6)
    instrument = rj.Instrument(positions, snapshots=2000, noise_power=sky.sum() / 3)
    return sky, rj.simulate(sky, instrument, grid, key=jax.random.key(0)), grid
