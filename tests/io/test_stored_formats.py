"""Files of each released format version. Add one for a new version, and never rewrite one."""

from pathlib import Path

import numpy as np
import pytest

import radjax as rj

STORED = Path(__file__).parent / "stored"


def test_observation_version_1_opens():
    observation = rj.read_observation(STORED / "observation-1.npz")
    with np.load(STORED / "observation-1.npz") as arrays:
        np.testing.assert_array_equal(observation.covariance, arrays["covariance"])
        np.testing.assert_array_equal(observation.instrument.positions, arrays["positions"])


def test_fit_version_1_opens_whole():
    fit = rj.read_fit(STORED / "fit-1.npz")
    with np.load(STORED / "fit-1.npz") as arrays:
        np.testing.assert_allclose(fit.image, arrays["image"], rtol=1e-6)
    assert fit.converged
    assert fit.settings["penalty"] == "adaptive"
    assert [point.flux for point in fit.points] == pytest.approx([300], rel=0.1)
