import jax
import numpy as np
import pytest
from scipy import special

import radjax as rj


def test_a_gaussian_beam_halves_at_half_its_width():
    np.testing.assert_allclose(
        rj.GaussianBeam(0.1)(np.array([0, 0.03]), np.array([0, 0.04])), [1, 0.5]
    )


def test_an_airy_beam_is_the_bessel_function():
    l = np.linspace(1e-9, 1, 2000)
    x = np.pi * 60 * l
    np.testing.assert_allclose(rj.AiryBeam(60)(l, 0), (2 * special.j1(x) / x) ** 2, atol=1e-8)
    assert rj.AiryBeam(60)(0.0, 0.0) == pytest.approx(1)


@pytest.mark.parametrize(("kind", "size"), [(rj.GaussianBeam, 8e-4), (rj.AiryBeam, 1200.0)])
def test_a_beam_dims_the_sky_and_another_size_compiles_nothing(small, kind, size):
    sky, observation, grid = small
    traces = []

    @jax.jit
    def model(instrument):
        traces.append(instrument)
        return rj.model_covariance(sky, instrument, grid)

    for beam in (kind(size), kind(2 * size)):
        dimmed = rj.model_covariance(sky * beam(*grid.directions), observation.instrument, grid)
        np.testing.assert_allclose(model(observation.instrument.replace(beam=beam)), dimmed, 1e-8)
    assert len(traces) == 1


def test_bad_sizes_are_named():
    with pytest.raises(rj.InputError, match="width must be positive"):
        rj.GaussianBeam(0)
    with pytest.raises(rj.InputError, match="diameter must be one number"):
        rj.AiryBeam([1, 2])
