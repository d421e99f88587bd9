import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import radjax as rj
from experiments.common import from_scene, yardstick

UNCONSTRAINED = np.random.default_rng(0).gamma(1.0, size=(5, 8))


def own_penalty(sky):
    return jnp.sum(jnp.diff(jnp.sqrt(sky), 2, axis=1) ** 2) + jnp.sum(jnp.diff(sky, axis=0) ** 2)


def test_em_step_is_equation_10(small):
    sky, observation, grid = small
    score = jax.jit(jax.grad(rj.log_likelihood))(sky, observation, grid)
    expected = sky + sky**2 * score / observation.instrument.snapshots.sum()
    np.testing.assert_allclose(rj.em_step(sky, observation, grid), expected, rtol=1e-10)


def test_em_step_agrees_with_the_dense_yardstick_on_an_odd_oblong_grid(shared_data):
    rng = np.random.default_rng(1)
    scene = yardstick("scenes").observe(rng.gamma(1, size=(13, 22)), rng.normal(0, 3e3, (2, 7, 2)))
    sky = rng.gamma(2, size=(13, 22))
    expected = yardstick("dense").Dense(scene).em_step(sky)
    np.testing.assert_allclose(rj.em_step(sky, *from_scene(scene)), expected, rtol=1e-9)


@pytest.mark.parametrize(
    "penalty",
    [
        rj.Entropy(),
        rj.Good(),
        rj.Silverman(),
        rj.L1(),
        rj.Silverman(1.2) + 0.5 * (rj.GeneralizedGaussian(1.5) + rj.Entropy()) + rj.L1(),
        rj.Custom(own_penalty),
    ],
    ids=lambda penalty: type(penalty).__name__,
)
def test_m_step_solves_equation_17(penalty):
    slope = jax.jit(jax.grad(penalty))
    for ratio in (0.002, 0.3, 10.0):
        sky = np.asarray(rj.m_step(UNCONSTRAINED, penalty, 2500 * ratio, 2500))
        residual = -1 + UNCONSTRAINED / sky - ratio * sky * slope(sky)
        assert abs(residual).max() < 1e-6 * (1 + ratio)


def test_entropy_takes_the_best_of_three_roots():
    unconstrained = np.geomspace(1e-5, 0.05, 40).reshape(5, 8)
    trials = np.geomspace(1e-6, 1, 50_000)[:, None, None]
    for ratio in (7.0, 12.0, 20.0):
        costs = np.log(trials) + unconstrained / trials + ratio * trials * np.log(trials)
        minima = (costs[1:-1] < costs[:-2]) & (costs[1:-1] < costs[2:])
        assert minima.sum(axis=0).max() == 2
        best = trials.ravel()[costs.argmin(axis=0)]
        np.testing.assert_allclose(rj.m_step(unconstrained, rj.Entropy(), ratio), best, rtol=1e-3)


def test_empty_and_masked_pixels_stay_empty_and_leave_the_rest_alone():
    mask = np.ones((5, 8), bool)
    mask[:, 3] = False
    emptied = rj.m_step(UNCONSTRAINED * mask, rj.Good(), 0.3)
    np.testing.assert_allclose(rj.m_step(UNCONSTRAINED, rj.Good(), 0.3, mask=mask), emptied)
    changed = UNCONSTRAINED * mask * np.where(np.arange(8) > 3, 5, 1)
    np.testing.assert_allclose(rj.m_step(changed, rj.Good(), 0.3)[:, :4], emptied[:, :4], rtol=1e-7)
    np.testing.assert_array_equal(emptied > 0, mask)


def test_m_step_has_first_and_second_derivatives_under_jit_and_vmap():
    def pixel(t):
        return rj.m_step(UNCONSTRAINED * t ** np.arange(8), rj.Silverman(), 0.3 * t)[1, 2]

    slope = jax.grad(pixel)
    low, middle, high = (float(pixel(t)) for t in (0.99, 1.0, 1.01))
    first, second = jax.jit(jax.vmap(lambda t: jax.jvp(slope, (t,), (1.0,))))(np.ones(1))
    assert float(first[0]) == pytest.approx((high - low) / 0.02, rel=1e-3)
    assert float(second[0]) == pytest.approx((high - 2 * middle + low) / 1e-4, rel=1e-2)


def test_em_step_takes_traced_observations_and_is_differentiable_in_the_instrument(small):
    sky, observation, grid = small

    def flux(factor):
        known = observation.instrument
        instrument = rj.Instrument(*(factor * x for x in (known.positions, known.snapshots, 12.0)))
        return rj.em_step(sky, rj.Observation(instrument, observation.covariance), grid).sum()

    values, slopes = jax.jit(jax.vmap(jax.value_and_grad(flux)))(1 + 1e-5 * np.arange(-1, 2))
    np.testing.assert_allclose(slopes[1], np.diff(values).mean() / 1e-5, rtol=1e-4)


@given(seed=st.integers(0, 1000), weight=st.sampled_from([0.1, 30, 1e4, 1e6]))
def test_penalized_em_step_never_lowers_the_objective(small, seed, weight):
    _, observation, grid = small
    sky = np.exp(np.random.default_rng(seed).normal(0, 3, grid.shape))
    after = rj.em_step(sky, observation, grid, rj.Good(), weight)
    values = [rj.objective(x, observation, grid, rj.Good(), weight) for x in (sky, after)]
    assert values[1] > values[0]


@pytest.mark.parametrize("solver", [rj.EM(), rj.SAGE(), rj.Anderson(rj.Multiplicative())])
def test_fixed_point_solvers_refuse_what_they_do_not_derive_from(small, solver):
    _, observation, grid = small
    with pytest.raises(rj.InputError, match="whole covariance matrices"):
        rj.solve(observation.replace(weights=1.0), grid, solver=solver)
    likelihood = rj.Likelihood.of(observation, rj.make_operator(observation.instrument, grid))
    calibrating = likelihood.including(rj.UnknownGains.of(observation, "constant"))
    with pytest.raises(rj.InputError, match="not UnknownGains"):
        solver.check(rj.Problem.of(calibrating, None, None))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rj.m_step(-UNCONSTRAINED, rj.Good(), 1.0), "must not be negative"),
        (lambda: rj.m_step(np.ones(3), rj.Good(), 1.0), "two axes"),
        (lambda: rj.m_step(UNCONSTRAINED, rj.Good(), -1.0), "weight must not be negative"),
        (lambda: rj.SAGE(1), "stride"),
        (lambda: rj.SQUAREM(rj.FisherScoring()), "accelerates"),
        (lambda: rj.SmoothedEM(rj.MedianFilter), "a smoother is"),
        (lambda: rj.LinearFilter(-1), "strength"),
        (lambda: rj.Gradient("adam"), "optax optimizer"),
        (lambda: rj.Gradient(space="ln"), "space must be one of"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(rj.InputError, match=message):
        make()
