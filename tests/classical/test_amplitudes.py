import jax
import numpy as np
import pytest
from scipy.signal import correlate

import radjax as rj


def with_phase_errors(observation):
    gains = np.exp(2j * np.pi * np.random.default_rng(0).random(observation.covariance.shape[:2]))
    spoilt = gains[:, :, None] * np.asarray(observation.covariance) * gains[:, None].conj()
    return observation.replace(covariance=spoilt)


@jax.jit
def log_likelihood(likelihood, sky):
    return likelihood.term.expand(likelihood.model(likelihood.start(sky))).value


def likeness(image, sky):
    return correlate(image, sky).max() / np.linalg.norm(image) / np.linalg.norm(sky)


@pytest.mark.parametrize("closure", [False, True])
def test_chi_squared_ignores_antenna_phases_and_only_closure_sees_a_turn(scene, weak, closure):
    (sky, _, grid), instrument = scene, weak[1].instrument
    observation = rj.simulate(sky, instrument, grid, key=jax.random.key(0))

    def per_datum(data):
        likelihood = rj.Amplitudes(data, closure).likelihood(grid, None)
        value = log_likelihood(likelihood, sky)
        return -2 * float(value) / np.count_nonzero(likelihood.term.measured)

    plain = per_datum(observation)
    turned = per_datum(observation.replace(covariance=observation.covariance.conj()))
    assert 0.6 < plain < 1.2
    assert per_datum(with_phase_errors(observation)) == pytest.approx(plain)
    assert turned > 3 * plain if closure else turned == pytest.approx(plain)


def test_closure_phases_recover_the_sky_and_the_best_start_comes_first(scene):
    sky, observation, grid = scene
    best = rj.maximum_entropy(rj.Amplitudes(with_phase_errors(observation), True), grid, starts=3)
    assert best.chi_squared == pytest.approx(best.data_count, rel=5e-3)
    assert likeness(best.image, sky) > 0.85
    assert len(best.alternatives) == 2
    assert all(each.entropy <= best.entropy for each in best.alternatives if each.converged)
