import numpy as np
import pytest

import radjax as rj


def part(observation, looks, antennas=slice(None), **about):
    whole, names = observation.instrument, np.array(list("abcdefghi"))[antennas]
    noise = np.asarray(whole.noise_power)[looks][:, antennas]
    instrument = rj.Instrument(np.asarray(whole.positions)[looks][:, antennas], 2000, noise)
    data = np.asarray(observation.covariance)[looks][:, antennas][:, :, antennas]
    provenance = rj.Provenance(antenna_names=tuple(names.tolist()), **about)
    return rj.Observation(instrument, data, provenance=provenance)


def test_the_parts_of_an_observation_join_into_it(small):
    whole = small[1]
    joined = rj.join([part(whole, [0]), part(whole, [1, 2], slice(None, None, -1))])
    np.testing.assert_array_equal(joined.covariance, whole.covariance)
    np.testing.assert_array_equal(joined.instrument.positions, whole.instrument.positions)
    assert joined.mask is None


def test_antennas_may_come_and_go(small):
    sky, whole, grid = small
    joined = rj.join([part(whole, [0, 1]), part(whole, [2], [7, 1, 4])])
    present = np.ones((3, 9), bool)
    present[2] = np.isin(np.arange(9), [7, 1, 4])
    masked = whole.replace(mask=present[:, :, None] & present[:, None, :])
    np.testing.assert_array_equal(joined.mask, masked.mask)
    np.testing.assert_array_equal(joined.covariance, masked.covariance)
    expected = float(rj.log_likelihood(sky, masked, grid))
    assert rj.log_likelihood(sky, joined, grid) == pytest.approx(expected, rel=1e-10)


def test_a_spectral_index_scales_each_channels_sky(small):
    parts = [part(small[1], [0], frequency=1e8), part(small[1], [1, 2], frequency=4e8)]
    joined = rj.join(parts, spectral_index=-0.7)
    assert joined.provenance.frequency == 3e8
    expected = (np.array([1, 4, 4]) / 3) ** -0.7
    np.testing.assert_allclose(abs(np.asarray(joined.instrument.gains)[:, 0]) ** 2, expected)


def test_what_does_not_belong_together_is_refused(small):
    here = part(small[1], [0], pointing=rj.Pointing(0, 20))
    assert rj.join([here, part(small[1], [1], pointing=rj.Pointing(360 - 1e-9, 20))]).mask is None
    others = {
        "different fields": part(small[1], [1], pointing=rj.Pointing(0.01, 20)),
        "unit": part(small[1], [1], unit="Jy"),
        "use of weights": here.replace(weights=1.0),
        "primary beam": here.replace(instrument=here.instrument.replace(beam=rj.GaussianBeam(1))),
        "noise power": here.replace(instrument=here.instrument.replace(noise_power=None)),
        "list of one or more observations": "a.uvfits",
    }
    for message, other in others.items():
        with pytest.raises(rj.InputError, match=message):
            rj.join([here, other])
    with pytest.raises(rj.InputError, match=r"needs each observation's provenance\.frequency"):
        rj.join([here, here], spectral_index=1)
