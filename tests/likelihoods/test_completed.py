import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize

import radjax as rj
from radjax import hermitian
from radjax.likelihoods.completed import Completed
from radjax.likelihoods.gaussian import Gaussian
from radjax.likelihoods.terms import data_term, gaussian_term

FLAGGED = np.triu(np.random.default_rng(0).random((3, 9, 9)) < 0.3, 1)
MASK, CROSS = ~(FLAGGED | FLAGGED.mT), np.broadcast_to(~np.eye(9, dtype=bool), (3, 9, 9))


@jax.jit
def expand(term, model, change):
    expansion = term.expand(model)
    return expansion.value, expansion.slope, expansion.metric(change)


def packed_model(sky, observation, grid):
    return hermitian.pack(np.asarray(rj.model_covariance(sky, observation.instrument, grid)))


def test_it_is_equation_4_where_only_whole_antennas_are_missing(small):
    sky, observation, grid = small
    model = packed_model(1.3 * sky, observation, grid)
    traced = jax.jit(lambda mask: data_term(observation.replace(mask=mask)))
    present = np.arange(9) != np.array([[2], [9], [0]])
    for mask in (np.ones((3, 9, 9), bool), present[:, :, None] & present[:, None, :]):
        term, wishart = traced(mask), data_term(observation.replace(mask=mask))
        assert isinstance(term.inner, Completed)
        for ours, exact in zip(*(expand(t, model, model) for t in (term, wishart)), strict=True):
            np.testing.assert_allclose(ours, exact, rtol=1e-10, atol=1e-10)


def test_the_value_is_the_maximum_over_the_missing_entries(small):
    sky, observation, grid = small
    model = packed_model(1.3 * sky, observation, grid)
    whole, expected = hermitian.pack(np.asarray(observation.covariance)), 0
    for data, mask, each in zip(whole, MASK, hermitian.unpack(model), strict=True):

        def most(inverse, freedom, data=data, mask=mask):
            def cost(x):
                matrix = hermitian.unpack(np.where(mask, data, data + x.reshape(9, 9)))
                values = np.linalg.eigvalsh(matrix).clip(1e-30)
                slope = hermitian.pack(inverse - freedom * np.linalg.inv(matrix)) * ~mask
                value = np.trace(inverse @ matrix).real - freedom * np.log(values).sum()
                return value, slope.ravel()

            return -optimize.minimize(cost, np.zeros(81), jac=True, tol=1e-11).fun

        freedom = 1 - mask.sum() / 9 / 2000
        best = most(np.linalg.inv(each), freedom) - freedom * most(0 * each, 1)
        expected += 2000 * (best - np.linalg.slogdet(each)[1])
    value = expand(data_term(observation.replace(mask=MASK)), model, model)[0]
    assert value == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("mask", [MASK, CROSS, MASK & CROSS])
def test_the_metric_is_the_inverse_covariance_of_the_measured_entries(small, mask):
    sky, observation, grid = small
    model, change = packed_model(30 * sky, observation, grid), np.random.default_rng(1).random(81)
    metric = expand(
        data_term(observation.replace(mask=mask)), model, change.reshape(9, 9) + 0 * model
    )[2]
    basis = np.eye(81).reshape(81, 9, 9)
    for look, kept in enumerate(mask.reshape(3, 81)):
        covariance = hermitian.sandwich(hermitian.parts(model[look]), basis).reshape(81, 81) / 2000
        expected = np.zeros(81)
        expected[kept] = np.linalg.solve(covariance[kept][:, kept], change[kept])
        np.testing.assert_allclose(
            np.ravel(metric[look]), expected, atol=1e-3 * abs(expected).max()
        )


def test_derivatives_agree_with_differences_and_the_slope(small):
    sky, observation, grid = small
    term, model = data_term(observation.replace(mask=MASK)), packed_model(sky, observation, grid)
    change = packed_model(sky[::-1], observation, grid)
    gradient = jax.grad(lambda model: term.expand(model).value)
    slope, bend = jax.jit(lambda model: jax.jvp(gradient, (model,), (change,)))(model)
    below, at, above = (expand(term, model + step * change, change) for step in (-1e-4, 0, 1e-4))
    np.testing.assert_allclose(slope, at[1], atol=1e-3 * abs(slope).max())
    assert (above[0] - below[0]) / 2e-4 == pytest.approx(float(np.sum(at[1] * change)), rel=1e-3)
    np.testing.assert_allclose(bend, (above[1] - below[1]) / 2e-4, atol=1e-3 * abs(bend).max())


@jax.jit
def scores(instrument, model, mask, changes):
    """Along each change: the scores of many draws, their information, and draws of the metric."""

    def one(key):
        data = rj.likelihoods.simulation.draw_wishart(
            hermitian.unpack(model), instrument.snapshots, key
        )
        expansion = data_term(rj.Observation(instrument, data, mask=mask)).expand(model)
        each = expansion.slope, jax.vmap(expansion.metric)(changes), expansion.draw(key)
        return [jnp.sum(changes * x, axis=(1, 2, 3)) for x in each]

    return jax.vmap(one)(jax.random.split(jax.random.key(0), 300))


@pytest.mark.parametrize(
    ("mask", "snapshots", "bias"),
    [
        (MASK, 2000, 0.25),
        (MASK, 25, 0.3),
        (MASK, 4, 0.7),
        (CROSS, 2000, 0.25),
        (CROSS, 25, 0.7),
        (CROSS, 4, 1.5),
    ],
)
def test_a_strong_sources_score_has_the_stated_information(small, mask, snapshots, bias):
    sky, observation, grid = small
    model = packed_model(10 * sky, observation, grid)
    changes = [packed_model(s, observation, grid) for s in (sky, np.eye(6), 0 * sky)]
    instrument = observation.instrument.replace(snapshots=snapshots)
    score, information, draws = scores(instrument, model, mask, np.array(changes[:2]) - changes[2])
    deviation = np.sqrt(np.mean(information, axis=0))
    assert np.all(abs(np.mean(score, axis=0)) < bias * deviation)
    # With few snapshots the data's scatter tells of missing powers, which the metric omits.
    most = 1.8 if mask is CROSS and snapshots < 100 else 1.15
    ratio = np.std(score, axis=0) / deviation
    assert np.all((ratio > 0.85) & (ratio < most))
    np.testing.assert_allclose(np.std(draws, axis=0), deviation, rtol=0.15)


def test_garbage_in_flagged_entries_and_a_poor_start_change_nothing(small):
    sky, observation, grid = small
    garbage = np.where(MASK, observation.covariance, np.resize([np.nan, 1e30j, -np.inf], 9))
    flagged = rj.Observation(observation.instrument, garbage, mask=MASK)
    fit = rj.solve(observation.replace(mask=MASK), grid, rj.Good(), 1.0, start=np.ones((6, 6)))
    for level, slack in ((1, 0), (1e-6, 0.02), (1e5, 0.02)):
        other = rj.solve(flagged, grid, rj.Good(), 1.0, start=np.full((6, 6), level))
        assert other.converged
        np.testing.assert_allclose(other.image, fit.image, rtol=0, atol=slack)
    assert np.sum((fit.image - sky) ** 2) < 0.05 * np.sum(sky**2)


def test_the_gaussian_term_takes_over_where_there_is_no_completion(small):
    sky, observation, grid = small
    model, data = packed_model(sky, observation, grid), np.array(observation.covariance)
    # Each pair of these three antennas is possible, but not all three at once.
    data[1, :3, :3] = data[1].diagonal().min() * (1.9 * np.eye(3) - 0.9)
    mask = MASK.copy()
    mask[1, :3, :3] = True
    data[1] = np.where(np.eye(9), data[1], data[1] * (abs(data[1]) < data[1].diagonal().real.min()))
    broken = rj.Observation(observation.instrument, data, mask=mask)
    slope = expand(data_term(broken), model, model)[1]
    np.testing.assert_allclose(slope[1], expand(gaussian_term(broken), model, model)[1][1])
    sound = expand(data_term(observation.replace(mask=mask)), model, model)[1]
    np.testing.assert_allclose(slope[::2], sound[::2])


def test_the_gaussian_term_serves_where_nothing_tells_the_powers(small):
    unknown = small[1].replace(instrument=small[1].instrument.replace(noise_power=None))
    assert isinstance(data_term(unknown.replace(mask=CROSS)), Gaussian)
    assert isinstance(data_term(unknown.replace(mask=MASK)), Completed)
