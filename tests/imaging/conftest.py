import jax
import numpy as np
import pytest

import radjax as rj

GRID = rj.Grid(48, 1e-3 / 48)


@pytest.fixture(scope="session")
def observe():
    """One array and grid for all these tests, so that the default estimator compiles once."""

    def observe(sky, seed=0, noise_power=2304.0, snapshots=2000, extra=0.0):
        instrument = rj.Instrument(rj.y_array(3, 15.0, cycles=10), snapshots, noise_power)
        observation = rj.simulate(sky, instrument, GRID, key=jax.random.key(seed))
        return observation.replace(covariance=np.asarray(observation.covariance) + extra), GRID

    return observe


@pytest.fixture(scope="session")
def spiral(observe):
    sky = rj.phantom("spiral", 48)
    return sky, rj.reconstruct(*observe(sky))


@pytest.fixture(scope="session")
def point_at():
    """The covariance of a source at any (l, m)."""

    def point_at(flux, l, m):
        a = np.exp(2j * np.pi * rj.y_array(3, 15.0, cycles=10) @ [l, m])
        return flux * a[:, :, None] * a[:, None, :].conj()

    return point_at
