import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import radjax as rj

GRID = rj.Grid((5, 8), 0.02)


def written_out(sky, positions, noise, data, snapshots):
    a = jnp.exp(2j * jnp.pi * positions @ GRID.directions.reshape(2, -1))
    total = 0.0
    for look, s in zip(a, data, strict=True):
        r = (look * sky.ravel()) @ look.conj().T + jnp.diag(noise)
        total -= snapshots * (jnp.linalg.slogdet(r)[1] + jnp.trace(jnp.linalg.solve(r, s)).real)
    return total


def ours(sky, positions, noise, data, snapshots):
    observation = rj.Observation(rj.Instrument(positions, snapshots, noise), data)
    return rj.log_likelihood(sky, observation, GRID)


def derivatives(function):
    return jax.jit(
        lambda *x: (jax.value_and_grad(function, (0, 1, 2))(*x), jax.hessian(function, 2)(*x))
    )


FOUND, EXPECTED = derivatives(ours), derivatives(written_out)


@given(st.integers(0, 10**6), st.integers(2, 50))
def test_value_and_derivatives_are_those_of_equation_4(seed, snapshots):
    rng = np.random.default_rng(seed)
    samples = rng.normal(size=(2, 6, snapshots, 2)) @ [1, 1j]
    arguments = (
        rng.random(GRID.shape) * 10 ** rng.uniform(-3, 1),
        rng.normal(size=(2, 6, 2)) * 10,
        rng.uniform(0.5, 2, 6),
        samples @ samples.conj().mT / snapshots,
        float(snapshots),
    )
    for a, b in zip(*(jax.tree.leaves(f(*arguments)) for f in (FOUND, EXPECTED)), strict=True):
        assert abs(a - b).max() < 1e-9 * abs(b).max()


def test_steering_matrices_give_the_same_likelihood(small):
    sky, observation, grid = small
    instrument = observation.instrument
    steering = np.exp(2j * np.pi * instrument.positions @ grid.directions.reshape(2, -1))
    own = rj.Instrument.from_steering(steering, instrument.snapshots, instrument.noise_power)
    value = rj.log_likelihood(sky, observation.replace(instrument=own), rj.Grid((6, 6), 1.0))
    assert value == pytest.approx(float(rj.log_likelihood(sky, observation, grid)), rel=1e-12)


@pytest.mark.parametrize("operator", ["separable", "nufft"])
def test_gradient_through_a_thousand_looks_does_not_hang(operator):
    instrument, grid = rj.Instrument(rj.y_array(1000, 0.1, 3), 50, 9.0), rj.Grid(8, 1e-3 / 8)
    sky = rj.phantom("spiral", 8)
    exact = rj.Observation(instrument, rj.model_covariance(sky, instrument, grid))
    slope = jax.vmap(jax.grad(lambda s: rj.log_likelihood(s, exact, grid, operator=operator)))
    at_truth, above = slope(np.stack([sky, 2 * sky]))
    assert abs(at_truth).max() < 1e-8 * abs(above).max()


def test_unknown_noise_is_refused_where_it_cannot_be_fitted(small):
    sky, observation, grid = small
    unknown = observation.replace(instrument=observation.instrument.replace(noise_power=None))
    with pytest.raises(rj.InputError, match="needs the instrument's noise_power"):
        rj.log_likelihood(sky, unknown, grid)
