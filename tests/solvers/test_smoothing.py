import jax
import numpy as np
import pytest
from scipy import ndimage

import radjax as rj

IMAGE = np.random.default_rng(0).gamma(1.0, size=(6, 6))


def test_filters_match_scipy():
    kernel = 0.3 * np.array([[0.5**0.5, 1, 0.5**0.5], [1, 1 / 0.3, 1], [0.5**0.5, 1, 0.5**0.5]])
    kernel /= kernel.sum()
    np.testing.assert_allclose(rj.LinearFilter(0.3)(IMAGE), ndimage.convolve(IMAGE, kernel))
    logs = ndimage.convolve(np.log(IMAGE), kernel)
    np.testing.assert_allclose(rj.LogFilter(0.3)(IMAGE), np.exp(logs))
    np.testing.assert_array_equal(rj.MedianFilter()(IMAGE), ndimage.median_filter(IMAGE, 3))


def test_no_flux_leaks_through_a_mask():
    mask = IMAGE < 1.5
    smooth = np.asarray(rj.LinearFilter(0.3)(IMAGE * mask, mask))
    assert smooth[mask].sum() == pytest.approx(IMAGE[mask].sum())
    assert np.all(np.asarray(rj.LogFilter(0.3)(IMAGE * mask, mask))[mask] > 0)


@pytest.mark.parametrize("accelerate", [lambda solver: solver, rj.SQUAREM])
def test_convergence_means_a_fixed_point(small, accelerate):
    _, observation, grid = small
    smoother = rj.LinearFilter(0.01)
    solver = accelerate(rj.SmoothedEM(smoother))
    result = rj.solve(observation, grid, solver=solver, tolerance=1e-3)
    settled = jax.lax.fori_loop(
        0, 1000, lambda _, sky: smoother(rj.em_step(sky, observation, grid)), result.image
    )
    assert result.converged
    np.testing.assert_allclose(result.image, settled, rtol=2e-3)


def test_any_function_can_smooth(small):
    sky, observation, grid = small
    options = {"max_steps": 1, "tolerance": 0, "start": sky}
    result = rj.solve(observation, grid, solver=rj.SmoothedEM(lambda x: x.T), **options)
    np.testing.assert_allclose(result.image, rj.em_step(sky, observation, grid).T, rtol=1e-6)
    with pytest.raises(rj.InputError, match="turned shape"):
        rj.solve(observation, grid, solver=rj.SmoothedEM(lambda x: x[1:]), **options)
