import numpy as np
import pytest

import radjax as rj


def test_comes_near_the_noise_and_stays_non_negative(weak):
    sky, observation, grid = weak
    result = rj.art(observation, grid)
    assert result.chi_squared == pytest.approx(result.data_count, rel=0.1)
    assert result.converged == (result.chi_squared <= result.data_count)
    assert result.image.min() >= 0
    assert np.sum((result.image - sky) ** 2) < 0.15 * np.sum(sky**2)
    assert result.maps().model == pytest.approx(result.image)


def test_solves_exact_data_through_gains_a_beam_and_square_pixels(small):
    sky, like, points = small
    gains = np.random.default_rng(0).normal(size=(9, 2)) @ [1, 1j]
    instrument = like.instrument.replace(snapshots=1e9, gains=gains, beam=rj.GaussianBeam(2e-3))
    grid = rj.Grid(points.shape, points.pixel_size, "square")
    observation = rj.Observation(instrument, rj.model_covariance(sky, instrument, grid))
    result = rj.art(observation, grid, relaxation=1, max_steps=500)
    np.testing.assert_allclose(result.image, sky, atol=0.03)


def test_deconvolves_with_the_kernel_the_right_way_round(blurred):
    sky, data, blur = blurred
    result = rj.art(data)
    assert np.sum((blur(result.image) - data.image) ** 2) / 0.05**2 <= sky.size


def test_says_when_it_stops_short(scene):
    result = rj.art(*scene[1:], max_steps=1)
    assert not result.converged
    assert "stopped after 1" in result.notes[0]
    with pytest.raises(rj.InputError, match="relaxation must be at most 2"):
        rj.art(*scene[1:], relaxation=3)
