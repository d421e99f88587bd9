import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import radjax as rj
from experiments.common import yardstick


def close(actual, expected, tolerance=1e-9):
    assert_allclose(actual, expected, atol=tolerance * abs(expected).max(), rtol=0)


@pytest.mark.parametrize("pixels", ["point", "square"])
def test_the_dense_reference_agrees(shared_data, pixels):
    rng = np.random.default_rng(1)
    scene = yardstick("scenes").observe(rng.random((5, 4)), rng.normal(0, 2e3, (2, 6, 2)))
    dense = yardstick("dense").Dense(scene)
    reference = {"point": dense.fisher_information, "square": dense.square_pixel_fisher_information}
    instrument = rj.Instrument(scene.positions, scene.snapshots, scene.noise_power)
    grid = rj.Grid((5, 4), scene.pixel_size, pixels)
    close(rj.fisher_information(scene.sky, instrument, grid), reference[pixels](scene.sky))


@pytest.mark.parametrize(("pixels", "bits"), [("point", None), ("square", 1)])
def test_the_closed_forms_equal_autodiff_with_every_option(pixels, bits):
    rng = np.random.default_rng(0)
    quantizer = rj.Quantizer(bits) if bits else None
    instrument = rj.Instrument(
        rng.normal(0, 2, (2, 5, 3)),
        snapshots=[100, 300],
        noise_power=rng.uniform(2, 9, (2, 5)),
        gains=rng.normal(size=(2, 5, 2)) @ [1, 1j],
        beam=rj.GaussianBeam(0.5),
        quantizer=quantizer,
    )
    sky, change = rng.random((2, 3, 4))
    grid = rj.Grid((3, 4), 0.1, pixels, mask=np.arange(12).reshape(3, 4) != 5)
    operator = rj.make_operator(instrument, grid, "dense")
    expected = rj.parameter_information(
        lambda image: rj.model_covariance(image, instrument, grid, operator=operator),
        sky,
        instrument.snapshots,
        quantizer=quantizer,
    )
    close(rj.fisher_information(sky, instrument, grid), expected)
    product = rj.fisher_product(sky, instrument, grid, change, operator=operator)
    close(product.ravel(), expected @ change.ravel())


def test_it_is_minus_the_hessian_at_noiseless_data(scene, fisher):
    sky, instrument, grid = scene
    noiseless = rj.Observation(instrument, rj.model_covariance(*scene))
    hessian = jax.jit(jax.hessian(lambda image: rj.log_likelihood(image, noiseless, grid)))(sky)
    close(-np.reshape(hessian, fisher.shape), fisher)


def test_a_basis_is_a_stack_or_a_matrix(scene, fisher):
    basis = rj.block_basis(scene[2], 3)
    columns = basis.reshape(9, 36).T
    assert_allclose(4 * basis.sum(axis=0), 1)
    for form in (basis, columns):
        close(rj.fisher_information(*scene, basis=form), columns.T @ fisher @ columns)


def test_bad_input_is_named(scene):
    sky, instrument, grid = scene
    huge = rj.Grid(1024, 1e-6)
    for arguments, options, message in [
        ((sky, instrument.replace(noise_power=None), grid), {}, "noise_power"),
        ((-sky, instrument, grid), {}, "negative"),
        ((sky, grid, instrument), {}, "expected a radjax Instrument"),
        (scene, {"basis": np.ones((5, 2))}, "basis has shape"),
        ((np.ones(huge.shape), instrument, huge), {}, "too large for memory"),
    ]:
        with pytest.raises(rj.InputError, match=message):
            rj.fisher_information(*arguments, **options)
