import jax
import numpy as np
import pytest

import radjax as rj

SIZE = 24
RNG = np.random.default_rng(0)
SKY = np.zeros((SIZE, SIZE))
SKY[5, 16], SKY[17, 8] = 3.0, 1.0
NARROW = rj.Grid(SIZE, 1e-3 / SIZE)
FLAT = rj.Instrument(rj.y_array(cycles=9), 1e4, 4.0)


def exact(instrument, grid, sky=SKY):
    return rj.Observation(instrument, rj.model_covariance(sky, instrument, grid))


def noisy(sky=SKY):
    return rj.simulate(sky, FLAT, NARROW, key=jax.random.key(0))


CASES = {
    "narrow": (FLAT, NARROW),
    "gains and a primary beam": (
        FLAT.replace(gains=RNG.normal(size=(27, 2)) @ [1, 1j], beam=rj.GaussianBeam(8e-4)),
        NARROW,
    ),
    "all sky, far from coplanar": (
        rj.Instrument(RNG.uniform(-2.5, 2.5, (30, 3)), 1e4, 1.0),
        rj.Grid(SIZE, 2 / SIZE),
    ),
    "steering matrices": (
        rj.Instrument.from_steering(RNG.normal(size=(12, SIZE**2, 2)) @ [1, 1j], 1e4, 1.0),
        NARROW,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_recovers_points_from_exact_data(case):
    instrument, grid = CASES[case]
    result = rj.clean(exact(instrument, grid), grid)
    assert result.converged
    np.testing.assert_allclose(result.components, SKY, atol=2e-3)


def test_the_image_is_the_restored_map_in_power_per_pixel():
    result = rj.clean(noisy(), NARROW)
    assert result.image.sum() == pytest.approx(SKY.sum(), rel=0.03)
    assert result.maps().restored[5, 16] == pytest.approx(3, rel=0.03)
    assert result.image.argmax() == SKY.argmax()
    assert result.data_count == 5 * 27 * 26
    assert 0.7 < result.chi_squared / result.data_count < 1.1


def test_pure_noise_gives_almost_no_components():
    result = rj.clean(noisy(0 * SKY), NARROW)
    assert result.converged
    assert np.count_nonzero(result.components) < 10


def test_neither_units_nor_the_scale_of_the_weights_matter():
    observation = noisy()
    weights = RNG.uniform(0.5, 1, observation.covariance.shape)
    plain = rj.clean(observation.replace(weights=weights), NARROW)
    scaled = rj.Observation(
        FLAT.replace(noise_power=None), 1e-20 * observation.covariance, weights=7 * weights
    )
    np.testing.assert_allclose(1e20 * rj.clean(scaled, NARROW).image, plain.image, atol=1e-9)


def test_flagged_entries_are_never_read_and_masked_pixels_stay_empty():
    keep = RNG.random((5, 27, 27)) > 0.2
    keep &= keep.mT
    garbage = np.where(keep, exact(FLAT, NARROW).covariance, np.nan)
    window = np.zeros(SKY.shape, bool)
    window[:12] = True
    grid = rj.Grid(SIZE, NARROW.pixel_size, mask=window)
    result = rj.clean(rj.Observation(FLAT, garbage, mask=keep), grid)
    assert not result.components[~window].any()
    assert result.components[5, 16] == pytest.approx(3, rel=0.1)


def test_robust_weights_narrow_the_beam_and_keep_the_flux():
    natural, robust = (rj.clean(noisy(), NARROW, robust=r) for r in (None, -1.0))
    assert robust.maps().beam.major < 0.9 * natural.maps().beam.major
    assert robust.maps().restored[5, 16] == pytest.approx(3, rel=0.03)


def test_says_when_it_runs_out_of_steps():
    result = rj.clean(noisy(), NARROW, max_steps=3)
    assert (result.steps, result.converged) == (3, False)
    assert result.components.sum() == pytest.approx(3 * (1 - 0.9**3), rel=0.05)
    assert "before it reached the noise" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gain": 0}, "gain must be positive"),
        ({"gain": 1.5}, "gain must be at most 1"),
        ({"threshold": np.nan}, "threshold holds NaN"),
        ({"max_steps": 2.5}, "max_steps must be a whole number"),
        ({"robust": 9}, "robust must be between"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(rj.InputError, match=message):
        rj.clean(noisy(), NARROW, **options)
