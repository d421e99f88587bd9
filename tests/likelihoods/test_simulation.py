import jax
import numpy as np
import pytest

import radjax as rj

GRID, SKY = rj.Grid(2, 0.1), np.array([[0.5, 0], [0.2, 0.3]])
POSITIONS = np.random.default_rng(1).normal(size=(4, 2))
DRAWS = 2000


def repeated(snapshots, noise_power=1.0, **options):
    """Many identical looks are many independent draws. Also the model of one."""
    instrument = rj.Instrument(np.tile(POSITIONS, (DRAWS, 1, 1)), snapshots, noise_power, **options)
    model = np.asarray(rj.model_covariance(SKY, instrument, GRID, operator="dense"))[0]
    observation = rj.simulate(SKY, instrument, GRID, key=jax.random.key(0), operator="dense")
    return np.asarray(observation.covariance), model


@pytest.mark.parametrize("snapshots", [2, 4, 10.5, 1e12])
def test_draws_have_the_wishart_mean_and_covariance(snapshots):
    draws, model = repeated(snapshots)
    errors = (draws - model).reshape(DRAWS, -1) * np.sqrt(snapshots)
    assert abs(errors.mean(axis=0)).max() < 4 * 2 / np.sqrt(DRAWS)
    np.testing.assert_allclose(errors.T @ errors.conj() / DRAWS, np.kron(model, model.T), atol=0.6)
    assert np.linalg.matrix_rank(draws[0], tol=1e-9) == min(snapshots, 4)


@pytest.mark.parametrize("bits", [1, 2])
def test_rounded_draws_are_unbiased_and_as_noisy_as_the_efficiency_says(bits):
    quantizer = rj.Quantizer(bits)
    draws, model = repeated(1e9, quantizer=quantizer)
    expected = model if quantizer.total_power else model / 2
    assert abs(draws.mean(axis=0) - expected).max() < 1e-5
    for snapshots in (200, 1e9):
        draws, model = repeated(snapshots, 1e3, quantizer=quantizer)
        scatter = (draws[:, 0, 1:] / draws[:, :1, 0]).std(axis=0) * np.sqrt(snapshots)
        np.testing.assert_allclose(scatter, 1 / quantizer.efficiency, rtol=0.05)


def test_simulate_runs_under_jit_and_vmap(small):
    sky, observation, grid = small
    keys = jax.vmap(jax.random.key)(np.arange(2))
    draw = jax.jit(jax.vmap(lambda key: rj.simulate(sky, observation.instrument, grid, key=key)))
    first, second = np.asarray(draw(keys).covariance)
    np.testing.assert_allclose(first, observation.covariance)
    assert not np.allclose(first, second)


def test_what_cannot_be_simulated_is_named():
    for arguments, message in [
        ((2.5, 1.0), "whole number"),
        ((10,), "needs the instrument's noise"),
    ]:
        with pytest.raises(rj.InputError, match=message):
            rj.simulate(SKY, rj.Instrument(POSITIONS, *arguments), GRID, key=jax.random.key(0))
