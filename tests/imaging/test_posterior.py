import jax
import numpy as np
import pytest

import radjax as rj
from radjax.imaging.reconstruction import make_setting
from radjax.imaging.setting import Setting, Tuning


def laplace_covariance(fit, penalty):
    sky = fit.image
    bend = jax.jit(jax.hessian(penalty))(sky).reshape(sky.size, -1)
    information = rj.fisher_information(sky, fit.observation.instrument, fit.grid)
    return np.linalg.inv(information + fit.weight * bend)


def test_uncertainty_and_samples_follow_the_dense_laplace_covariance(small, monkeypatch):
    fit = rj.reconstruct(*small[1:], rj.Good(), 3.0, tolerance=1e-4)
    expected = np.sqrt(np.diag(laplace_covariance(fit, rj.Good()))).reshape(6, 6)
    np.testing.assert_allclose(fit.uncertainty(), expected, rtol=0.03)
    samples = fit.samples(jax.random.key(0), 400)
    np.testing.assert_allclose(samples.std(axis=0), expected, rtol=0.2)
    monkeypatch.setattr(rj.imaging.posterior, "_EXACT_PIXELS", 0)
    assert np.median(fit.uncertainty(100) / expected) == pytest.approx(1, abs=0.1)


def test_pooled_uncertainty_matches_many_samples(spiral):
    sky, fit = spiral
    ratio = (fit.uncertainty() / fit.samples(jax.random.key(1), 100).std(axis=0))[sky > 1]
    assert np.median(ratio) == pytest.approx(1, abs=0.12)
    assert ratio.std() < 0.2


def test_a_pixel_that_is_fitted_as_empty_is_not_certain(observe):
    sky = np.asarray(rj.phantom("spiral", 48))
    observation, grid = observe(sky)
    overstated = observation.instrument.replace(noise_power=2500)  # This empties the faint rim.
    fit = rj.reconstruct(observation.replace(instrument=overstated), grid)
    emptied = np.asarray(fit.image) < 0.1 * sky
    assert emptied.sum() > 10
    assert np.mean((sky < 3 * fit.uncertainty())[emptied]) > 0.9
    assert fit.uncertainty()[emptied].max() < 0.01 * sky.max()


def test_only_cross_correlations_of_a_known_n_leave_out_a_sources_own_noise(small):
    _, whole, grid = small
    unknown, cross = whole.instrument.replace(noise_power=None), ~np.eye(9, dtype=bool)
    crossed = whole.replace(instrument=unknown, mask=cross)
    for data, expected in [(whole, 0), (crossed, 6000**-0.5), (crossed.replace(weights=1), 0)]:
        setting = make_setting(data, grid)
        problem = setting.problem(Tuning(rj.Good(), 1.0))
        assert setting.uncounted_flicker(problem) == pytest.approx(expected)


def test_own_noise_that_the_data_term_leaves_out_enters_the_errors(observe, monkeypatch):
    sky = np.array(rj.phantom("spiral", 48))
    sky[40, 38] += 900
    fit = rj.reconstruct(*observe(sky))
    (before,), elsewhere = fit.points, fit.flux(sky < 500)
    monkeypatch.setattr(Setting, "uncounted_flicker", lambda *_: 0.2)
    (after,) = rj.Fit(fit.run).points
    assert after.flux_error == pytest.approx(0.2 * 900, rel=0.1)
    assert after.l_error > 3 * before.l_error
    assert fit.flux(sky > 500)[1] == pytest.approx(0.2 * 900, rel=0.1)
    assert fit.flux(sky < 500) == pytest.approx(elsewhere)


def test_flux_intervals_cover_the_truth(observe):
    sky, scores = rj.phantom("spiral", 48), []
    y, x = np.indices(sky.shape) - 24
    regions = [sky > 0.01 * sky.max(), np.hypot(x - 5, y) < 5, np.hypot(x + 3, y + 7) < 4]
    for seed in range(30):
        fit = rj.reconstruct(*observe(sky, seed, noise_power=2.3e5, snapshots=500_000))
        measured = np.array([fit.flux(region) for region in regions])
        scores.append((measured[:, 0] - [sky[region].sum() for region in regions]) / measured[:, 1])
    assert np.all(abs(np.mean(scores, axis=0)) < 0.7)
    assert 0.55 < np.mean(np.abs(scores) < 1) < 0.85


def test_region_must_be_a_boolean_image(spiral):
    with pytest.raises(rj.InputError, match="boolean image"):
        spiral[1].flux(spiral[0])


def test_a_region_that_follows_a_sharp_edge_gets_back_the_flux_that_leaked(observe):
    ring = abs(np.hypot(*(np.indices((48, 48)) - 24)) - 13) < 4
    sky = 2304 * ring / ring.sum()
    fits = [rj.reconstruct(*observe(sky, seed, snapshots=300)) for seed in range(6)]
    flux, deviation = np.transpose([fit.flux(ring) for fit in fits])
    leaked = 2304 - np.mean([fit.image[ring].sum() for fit in fits])
    assert abs(flux.mean() - 2304) < 0.35 * leaked
    assert np.all(deviation < 0.7 * leaked)
