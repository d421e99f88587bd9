import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import radjax as rj

WEIGHT = 20.0


@pytest.fixture(scope="module")
def matrices(blind):
    """F and H⁻¹ for Good's penalty, from its autodiff Hessian."""
    fisher = np.asarray(rj.fisher_information(*blind))
    stiffness = np.reshape(jax.jit(jax.hessian(rj.Good()))(blind[0]), fisher.shape)
    return fisher, np.linalg.inv(fisher + WEIGHT * stiffness)


@pytest.fixture(scope="module")
def estimator(blind):
    return rj.PenalizedEstimator(*blind, rj.Good(), WEIGHT, tolerance=1e-7)


def test_the_dense_covariances(estimator, matrices):
    fisher, inverse = matrices
    assert_allclose(estimator.laplace_covariance(), inverse, atol=1e-10)
    assert_allclose(estimator.covariance(), inverse @ fisher @ inverse, atol=1e-10)


def test_the_matrix_free_forms(estimator, matrices, region):
    fisher, inverse = matrices
    c, x = region.ravel(), inverse @ region.ravel()
    assert_allclose(estimator.laplace_variance(region), c @ x, 1e-8)
    assert_allclose(estimator.variance(region), x @ fisher @ x, 1e-6)
    assert_allclose(estimator.mean_gradient(region).ravel(), fisher @ x, atol=1e-6)
    assert_allclose(estimator.impulse_response((1, 4)).ravel(), inverse @ fisher[10], atol=1e-6)
    drawn = estimator.variance_map(jax.random.key(0), 800)
    assert_allclose(drawn.ravel(), np.diag(inverse @ fisher @ inverse), 0.2)


def test_a_heavier_penalty_blurs(scene):
    light, heavy = (rj.PenalizedEstimator(*scene, rj.Good(), weight) for weight in (10.0, 1000.0))
    assert heavy.resolution((3, 2)).minor > 1.3 * light.resolution((3, 2)).minor
    with pytest.raises(rj.InputError, match="not an"):
        light.resolution((3, 6))


def test_the_variance_can_be_differentiated(blind, region):
    def variance(scale):
        sky, instrument, grid = blind
        moved = instrument.replace(positions=instrument.positions * scale)
        estimator = rj.PenalizedEstimator(sky, moved, grid, rj.Good(), WEIGHT, tolerance=1e-7)
        return estimator.variance(region)

    both = jax.jit(jax.value_and_grad(variance))
    values, slopes = np.transpose([both(scale) for scale in (1.0, 1.001, 0.999)])
    assert_allclose(slopes[0], (values[1] - values[2]) / 0.002, 1e-3)


def test_iterated_bounds_rise_to_the_bound(scene, region):
    exact = float(rj.flux_bound(*scene, region))
    fast, slow = (
        np.array([rj.iterated_bound(*scene, region, n, method=method) for n in (1, 5, 200, 50_000)])
        for method in ("conjugate-gradients", "hero-fessler")
    )
    for values in (fast, slow):
        assert 0 < values[0] < values[1] < values[2] <= exact * (1 + 1e-9)
        assert_allclose(values[-1], exact, 1e-6)
    assert slow[2] < 0.99 * fast[2]


def test_the_uniform_bound_is_that_of_ridge_regression(blind, matrices, region):
    fisher, c = matrices[0], region.ravel()
    for ridge in (1e-2, 10.0):
        x = np.linalg.solve(fisher + ridge * np.eye(36), c)
        share = ridge * np.linalg.norm(x) / np.linalg.norm(c)
        assert_allclose(rj.uniform_bound(*blind, region, share), x @ fisher @ x, 1e-4)
    with pytest.raises(rj.InputError, match="larger bias_gradient"):
        rj.uniform_bound(*blind, region, 1e-3)
