import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import radjax as rj

LINE = rj.Instrument(np.outer(np.arange(8) / 2, [1, 0]), snapshots=100, noise_power=1.0)
THREE = rj.Sources(flux=[1, 2, 0.5], l=[-0.3, 0.1, 0.25], m=0)


@pytest.mark.parametrize(
    ("unknown", "expected"),
    [
        # From doatools' crb_sto_farfield_1d, and from a direct Slepian–Bangs sum.
        (("common-noise", "coherence"), [1.4458925380e-05, 2.7870034347e-05, 1.3907297325e-04]),
        ("common-noise", [1.4371067806e-05, 1.7525847101e-05, 1.2575462322e-04]),
    ],
)
def test_direction_bounds_match_outside_figures(unknown, expected):
    bound = rj.source_bound(THREE, LINE, known="m", unknown=unknown)
    assert_allclose(bound.l, expected, 1e-8)
    assert not np.any(bound.m)


def test_a_line_of_antennas_cannot_place_a_source_across_it():
    with pytest.raises(rj.InputError, match="add 'm' to known="):
        rj.source_bound(THREE, LINE)


def test_a_gaussian_source_is_its_image_and_its_size_has_a_bound(scene):
    instrument, grid = scene[1], rj.Grid(64, 2e-5)
    source = rj.Sources(*np.array([[20.0], [4e-5], [-8e-5], [2e-4]]))
    l, m = grid.directions
    image = 16.0 ** (-((l - source.l) ** 2 + (m - source.m) ** 2) / source.size**2)
    expected = rj.model_covariance(20 * image / image.sum(), instrument, grid)
    assert_allclose(rj.source_covariance(source, instrument), expected, atol=1e-8)
    generic = rj.parameter_bound(lambda s: rj.source_covariance(s, instrument), source, 2000)
    assert_allclose(rj.source_bound(source, instrument), generic, 1e-9)


def test_only_what_the_data_determine_has_a_bound():
    def model(p):
        return (p["a"] + p["b"]) * jnp.eye(4)

    truth = {"a": 1.0, "b": 2}
    total = rj.parameter_bound(model, truth, 50, of=lambda p: p["a"] + p["b"])
    assert_allclose(total, 3**2 / (4 * 50))
    with pytest.raises(rj.InputError, match=r"quantity\['a'\].*of="):
        rj.parameter_bound(model, truth, 50)


def test_a_model_must_be_a_covariance():
    for matrix, message in [
        (np.ones(3), "must return"),
        (np.tri(3), "not Hermitian"),
        (np.diag([1.0, -1, 1]), "not positive definite"),
    ]:
        with pytest.raises(rj.InputError, match=message):
            rj.parameter_information(lambda x, matrix=matrix: x * matrix, 1.0, 10)


def test_one_bit_keeps_four_over_pi_squared_of_a_weak_source():
    weak, one_bit = rj.Sources(1e-5, 0.1, 0), LINE.replace(quantizer=rj.Quantizer(1))
    whole, rounded = (rj.source_bound(weak, each, known="m").l for each in (LINE, one_bit))
    assert_allclose(whole / rounded, 4 / np.pi**2, 1e-3)
