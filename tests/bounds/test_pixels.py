import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import radjax as rj
from radjax.bounds import pixels


def test_bounds_are_those_of_the_inverse(scene, fisher, region):
    inverse, c = np.linalg.inv(fisher), region.ravel()
    assert_allclose(rj.cramer_rao_bound(*scene).ravel(), np.diag(inverse), 1e-9)
    assert_allclose(rj.flux_bound(*scene, region), c @ inverse @ c, 1e-9)


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_bounds_follow_the_unit_of_power(scene, unit):
    sky, instrument, grid = scene
    scaled = instrument.replace(noise_power=unit * np.asarray(instrument.noise_power))
    bound = rj.cramer_rao_bound(unit * sky, scaled, grid)
    assert_allclose(bound, unit**2 * np.asarray(rj.cramer_rao_bound(*scene)), 1e-9)


def test_masked_pixels_are_known(scene, region):
    sky, instrument, grid = scene
    bound = np.asarray(
        rj.cramer_rao_bound(sky, instrument, rj.Grid(6, grid.pixel_size, mask=region))
    )
    kept = np.ix_(region.ravel(), region.ravel())
    fisher = np.asarray(rj.fisher_information(sky * region, instrument, grid))[kept]
    assert_allclose(bound[region], np.diag(np.linalg.inv(fisher)), 1e-9)
    assert not bound[~region].any()


def test_a_singular_grid_has_no_bound_but_a_basis_has(blind, region):
    with pytest.raises(rj.InputError, match=r"singular.*basis="):
        rj.cramer_rao_bound(*blind)
    with pytest.raises(rj.InputError, match="this region's flux"):
        rj.flux_bound(*blind, region)
    basis = rj.block_basis(blind[2], 3)
    covariance = np.linalg.inv(rj.fisher_information(*blind, basis=basis))
    assert_allclose(rj.basis_bound(*blind, basis), covariance, 1e-6)
    expected = np.einsum("ayx,ab,byx->yx", basis, covariance, basis)
    assert_allclose(rj.cramer_rao_bound(*blind, basis=basis), expected, 1e-6)


def test_more_pixels_than_data_need_no_matrix_to_be_refused(scene):
    sky, grid = np.ones((512, 512)), rj.Grid(512, 1e-6)
    with pytest.raises(rj.InputError, match="singular"):
        rj.cramer_rao_bound(sky, scene[1], grid)
    assert np.isposinf(
        jax.jit(lambda: rj.cramer_rao_bound(jnp.asarray(sky), scene[1], grid))()
    ).all()


def test_what_a_singular_grid_does_determine_keeps_its_bound(scene):
    """Antennas in one place measure only the total, with variance (flux + noise / K)² / NM."""
    sky, instrument, grid = scene
    stacked = instrument.replace(positions=np.zeros((3, 9, 2)))
    expected = (sky.sum() + float(instrument.noise_power[0, 0]) / 9) ** 2 / 6000
    assert_allclose(rj.flux_bound(sky, stacked, grid, np.ones((6, 6), bool)), expected, 1e-9)


def test_nuisances_are_marginalized_even_when_degenerate(scene, region, monkeypatch):
    sky, instrument, grid = scene
    noise = np.asarray(instrument.noise_power)[..., None] * np.eye(9)

    def model(p):
        gains = jnp.exp(p["size"] - p["size"].mean() + 1j * p["phase"])
        signal = rj.model_covariance(p["sky"], instrument, grid) - noise
        return gains[:, None] * signal * gains.conj() + noise * p["noise"]

    truth = {"sky": sky, "size": np.zeros(9), "phase": np.zeros(9), "noise": np.ones(9)}
    expected = rj.parameter_bound(model, truth, 2000, of=lambda p: (p["sky"] * region).sum())
    unknown = ("gains", "noise")
    assert expected > 1.05 * rj.flux_bound(*scene, region)
    assert_allclose(rj.flux_bound(*scene, region, unknown=unknown), expected, 1e-7)
    monkeypatch.setattr(pixels, "DENSE_PIXELS", 0)
    assert_allclose(rj.flux_bound(*scene, region, unknown=unknown), expected, 1e-4)


def test_without_a_matrix_a_missing_bound_is_still_refused(scene, blind, region, monkeypatch):
    expected = rj.flux_bound(*scene, region)
    monkeypatch.setattr(pixels, "DENSE_PIXELS", 0)
    assert_allclose(rj.flux_bound(*scene, region), expected, 1e-5)
    with pytest.raises(rj.InputError, match="singular"):
        rj.flux_bound(*blind, region)


def test_without_a_matrix_a_smooth_region_is_refused_but_not_the_total(monkeypatch):
    grid = rj.Grid(24, 1e-3 / 24)
    scene = np.ones((24, 24)), rj.Instrument(rj.y_array(looks=1, cycles=4), 500, 576.0), grid
    monkeypatch.setattr(pixels, "DENSE_PIXELS", 0)
    assert_allclose(rj.flux_bound(*scene, scene[0]), 157.8, 0.01)  # From the matrix.
    with pytest.raises(rj.InputError, match="singular"):
        rj.flux_bound(*scene, np.exp(-np.sum(grid.directions**2, axis=0) / 3e-4**2))


def test_bounds_transform_in_sky_positions_and_noise(scene):
    sky, instrument, grid = scene
    square = rj.Grid(6, grid.pixel_size, "square")

    def total(x):
        moved = rj.Instrument(
            instrument.positions * x[0], 2000 * x[2], instrument.noise_power * x[1]
        )
        return rj.cramer_rao_bound(sky ** x[2], moved, square).sum()

    def derivatives(x):
        slope = jax.value_and_grad(total)
        return jax.jvp(slope, (x,), (direction,))

    direction, step = np.array([0.3, -1.0, 0.5]), 1e-5
    places = np.array([[1.0, 1, 1], 1 + step * direction, 1 - step * direction, [0.05, 1, 1]])
    (values, slopes), (_, curvatures) = jax.device_get(jax.jit(jax.vmap(derivatives))(places))
    assert_allclose(slopes[0] @ direction, (values[1] - values[2]) / (2 * step), 1e-6)
    assert_allclose(curvatures[0], (slopes[1] - slopes[2]) / (2 * step), 1e-5)
    assert values[3] == np.inf


def test_many_looks_under_vmap_and_grad_do_not_hang():
    """Batched LAPACK calls deadlock jaxlib on two cores at about this size."""
    grid, source = rj.Grid(2, 1e-4), np.ones((2, 2))

    def total(layout):
        instrument = rj.Instrument(rj.rotated(layout, 100, 1.0), 500, 4.0)
        return rj.cramer_rao_bound(source, instrument, grid).sum()

    layouts = np.stack([rj.random_layout(5e3, 27, seed) for seed in range(4)])
    assert np.isfinite(jax.jit(jax.vmap(jax.grad(total)))(layouts)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s, i, g: rj.basis_bound(s, i, g, None), "needs a basis"),
        (lambda s, i, g: rj.flux_bound(s, i, 6, s), "expected a radjax Grid"),
        (lambda s, i, g: rj.source_bound(rj.Sources([], [], []), i), "at least one source"),
        (lambda s, i, g: rj.parameter_bound(lambda p: np.eye(2) * float(p), 1, 9), "jax.numpy"),
        (lambda *x: rj.PenalizedEstimator(*x, rj.Good(), 1).variance_map(0), "must be a key"),
        (lambda *x: rj.PenalizedEstimator(*x, rj.Good(), 1).resolution((1.0, 2)), "iy, ix"),
        (lambda s, i, g: rj.PixelBound()(rj.Sources(1, 0, 0), i, g), "use SourceBound"),
    ],
)
def test_wrong_arguments_are_named(scene, call, message):
    with pytest.raises(rj.InputError, match=message):
        call(*scene)
