"""The signs and coordinates of real files, against skies that are known."""

import numpy as np
import pytest

import radjax as rj
from radjax.model import celestial

CAS_A, CYG_A = (350.858, 58.812), (299.868, 40.734)


def read(shared_data, pattern, **options):
    path = next(shared_data.glob(pattern))
    table = next(path.parent.glob("CalTable*"), None)
    return rj.read_observation(path, calibration=table, **options)


def peaks_at(response, observation, l, m, step):
    around = [
        response(observation, l + step * a.real, m + step * a.imag) for a in 1j ** np.arange(4)
    ]
    return response(observation, l, m) > max(*around, 0)


@pytest.mark.parametrize(
    ("pattern", "options", "source"),
    [
        ("lofar/se607/*xst.dat", {"subband": 307}, CAS_A),
        ("lofar/se607/*xst.dat", {"subband": 307}, CYG_A),
        ("lofar/rs509/*xst.dat", {}, CAS_A),
        ("lofar/rs509/*xst.dat", {}, CYG_A),
        ("ska-low/*.uvfits", {}, (229.65, -18.25)),  # the Sun
    ],
)
def test_sources_are_at_their_catalogue_positions(shared_data, response, pattern, options, source):
    observation = read(shared_data, pattern, **options)
    l, m, _ = celestial.axes_of(observation.provenance.pointing) @ celestial.local_axes(*source)[2]
    assert peaks_at(response, observation, l, m, np.radians(1.5))
    assert response(observation, l, m) > 4 * abs(response(observation, -l, -m))


def test_tart_sees_its_brightest_satellite(shared_data, response):
    assert peaks_at(response, read(shared_data, "tart/*.json"), -0.492, -0.017, 0.04)
    snapshots = read(shared_data, "tart/*.hdf").instrument.snapshots
    assert np.sum(np.asarray(snapshots)) == 60 * 2.5e6


def test_the_jet_of_m87_is_to_the_west(shared_data, response):
    observation = read(shared_data, "visibilities/mojave.uvfits")
    l, m = np.radians(1.5 / 3.6e6) * np.array([np.sin(np.radians(285)), np.cos(np.radians(285))])
    assert response(observation, l, m) > 1.3 * response(observation, -l, -m)


@pytest.mark.parametrize(
    ("pattern", "antennas"), [("day2*", 18), ("2018*", 20), ("zen*", 8), ("test_redundant*", 61)]
)
def test_the_other_files_are_read(shared_data, pattern, antennas):
    assert len(read(shared_data, f"visibilities/{pattern}").provenance.antenna_names) == antennas


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("lofar/faulty/*.dat", "not positive semidefinite"),
        ("visibilities/1061316296.uvfits", "flagged"),
        ("visibilities/ata*", "corrupt.*14 of 28 antennas are dead"),
    ],
)
def test_broken_files_are_refused_with_their_cause(shared_data, pattern, cause):
    with pytest.raises(rj.InputError, match=cause):
        read(shared_data, pattern)
