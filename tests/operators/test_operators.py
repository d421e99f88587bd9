import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import radjax as rj
from radjax import hermitian
from radjax.operators import base, separable
from radjax.operators.nufft import Nufft

both = jax.jit(lambda op, s, x, w: (op.forward(s), op.adjoint(x), op.sensitivity(w)))


def close(a, b, tolerance=1e-10):
    return np.abs(a - b).max() <= tolerance * np.abs(b).max()


def inputs(rng, instrument, grid):
    x = rng.normal(size=(instrument.looks, instrument.antennas, instrument.antennas))
    return rng.random(grid.shape), x, x**2 + x.mT**2


CASES = {
    "oblong": ((37, 64), 1e-3, (60, 60), {}, {}),
    "aliased squares": ((5, 4), 1e-3, (900, 900), {}, {"pixels": "square"}),
    "all sky": ((21, 21), 0.1, (2, 2, 0.3), {"beam": lambda l, m: 1 / (1 + l**2)}, {}),
    "large w": ((16, 18), 0.02, (9, 9, 90), {"phase_tracked": True}, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_every_operator_is_the_sum_of_outer_products(case):
    shape, size, extent, options, grid_options = CASES[case]
    rng = np.random.default_rng(1)
    positions = rng.uniform(-1, 1, (2, 5, len(extent))) * extent
    instrument = rj.Instrument(positions, 10, 1.0, **options)
    grid = rj.Grid(shape, size, **grid_options)
    sky, x, weights = inputs(rng, instrument, grid)

    l, m = grid.directions
    above = l**2 + m**2 < 1
    n = np.sqrt(np.where(above, 1 - l**2 - m**2, 0)) - instrument.phase_tracked
    b = positions[:, :, None] - positions[:, None]
    atoms = np.exp(2j * np.pi * np.tensordot(b, np.stack([l, m, n])[: len(extent)], 1)) * above
    atoms *= options.get("beam", lambda l, m: 1)(l, m)
    if grid.pixels == "square":
        atoms *= np.sinc(b * size).prod(-1)[..., None, None]
    expected = (
        hermitian.pack(np.tensordot(atoms, sky, 2)),
        np.tensordot(x, hermitian.pack(atoms), 3),
        np.tensordot(weights, abs(atoms) ** 2, 3),
    )
    for kind in ("dense", "separable", "nufft"):
        found = both(rj.make_operator(instrument, grid, kind), sky, x, weights)
        assert all(map(close, found, expected)), kind


@example(464, 0.248, 1e-12)  # many fringes
@given(st.integers(8, 600), st.floats(1e-4, 0.5), st.sampled_from([1e-4, 1e-8, 1e-12]))
def test_compressed_axis_keeps_its_accuracy(pixels, bandwidth, accuracy):
    nodes, combine = map(np.asarray, separable.plan_axis(pixels, bandwidth, accuracy))
    angle = 2 * np.pi * np.linspace(-bandwidth, bandwidth, 301)[:, None]
    found = np.cos(angle * nodes[0]) @ combine[0] + 1j * np.sin(angle * nodes[1]) @ combine[1]
    assert abs(found - np.exp(1j * angle * (np.arange(pixels) - pixels // 2))).max() < 10 * accuracy


@pytest.mark.parametrize("kind", ["dense", "separable"])
def test_chunks_change_nothing(kind, monkeypatch):
    rng = np.random.default_rng(2)
    instrument, grid = rj.Instrument(rng.normal(size=(7, 4, 2)), 10), rj.Grid((6, 7), 0.05)
    arguments = inputs(rng, instrument, grid)
    whole = both(rj.make_operator(instrument, grid, kind), *arguments)
    monkeypatch.setattr(separable, "_STORED_VALUES", 0)
    for module in (separable, rj.operators.dense, base):
        monkeypatch.setattr(module, "CHUNK_VALUES", 400)
    fresh = jax.jit(lambda *a: both.__wrapped__(*a))
    assert all(map(close, fresh(rj.make_operator(instrument, grid, kind), *arguments), whole))


def test_nufft_works_under_vmap_grad_and_hessian():
    rng = np.random.default_rng(3)
    instrument, grid = rj.Instrument(rng.normal(size=(2, 4, 2)), 10), rj.Grid((4, 3), 0.05)
    skies = rng.random((3, 4, 3))

    def curvatures(kind):
        operator = rj.make_operator(instrument, grid, kind)
        return jax.jit(jax.vmap(jax.hessian(lambda s: jnp.sum(operator.forward(s) ** 3))))(skies)

    assert close(curvatures("nufft"), curvatures("dense"))


@pytest.mark.parametrize("kind", ["separable", "nufft"])
def test_float32_operator_is_good_to_its_precision(kind):
    instrument, grid = rj.Instrument(rj.y_array(2), 10), rj.Grid(64, 1e-3 / 64)
    arguments = inputs(np.random.default_rng(4), instrument, grid)
    single = both(rj.make_operator(instrument, grid, kind, dtype="float32"), *arguments)
    double = both(rj.make_operator(instrument, grid, kind), *arguments)
    assert single[0].dtype == np.float64
    assert close(single[0], double[0], 1e-5)
    assert close(single[1], double[1], 1e-4)


def test_choice_follows_the_size():
    few = rj.make_operator(rj.Instrument(rj.y_array(), 10), rj.Grid(128, 1e-3 / 128))
    many = rj.make_operator(rj.Instrument(rj.y_array(99, 1, 128), 10), rj.Grid(512, 1e-3 / 512))
    assert isinstance(few.flat, separable.Separable)
    assert few.flat.x.nodes.shape[1] < 45
    assert isinstance(many.flat, Nufft)
