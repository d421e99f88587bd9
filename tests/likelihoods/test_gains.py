import jax
import numpy as np
import pytest

import radjax as rj

VALUES = np.random.default_rng(0).normal(0, 0.3, (2, 3, 9))


def log_gains(observation, kind):
    component = rj.UnknownGains.of(observation, kind)
    return np.log(np.asarray(component.gains(VALUES[:, : len(component.live)])))


def slope(phases, positions):
    """The part of the phases that one shift of the sky explains."""
    centred = (positions - positions.mean(axis=1, keepdims=True)).reshape(-1, 2)
    return np.linalg.lstsq(centred, np.broadcast_to(phases, positions.shape[:2]).ravel())[0]


@pytest.mark.parametrize("kind", ["constant", "look"])
def test_flux_scale_common_phase_and_shift_are_fixed_over_the_live_antennas(small, kind):
    observation, live = small[1], np.arange(9) != 4
    still = np.tile(observation.instrument.positions[0], (3, 1, 1))
    instrument = observation.instrument.replace(positions=still)
    logs = log_gains(observation.replace(instrument=instrument, mask=np.outer(live, live)), kind)
    assert logs.shape == (1 if kind == "constant" else 3, 9)
    assert logs.real.std() > 0.1 < logs.imag.std()
    for zero in (logs[:, 4], logs.real.sum(), logs.imag.sum(axis=1)):
        np.testing.assert_allclose(zero, 0, atol=1e-12)
    left, given = (slope(x[:, live], still[:, live]) for x in (np.sin(logs.imag), VALUES[1]))
    assert abs(left).max() < 1e-3 * abs(given).max()


def test_an_antenna_wired_the_wrong_way_round_does_not_move_the_image():
    instrument = rj.Instrument(rj.y_array(1), 500, 1.0)
    component = rj.UnknownGains.of(rj.Observation(instrument, np.eye(27)[None]))
    values = np.zeros((2, 1, 27))
    values[1, 0, 8] = np.pi  # at the end of an arm
    assert np.delete(np.angle(component.gains(values)), 8).std() < 0.1


def test_an_array_that_turns_leaves_a_constant_slope_to_the_data(small):
    phases = log_gains(small[1], "constant").imag
    np.testing.assert_allclose(phases[0], VALUES[1, 0] - VALUES[1, 0].mean())


def test_self_calibration_comes_close_to_perfect_gains():
    sky, grid = rj.phantom("lobes", 16), rj.Grid(16, 1e-3 / 16)
    instrument = rj.Instrument(rj.y_array(3, 20, cycles=6), 500, sky.sum())
    amplitude, phase = np.random.default_rng(0).normal(size=(2, 27))
    true = (1 + 0.1 * amplitude) * np.exp(1j * np.deg2rad(20) * phase)
    known = rj.simulate(sky, instrument.replace(gains=true), grid, key=jax.random.key(0))
    raw = known.replace(instrument=instrument.replace(gains=1))
    perfect, ignored = (rj.reconstruct(each, grid, rj.Good(), 0.1) for each in (known, raw))
    fitted = rj.reconstruct(raw, grid, rj.Good(), 0.1, gains="constant")
    errors = [np.sum((fit.image - sky) ** 2) for fit in (perfect, fitted, ignored)]
    assert fitted.converged
    assert errors[1] < 1.3 * errors[0] < errors[2]
    assert np.std(fitted.gains / true) < 0.2 * np.std(true)


def test_what_cannot_be_calibrated_is_named(small):
    with pytest.raises(rj.InputError, match="gains must be one of 'constant', 'look'"):
        rj.UnknownGains.of(small[1], "daily")
    with pytest.raises(rj.InputError, match="at least three working antennas"):
        rj.UnknownGains.of(small[1].replace(mask=np.outer(*[np.arange(9) < 2] * 2)))
