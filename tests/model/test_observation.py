import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import radjax as rj

K = 12
INSTRUMENT = rj.Instrument(np.random.default_rng(0).normal(size=(2, K, 2)), 4000)
CROSS = ~np.eye(K, dtype=bool)


def signals(seed=0, snapshots=4000, seen=1.0, noise=1.0):
    """One source, which each antenna sees with the amplitude `seen`."""
    rng = np.random.default_rng(seed)
    source, receivers = (rng.normal(size=(2, snapshots, n, 2)) @ [1, 1j] for n in (1, K))
    return source * seen * np.exp(6j * rng.random(K)) + receivers * noise


def covariance(samples):
    return samples.mT @ samples.conj() / samples.shape[1]


def changed(index, value):
    data = covariance(signals())
    data[index] = value
    return data


def test_snapshots_give_equation_12():
    samples = signals(snapshots=5)
    observation = rj.Observation.from_snapshots(INSTRUMENT, samples)
    expected = np.einsum("mnk,mnl->mkl", samples, samples.conj()) / 5
    np.testing.assert_allclose(observation.covariance, expected)
    assert observation.instrument.snapshots[0] == 5
    assert observation.mask is None


def test_flagged_entries_are_never_read_and_the_input_is_untouched():
    data, mask = changed((0, 1, 2), np.nan), np.ones((2, K, K), bool)
    mask[0, 2, 1] = False
    given = data.copy()
    observation = rj.Observation(INSTRUMENT, data, mask=mask)
    assert not observation.mask[0, 1, 2]
    assert np.isfinite(observation.covariance).all()
    np.testing.assert_array_equal(data, given)


def test_the_flags_of_a_masked_array_join_the_mask():
    data = np.ma.masked_greater(changed((0, 1, 2), 1e9), 1e8)
    for mask, left_out in ((None, 2), (CROSS, 2 + 2 * K)):
        observation = rj.Observation(INSTRUMENT, data, mask=mask)
        assert not observation.mask[0, 2, 1]
        assert np.sum(~np.asarray(observation.mask)) == left_out


def test_zero_weights_and_zero_autocorrelations_are_masked():
    weights = np.ones((2, K, K))
    weights[1, 3, 4] = 0
    observation = rj.Observation(INSTRUMENT, covariance(signals()) * CROSS, weights=weights)
    np.testing.assert_array_equal(observation.mask, CROSS & (weights * weights.mT > 0))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.eye(K), {}, "2 looks and 12 antennas needs"),
        (changed((1, 2, 3), np.nan), {}, r"NaN or infinity \(first at index \[1, 2, 3\]\)"),
        (changed((1, 2, 3), 9), {}, r"not Hermitian \(first at index \[1, 2, 3\]\)"),
        (changed((1, 2, 2), -1), {}, "antenna 2 has a negative power in look 1"),
        (changed((1, 2, 2), 1), {}, "not positive semidefinite: look 1"),
        (changed((1, 2, 2), 0.1), {"mask": np.tri(K, k=K - 2, dtype=bool)}, "semidefinite: look 1"),
        (covariance(signals()) * CROSS, {}, "autocorrelations are all zero"),
        (np.zeros((2, K, K)), {}, "every antenna is dead"),
        (covariance(signals()), {"mask": False}, "every entry of the covariance is flagged"),
        (covariance(signals()), {"mask": np.ones((3, 3))}, "mask has shape"),
        (covariance(signals()), {"weights": -1}, "weights must not be negative"),
    ],
)
def test_bad_data_are_named(data, options, message):
    with pytest.raises(rj.InputError, match=message):
        rj.Observation(INSTRUMENT, data, **options)


def test_a_fault_in_a_late_look_is_placed():
    data = np.tile(np.eye(K, dtype=complex), (1000, 1, 1))
    data[900, 0, 1] = data[900, 1, 0] = 2
    with pytest.raises(rj.InputError, match="look 900 has an eigenvalue of -1 "):
        rj.Observation(rj.Instrument(np.zeros((1000, K, 2)), 10), data)


def test_dead_antennas_are_dropped():
    one = np.arange(K) == 5
    garbage = covariance(signals() * ~one)
    garbage[:, 5, 7] = garbage[:, 7, 5] = 1e30
    unplugged = covariance(signals(seen=~one, noise=np.where(one, 0.1, 1)))
    for data in (covariance(signals() * np.where(one, 1e-6, 1)), garbage, unplugged):
        assert rj.Observation(INSTRUMENT, data).dead_antennas == (5,)
    assert rj.Observation(INSTRUMENT, covariance(signals() * ~one), mask=CROSS).dead_antennas == (
        5,
    )


def test_an_antenna_may_be_dead_for_one_look():
    samples = signals()
    samples[1, :, 3] = 0
    observation = rj.Observation.from_snapshots(INSTRUMENT, samples)
    assert observation.dead_antennas == ()
    np.testing.assert_array_equal(np.asarray(observation.mask).any(axis=2), samples.any(axis=1))


@given(st.integers(0, 999), st.sampled_from([1, 3, 4000]), st.sampled_from([1e-20, 1, 1e20]))
def test_healthy_antennas_are_kept(seed, snapshots, unit):
    one = np.arange(K) == seed % K
    low_gain = signals(seed, snapshots) * np.where(one, 0.03, 1)
    quiet_and_remote = signals(seed, snapshots, seen=0.03 * ~one, noise=np.where(one, 0.1, 1))
    interfered = signals(seed, snapshots, noise=np.where(one, 1e5, 1))
    for samples in (low_gain, quiet_and_remote, interfered):
        if snapshots > 3 or samples is not quiet_and_remote:
            assert rj.Observation.from_snapshots(INSTRUMENT, samples * unit**0.5).mask is None
    gains = np.where(one, 1e-7, 1)
    for known in ({"gains": gains}, {"noise_power": gains**2}):
        samples = signals(seed, snapshots) * gains
        assert rj.Observation.from_snapshots(INSTRUMENT.replace(**known), samples).mask is None


def test_rs509s_dead_antenna_is_found_in_the_raw_matrix(shared_data):
    raw = np.fromfile(next(shared_data.glob("lofar/rs509/*xst.dat")), complex).reshape(96, 96)
    assert rj.Observation(rj.Instrument(np.zeros((96, 2)), 2e5), raw).dead_antennas == (92, 93)
