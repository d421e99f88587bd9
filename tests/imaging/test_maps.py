import numpy as np
import pytest

import radjax as rj


def test_dirty_map_has_unit_peak_response_and_no_pedestal(small):
    _, observation, grid = small
    sky = np.zeros(grid.shape)
    sky[1, 4] = 7.0
    exact = observation.replace(covariance=rj.model_covariance(sky, observation.instrument, grid))
    dirty = rj.dirty_map(exact, grid)
    assert dirty[1, 4] == pytest.approx(7.0)
    assert dirty.argmax() == sky.argmax()
    noise = float(observation.instrument.noise_power[0, 0])
    assert rj.dirty_map(exact, grid, as_printed=True)[1, 4] == pytest.approx(
        3 * (81 * 7 + 9 * noise)
    )


def test_fitted_beam_recovers_a_tilted_gaussian():
    grid, beam = rj.Grid((41, 50), 0.01), rj.Beam(0.09, 0.04, 30.0)
    fitted = rj.fit_beam(beam.at(*grid.directions), grid)
    assert (fitted.major, fitted.minor, fitted.angle) == pytest.approx((0.09, 0.04, 30.0))
    assert beam.at(0.045 * 0.5, 0.045 * np.sqrt(0.75)) == pytest.approx(0.5)
    assert beam.at(*grid.directions).sum() == pytest.approx(beam.area(grid), rel=1e-4)
