import jax
import numpy as np
import pytest

import radjax as rj
from radjax import hermitian
from radjax.likelihoods.quantized import equivalent_covariance
from radjax.likelihoods.terms import data_term, gaussian_term


def test_one_bit_data_give_an_image_free_of_the_quantizers_bias(small):
    sky, observation, grid = small
    quantizer = rj.Quantizer(1)
    instrument = observation.instrument.replace(snapshots=1e8, quantizer=quantizer)
    rounded = rj.simulate(sky, instrument, grid, key=jax.random.key(0))
    raw = rounded.replace(covariance=quantizer.distort(rounded.covariance))
    right, wrong = (
        rj.absolute_power(rj.solve(each, grid).image, instrument, grid) for each in (rounded, raw)
    )
    np.testing.assert_allclose(right, sky, atol=0.02)
    assert wrong.sum() < 0.7 * sky.sum()


@pytest.mark.parametrize("bits", [1, 2])
def test_a_weak_source_keeps_the_square_of_the_efficiency(small, bits):
    quantizer, instrument = rj.Quantizer(bits, corrected=True), small[1].instrument
    noise, cross = np.tile(np.eye(9), (3, 1, 1)), np.tile(1 - np.eye(9), (3, 1, 1))
    observation = rj.Observation(instrument.replace(quantizer=quantizer), noise)
    metric = jax.jit(lambda term: term.expand(noise).metric(cross))
    expected = 2000 * quantizer.efficiency**2 * cross
    np.testing.assert_allclose(metric(data_term(observation)), expected, atol=1e-9)
    np.testing.assert_allclose(metric(gaussian_term(observation)), expected, atol=1e-9)
    model, change = jax.jvp(lambda r: equivalent_covariance(r, quantizer), (noise,), (cross,))
    np.testing.assert_allclose(change / model[0, 0, 0], quantizer.efficiency * cross, atol=1e-12)


def test_one_bit_data_hold_no_information_on_any_antennas_scale(small):
    sky, observation, grid = small
    model = hermitian.pack(np.asarray(rj.model_covariance(sky, observation.instrument, grid)))
    scale = np.outer(*[np.arange(1.0, 10)] * 2)
    plain, scaled = (equivalent_covariance(r, rj.Quantizer(1)) for r in (model, model * scale))
    np.testing.assert_allclose(plain, scaled)


def test_rounding_never_adds_information_on_a_strong_source():
    def information(quantizer):
        change = np.ones((12, 12))
        model = 30 * change + np.eye(12)
        model, change = jax.jvp(lambda r: equivalent_covariance(r, quantizer), (model,), (change,))
        whitened = np.linalg.solve(model, change)
        return np.trace(whitened @ whitened)

    assert information(rj.Quantizer(1)) < information(rj.Quantizer(2)) < information(None)


def test_a_strong_sources_flux_scatters_no_more_than_its_error_bar():
    grid, sky, looks = rj.Grid(1, 0.1), np.array([[30.0]]), 300
    positions = np.zeros((looks, 12, 2))
    instrument = rj.Instrument(positions, 5000, 1.0, quantizer=rj.Quantizer(2))
    observation = rj.simulate(sky, instrument, grid, key=jax.random.key(0), operator="dense")
    change = np.ones((looks, 12, 12))

    @jax.jit
    def sums(term, change):
        expansion = term.expand(30 * change + np.eye(12))
        return expansion.slope.sum(axis=(1, 2)), expansion.metric(change).sum(axis=(1, 2))

    score, information = map(np.asarray, sums(data_term(observation), change))
    assert 0.6 < score.std() / np.sqrt(information.mean()) < 1.15


def test_an_image_that_is_not_relative_is_refused(small):
    sky, observation, grid = small
    with pytest.raises(rj.InputError, match="whole system power"):
        rj.absolute_power(sky, observation.instrument, grid)
