import jax
import numpy as np
import pytest

import radjax as rj

PLAIN = {"covariance": np.eye(3) + 0.1, "positions": np.arange(6.0).reshape(3, 2), "snapshots": 50}


def test_everything_survives(tmp_path):
    instrument = rj.Instrument(
        np.arange(18.0).reshape(2, 3, 3), [50, 60], 2.0, phase_tracked=True, gains=[1, 1j, 2],
        beam=rj.AiryBeam(100.0), quantizer=rj.Quantizer(2, corrected=True),
    )  # fmt: skip
    about = rj.Provenance(
        rj.Pointing(10.0, -20.0, 3.0, "fk5"), "Téléscope", "2020-01-02T03:04:05.000", 1e9, "Jy",
        ("a", "b", "c"), 0.1, 1e-4, (8, 6), notes=("A note.",),
    )  # fmt: skip
    data = np.tile(np.eye(3) + 0.1, (2, 1, 1))
    saved = rj.Observation(instrument, data, weights=1 - np.eye(3), provenance=about)
    rj.write_observation(tmp_path / "a.npz", saved)
    loaded = rj.read_observation(tmp_path / "a.npz")
    assert jax.tree.structure(loaded) == jax.tree.structure(saved)
    assert all(map(np.array_equal, jax.tree.leaves(loaded), jax.tree.leaves(saved)))


def test_three_arrays_are_enough_and_a_misspelt_one_is_reported(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", **{k.title(): v for k, v in PLAIN.items()}, noise=1)
    observation = rj.read_observation(tmp_path / "a.npz")
    assert observation.instrument.noise_power is None
    assert np.array_equal(observation.covariance[0], PLAIN["covariance"])
    assert observation.provenance.notes == ("Arrays not used: noise.",)


def test_labels_may_be_given_as_people_write_them(tmp_path):
    labels = {"right_ascension": 3, "declination": 9, "frame": "J2000", "shape": 16}
    np.savez(tmp_path / "a.npz", **PLAIN, **labels, pixel_size=1e-3)
    grid = rj.default_grid(rj.read_observation(tmp_path / "a.npz"))
    assert (grid.shape, grid.pointing.frame) == ((16, 16), "fk5")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"covariance": np.full((3, 3), np.nan)}, "NaN"),
        ({"covariance": np.triu(np.ones((3, 3)))}, "not Hermitian"),
        ({"covariance": 2 - np.eye(3)}, "not positive semidefinite"),
        ({"covariance": np.eye(4)}, "has shape"),
        ({"noise_power": np.array(None)}, "noise_power is not a plain array"),
        ({"snapshots": None}, "no array named snapshots"),
        ({"version": 2}, "format version is 2"),
        ({"declination": 3.0}, "needs both"),
        ({"right_ascension": 3.0, "declination": 100.0}, "declination must be within"),
        ({"frequency": [1, 2]}, "frequency must be one value"),
    ],
)
def test_bad_content_names_its_cause(tmp_path, change, message):
    np.savez(tmp_path / "a.npz", **{k: v for k, v in (PLAIN | change).items() if v is not None})
    with pytest.raises(rj.InputError, match=message):
        rj.read_observation(tmp_path / "a.npz")
