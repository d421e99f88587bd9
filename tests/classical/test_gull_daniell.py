import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import radjax as rj


def chi_squared(image, observation, grid):
    """χ² and its gradient, written out with the steering vectors."""
    instrument, s = observation.instrument, np.asarray(observation.covariance)
    a = np.exp(2j * np.pi * np.asarray(instrument.positions) @ grid.directions.reshape(2, -1))
    noise = np.asarray(instrument.noise_power)[..., None] * np.eye(instrument.antennas)
    residual = (a * image.ravel()) @ a.conj().mT + noise - s
    power = s.diagonal(axis1=1, axis2=2).real
    weights = np.asarray(instrument.snapshots)[:, None, None] / power[..., None] / power[:, None]
    slope = 2 * np.sum(a.conj() * ((weights * residual) @ a), axis=(0, 1)).real
    return np.sum(weights * abs(residual) ** 2), slope.reshape(grid.shape)


def error(image, sky):
    return np.sum((image - sky) ** 2) / np.sum(sky**2)


@given(st.sampled_from(["spiral", "shapes", "lobes"]), st.floats(3, 5), st.integers(0, 99))
def test_h2_fits_and_meets_the_exponential_condition(scene, name, exponent, seed):
    _, like, grid = scene
    instrument = like.instrument.replace(snapshots=10**exponent)
    sky = rj.phantom(name, 20) + 0.05
    observation = rj.simulate(sky, instrument, grid, key=jax.random.key(seed))
    result = rj.maximum_entropy(observation, grid)
    f, (value, slope) = result.image, chi_squared(result.image, observation, grid)
    assert (result.status, result.data_count, result.notes) == ("fitted", 2 * 27**2, ())
    assert value == pytest.approx(result.data_count, rel=1e-3)
    assert value == pytest.approx(result.chi_squared, rel=1e-5)
    level = np.sum(f * np.log(f)) / f.sum()
    np.testing.assert_allclose(f, np.exp(level - result.multiplier * slope), rtol=0.03, atol=1e-4)
    assert result.entropy == pytest.approx(np.log(f.sum()) - level)


def test_h1_fits_and_meets_its_own_condition(scene):
    _, observation, grid = scene
    result = rj.maximum_entropy(observation, grid, entropy="H1")
    value, slope = chi_squared(result.image, observation, grid)
    assert value == pytest.approx(result.data_count, rel=1e-3)
    np.testing.assert_allclose(result.image * result.multiplier * slope, 1, atol=0.05)


@pytest.mark.parametrize("entropy", ["H2", "H1"])
@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_the_map_does_not_depend_on_the_units(scene, entropy, unit):
    _, observation, grid = scene
    instrument = observation.instrument
    scaled = rj.Observation(
        instrument.replace(noise_power=unit * instrument.noise_power), unit * observation.covariance
    )
    plain, other = (rj.maximum_entropy(o, grid, entropy=entropy) for o in (observation, scaled))
    np.testing.assert_allclose(other.image / unit, plain.image, atol=1e-5 * plain.image.max())


def test_says_when_the_flat_map_already_fits(scene):
    _, like, grid = scene
    covariance = rj.model_covariance(np.full(grid.shape, 2.0), like.instrument, grid)
    result = rj.maximum_entropy(like.replace(covariance=covariance), grid)
    assert (result.status, result.converged, result.multiplier) == ("flat", True, 0)
    assert "flat map already fits" in result.notes[0]
    np.testing.assert_allclose(result.image, 2, rtol=1e-5)


def test_says_when_the_target_is_out_of_reach_and_still_gives_a_map(scene):
    sky, observation, grid = scene
    boastful = observation.replace(instrument=observation.instrument.replace(snapshots=50_000))
    result = rj.maximum_entropy(boastful, grid)
    assert (result.status, result.converged) == ("out of reach", False)
    assert result.chi_squared > 5 * result.data_count
    assert "out of reach" in result.notes[0]
    assert error(result.image, sky) < 0.2
    assert rj.maximum_entropy(boastful, grid, chi_squared=10 * result.data_count).converged


def test_says_when_it_runs_out_of_steps(scene):
    result = rj.maximum_entropy(*scene[1:], max_steps=2)
    assert (result.status, result.steps, result.converged) == ("unfinished", 2, False)


def test_unknown_noise_leaves_autocorrelations_as_a_ceiling_and_masks_hold(scene):
    _, like, whole = scene
    window = np.hypot(*whole.directions) < 5e-4
    grid, sky = rj.Grid(whole.shape, whole.pixel_size, mask=window), np.zeros(whole.shape)
    sky[5, 12] = 5.0
    observation = rj.simulate(sky, like.instrument, whole, key=jax.random.key(1))
    unknown = observation.replace(instrument=like.instrument.replace(noise_power=None))
    result = rj.maximum_entropy(unknown, grid)
    assert (result.status, result.data_count) == ("fitted", 2 * 27 * 26)
    assert result.image.argmax() == sky.argmax()
    assert not result.image[~window].any()
    assert "pedestal" in result.notes[0]
    low = np.asarray(observation.covariance) - 404.0 * np.eye(27)  # leaves a power of about 1
    weights = np.full(low.shape, 5000 / 405**2)
    capped = rj.maximum_entropy(unknown.replace(covariance=low, weights=weights), grid)
    assert capped.image.sum() < 0.9 * result.image.sum()


def test_deconvolves_with_the_kernel_the_right_way_round(blurred):
    sky, data, blur = blurred
    result = rj.maximum_entropy(data)
    assert np.sum((blur(result.image) - data.image) ** 2) / 0.05**2 == pytest.approx(sky.size, 1e-3)
    assert error(result.image, sky) < 0.1 * error(data.image, sky)
    with pytest.raises(rj.InputError, match="need an observation"):
        result.maps()


def test_a_forward_model_may_be_nonlinear_and_complex():
    rng, sky = np.random.default_rng(0), rj.phantom("spiral", 8)

    def saturated(image):
        return jnp.fft.fft2(jnp.log1p(image), norm="ortho")[:5]

    values = np.asarray(saturated(sky)) + 0.01 * rng.normal(size=(5, 8, 2)) @ [1, 1j]
    result = rj.maximum_entropy(rj.ForwardModel(saturated, values, 0.01), rj.Grid(8, 1e-3))
    assert result.data_count == 80
    assert np.sum(abs(saturated(result.image) - values) ** 2) / 0.01**2 == pytest.approx(80, 1e-3)
    assert error(result.image, sky) < 0.01


ONES = np.ones((4, 4))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda o, g: rj.maximum_entropy(o, g, entropy="H3"), "entropy must be one of"),
        (lambda o, g: rj.maximum_entropy(o), "need a grid"),
        (lambda o, g: rj.maximum_entropy(ONES, g), "expected a radjax Observation"),
        (lambda o, g: rj.maximum_entropy(o, g, chi_squared=-1), "chi_squared must be positive"),
        (lambda o, g: rj.maximum_entropy(o, g, starts=0), "starts must be a whole number"),
        (lambda o, g: rj.maximum_entropy(o, g, starts=ONES), "a start has shape"),
        (lambda o, g: rj.BlurredImage(ONES * np.nan, ONES, 1), "image holds NaN"),
        (lambda o, g: rj.BlurredImage(ONES, 0 * ONES, 1), "psf is zero"),
        (lambda o, g: rj.BlurredImage(ONES, ONES, 0), "errors must be positive"),
        (lambda o, g: rj.maximum_entropy(rj.BlurredImage(ONES, ONES, 1), g), "image has shape"),
        (lambda o, g: rj.maximum_entropy(rj.ForwardModel(jnp.sum, ONES, 1), g), "model returns"),
        (lambda o, g: rj.ForwardModel(ONES, ONES, 1), "a function of the image"),
    ],
)
def test_bad_input_is_named(scene, call, message):
    with pytest.raises(rj.InputError, match=message):
        call(*scene[1:])
