import jax
import numpy as np
import pytest

import radjax as rj

POSITIONS = np.random.default_rng(0).normal(size=(3, 4, 2))


def test_arguments_broadcast_over_looks_and_antennas():
    instrument = rj.Instrument(POSITIONS, 50, [1, 2, 3, 4], gains=[[1j], [2], [3]])
    assert (instrument.looks, instrument.antennas) == (3, 4)
    np.testing.assert_array_equal(instrument.snapshots, [50] * 3)
    np.testing.assert_array_equal(instrument.noise_power, [[1, 2, 3, 4]] * 3)
    np.testing.assert_array_equal(instrument.gains[:, 2], [1j, 2, 3])
    assert rj.Instrument(POSITIONS[0], 50).positions.shape == (1, 4, 2)


def test_each_frequency_makes_a_look():
    instrument = rj.Instrument.from_metres(POSITIONS[0], [299_792_458, 2 * 299_792_458], 10)
    np.testing.assert_allclose(instrument.positions, [POSITIONS[0], 2 * POSITIONS[0]])
    with pytest.raises(rj.InputError, match="2 frequencies for 3 looks"):
        rj.Instrument.from_metres(POSITIONS, [1e8, 2e8], 10)


def test_a_plain_function_serves_as_a_beam_under_jit():
    instrument = rj.Instrument(POSITIONS, 50, beam=lambda l, m: l + 2 * m).replace(snapshots=9)
    assert jax.jit(lambda each: each.beam(1.0, each.snapshots[0]))(instrument) == 19


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"positions": None}, "either positions or steering"),
        ({"steering": np.ones((3, 4, 9))}, "either positions or steering"),
        ({"positions": np.ones((3, 4, 4))}, r"shape \(looks, antennas, 2 or 3\)"),
        ({"positions": np.ones((0, 2))}, "positions must have shape"),
        ({"positions": POSITIONS * np.nan}, "positions holds NaN"),
        ({"positions": POSITIONS * 1j}, "positions must be real"),
        ({"positions": "north"}, "positions must be an array of numbers"),
        ({"snapshots": 0}, "snapshots must be positive"),
        ({"snapshots": [1, 2]}, r"snapshots has shape \(2,\)"),
        ({"noise_power": [1, 1, -1, 1]}, r"noise_power must be positive \(first at index \[2\]\)"),
        ({"gains": np.ones(5)}, "gains has shape"),
        ({"beam": np.ones((4, 4))}, "beam must be a function"),
        ({"beam": rj.GaussianBeam}, "beam must be a function"),
        ({"quantizer": 2}, "such as Quantizer"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises(rj.InputError, match=message):
        rj.Instrument(POSITIONS, 50, 1.0).replace(**changes)
