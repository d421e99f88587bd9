"""Every maximizer of (14) reaches the same optimum, and the monotone ones never fall.

Each case compiles once. `python -m experiments.agreement` runs every solver with every penalty.
"""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st

import radjax as rj
from experiments.common import from_scene, yardstick

MONOTONE = {
    "EM": rj.EM(),
    "SAGE": rj.SAGE(),
    "multiplicative": rj.Multiplicative(),
    "SQUAREM": rj.SQUAREM(rj.EM()),
    "Anderson": rj.Anderson(rj.Multiplicative()),
    "L-BFGS": rj.Gradient(optax.lbfgs(), "linear"),
}
ALL = MONOTONE | {"Adam": rj.Gradient(optax.adam(0.05), "log")}


def fit(observation, grid, solver, penalty=rj.Good(), weight=20.0, **options):  # noqa: B008
    return rj.reconstruct(observation, grid, penalty, weight, solver=solver, **options)


def assert_rising(objective):
    assert np.all(np.diff(objective) >= -1e-11 * abs(objective[:-1]))


@pytest.mark.parametrize("name", ALL)
def test_defaults_reach_the_optimum(small, name):
    best = fit(*small[1:], rj.FisherScoring(), tolerance=1e-4).history.objective[-1]
    result = fit(*small[1:], ALL[name])
    assert result.converged
    assert result.history.objective[-1] == pytest.approx(best, abs=0.1)


@pytest.mark.parametrize("name", MONOTONE)
@given(seed=st.integers(0, 10_000), log_weight=st.floats(-2, 5), log_snr=st.floats(-2, 3))
def test_monotone_on_random_arrays_skies_and_weights(small, name, seed, log_weight, log_snr):
    rng, grid = np.random.default_rng(seed), small[2]
    sky = rng.gamma(0.3, size=grid.shape)
    positions = rng.uniform(-2e3, 2e3, (3, 9, 2))
    instrument = rj.Instrument(positions, rng.integers(2, 3000, 3), sky.sum() / 10**log_snr)
    observation = rj.simulate(sky, instrument, grid, key=jax.random.key(seed))
    result = fit(observation, grid, MONOTONE[name], weight=10**log_weight, max_steps=40)
    assert_rising(result.history.objective)
    assert result.converged or result.history.objective[-1] > result.history.objective[0]


@pytest.mark.parametrize("name", ["SAGE", "L-BFGS", "Adam", "Anderson"])
def test_the_units_of_the_data_do_not_matter(small, name):
    _, observation, grid = small
    instrument = observation.instrument.replace(
        noise_power=1e-20 * observation.instrument.noise_power
    )
    scaled = rj.Observation(instrument, 1e-20 * observation.covariance)
    expected = fit(observation, grid, ALL[name], max_steps=5).image
    result = fit(scaled, grid, ALL[name], weight=20e20, max_steps=5).image
    np.testing.assert_allclose(1e20 * result, expected, rtol=1e-6)


def test_sage_gains_more_than_em_at_every_step(small):
    em, sage = (fit(*small[1:], ALL[name], max_steps=10).history for name in ("EM", "SAGE"))
    assert np.all(sage.objective > em.objective)
    assert np.diff(sage.operator_uses).min() == 14


def test_unknown_noise_known_gains_a_dead_antenna_and_a_mask(small):
    sky, observation, grid = small
    rng = np.random.default_rng(0)
    grid = rj.Grid(grid.shape, grid.pixel_size, mask=np.arange(36).reshape(6, 6) > 7)
    instrument = observation.instrument.replace(
        gains=np.exp(rng.normal(0, 0.3, (9, 2)) @ [1, 1j]), noise_power=rng.uniform(5, 20, 9)
    )
    alive = np.arange(9) > 0
    data = rj.simulate(sky, instrument, grid, key=jax.random.key(1)).covariance
    observation = rj.Observation(
        instrument.replace(noise_power=None), data * np.outer(alive, alive)
    )
    ends = []
    for name in ("EM", "SAGE", "multiplicative"):
        result = fit(observation, grid, ALL[name], None, None, max_steps=3000, tolerance=0)
        assert_rising(result.history.objective)
        np.testing.assert_array_equal(result.image > 0, grid.mask)
        ends.append(result.history.objective[-1])
    assert np.ptp(ends) < 0.1


def test_a_penalty_of_the_users_own_reaches_the_built_in_optimum(small):
    def good(sky):
        return sum(jnp.sum(jnp.diff(sky, axis=a) * jnp.diff(jnp.log(sky), axis=a)) for a in (0, 1))

    own, built_in = (fit(*small[1:], rj.EM(), penalty).history for penalty in (good, rj.Good()))
    assert_rising(own.objective)
    assert own.objective[-1] == pytest.approx(built_in.objective[-1], abs=0.05)


def test_a_reckless_step_size_is_cut_back_without_recompiling(small, caplog):
    expected = fit(*small[1:], ALL["Adam"]).history.objective[-1]
    with jax.log_compiles():
        result = fit(*small[1:], rj.Gradient(optax.adam(0.05), "log", step_size=1e5))
    assert "Compiling" not in caplog.text
    assert result.history.objective[-1] == pytest.approx(expected, abs=0.1)
    assert rj.Gradient(optax.adam(0.05)).recipe != rj.Gradient(optax.adam(0.06)).recipe


def test_multiplicative_passes_1000_em_steps_within_15(shared_data):
    observation, grid = from_scene(yardstick("scenes").paper_scene(64))
    options = {"tolerance": 0, "start": np.ones(grid.shape)}
    em, multiplicative = (
        fit(observation, grid, solver, None, None, max_steps=steps, **options).history.objective[-1]
        for solver, steps in ((rj.EM(), 1000), (rj.Multiplicative(), 15))
    )
    assert multiplicative > em
