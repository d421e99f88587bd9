import jax
import numpy as np
import pytest

import radjax as rj

GRID = rj.Grid((6, 6), 1e-3 / 6, mask=np.arange(36).reshape(6, 6) > 7)
SIEVES = [
    rj.GaussianSieve(2.0),
    rj.SplineSieve(2.5),
    rj.BeamSieve(rj.Beam(5e-4, 2e-4, 30.0), GRID),
]


@pytest.mark.parametrize("sieve", SIEVES, ids=lambda sieve: type(sieve).__name__)
def test_a_sieve_is_the_operator_on_its_rendered_image(small, sieve):
    inner = rj.make_operator(small[1].instrument, GRID)
    operator, rng = sieve(inner), np.random.default_rng(0)
    x, matrices = rng.gamma(1, size=operator.shape), rng.normal(size=(3, 9, 9))

    @jax.jit
    def parts(operator):
        flat = operator.render(operator.coefficients(np.full(GRID.shape, 3.0)))
        direct = operator.inner.forward(operator.render(x))
        return operator.forward(x), direct, operator.adjoint(matrices), flat

    forward, direct, adjoint, flat = map(np.asarray, parts(operator))
    np.testing.assert_allclose(forward, direct, atol=1e-10)
    assert np.sum(forward * matrices) == pytest.approx(np.sum(adjoint * x))
    np.testing.assert_allclose(flat, 3.0 * np.asarray(GRID.mask), atol=1e-12)


def test_a_gaussian_has_its_stated_width(small):
    operator = rj.GaussianSieve(4.0)(
        rj.make_operator(small[1].instrument, rj.Grid(41, 1e-5), "dense")
    )
    impulse = np.zeros(operator.shape)
    impulse[20, 20] = 1
    image = np.asarray(jax.jit(type(operator).render)(operator, impulse))
    assert image[20, 22] / image[20, 20] == pytest.approx(0.5)
    assert image.sum() == pytest.approx(1)


def test_em_stays_monotone_where_a_basis_function_is_resolved(small):
    """Equation (10) as it stands overshoots here, since one coefficient covers many beams."""
    sky, observation, grid = small
    sieve = rj.SplineSieve(5, degree=1)
    instrument = observation.instrument.replace(noise_power=sky.sum() / 100)
    observation = rj.simulate(sky, instrument, grid, key=jax.random.key(0))
    em, best = (
        rj.solve(observation, grid, solver=solver, max_steps=300, tolerance=limit, sieve=sieve)
        for solver, limit in ((rj.EM(), 0), (rj.FisherScoring(), 0.01))
    )
    assert np.diff(em.history.objective).min() > -1e-6
    assert abs(em.objective - best.objective) < 0.1
    assert em.image.shape == grid.shape


@pytest.mark.parametrize(
    "make",
    [lambda: rj.GaussianSieve(1e-5), lambda: rj.SplineSieve(0.5), lambda: rj.SplineSieve(2, 0)],
)
def test_sizes_are_checked(make):
    with pytest.raises(rj.InputError, match="at least 1"):
        make()
