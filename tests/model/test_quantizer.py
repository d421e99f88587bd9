import numpy as np
import pytest
from scipy import stats

import radjax as rj

COHERENCE = np.array([[1, 0.6 - 0.3j, 0.1j], [0.6 + 0.3j, 1, -0.4], [-0.1j, -0.4, 1]])


def instrument(quantizer, noise_power=None):
    return rj.Instrument(np.zeros((3, 2)), 1000, noise_power, quantizer=quantizer)


def test_efficiencies_are_the_textbook_ones():
    efficiencies = [rj.Quantizer(bits).efficiency for bits in (1, 2, 3, 4)]
    np.testing.assert_allclose(efficiencies, [2 / np.pi, 0.8812, 0.9626, 0.9885], atol=1e-4)


def test_one_bit_follows_the_arcsine_law():
    rho = np.linspace(-1, 1, 41)
    expected = 2 / np.pi * (np.arcsin(rho) + 1j * np.arcsin(rho / 2))
    np.testing.assert_allclose(rj.Quantizer(1).distort(rho + 0.5j * rho), expected, atol=1e-12)


@pytest.mark.parametrize("bits", [1, 2, 3])
def test_the_correction_undoes_real_rounding(bits):
    white = stats.qmc.MultivariateNormalQMC(np.zeros(6), seed=0).random(2**16).T
    signals = np.linalg.cholesky(COHERENCE) @ (white[:3] + 1j * white[3:]) / np.sqrt(2)
    rounded = np.asarray(rj.Quantizer(bits).round(signals))
    assert len(np.unique(rounded.real)) == 2**bits
    raw = rounded @ rounded.conj().T / 2**16
    assert abs(raw - COHERENCE).max() > 0.01
    observation = rj.Observation(instrument(rj.Quantizer(bits)), raw)
    np.testing.assert_allclose(observation.covariance[0], COHERENCE, atol=3e-3)


def test_data_are_corrected_once_and_keep_their_powers():
    scale = np.outer([1, 2, 3], [1, 2, 3])
    once = rj.Observation(instrument(rj.Quantizer(2)), scale * rj.Quantizer(2).distort(COHERENCE))
    already = rj.Observation(instrument(rj.Quantizer(2, corrected=True)), scale * COHERENCE)
    for each in (once, once.replace(), rj.Observation(once.instrument, once.covariance), already):
        np.testing.assert_allclose(each.covariance[0], scale * COHERENCE, atol=1e-9)


def test_one_bit_data_lose_the_power_scale_and_say_so():
    raw = 7 * rj.Quantizer(1).distort(COHERENCE)
    observation = rj.Observation(instrument(rj.Quantizer(1), 5.0), raw).replace()
    np.testing.assert_allclose(observation.covariance[0], COHERENCE, atol=1e-9)
    assert observation.instrument.noise_power is None
    (note,) = observation.provenance.notes
    assert "units of the system power" in note


def test_bad_quantizers_and_data_are_named():
    for arguments, message in [((0,), "at least 1"), ((8,), "at most 6"), ((2, "no"), "corrected")]:
        with pytest.raises(rj.InputError, match=message):
            rj.Quantizer(*arguments)
    for bits, data in ((1, 5 * COHERENCE), (2, COHERENCE)):
        with pytest.raises(rj.InputError, match="must be correlation coefficients"):
            rj.Observation(instrument(rj.Quantizer(bits)), data, mask=~np.eye(3, dtype=bool))
