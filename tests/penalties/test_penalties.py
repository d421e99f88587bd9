import jax
import jax.numpy as jnp
import numpy as np
import pytest

import radjax as rj
from radjax.penalties import naming
from radjax.penalties.adaptive import Adaptive

SKY = np.random.default_rng(0).uniform(0.5, 2, (5, 4))


def test_penalties_are_the_printed_equations():
    log = np.pad(np.log(SKY), 1, "edge")
    centre = log[1:-1, 1:-1]
    laplacian = log[2:, 1:-1] + log[:-2, 1:-1] + log[1:-1, 2:] + log[1:-1, :-2] - 4 * centre
    assert rj.Entropy()(SKY) == pytest.approx(np.sum(SKY * centre), rel=1e-12)
    assert rj.Good()(SKY) == pytest.approx(-np.sum(SKY * laplacian), rel=1e-12)
    silverman = np.sum((log[2:, 1:-1] - centre) ** 2 + (log[1:-1, 2:] - centre) ** 2)
    assert rj.Silverman()(SKY) == pytest.approx(silverman, rel=1e-12)
    variation = sum(abs(np.diff(SKY, axis=axis)).sum() for axis in (0, 1))
    assert rj.GeneralizedGaussian(1.0, 1e-9)(SKY) == pytest.approx(variation)
    assert (rj.Silverman() + 2 * rj.L1())(SKY) == pytest.approx(silverman + 2 * SKY.sum())


def test_empty_pixels_give_zero_or_infinity_and_never_nan():
    holed = SKY * (np.arange(4) > 0)
    assert rj.Entropy()(holed) == pytest.approx(rj.Entropy()(SKY[:, 1:]))
    for penalty in (rj.Good(), rj.Silverman(), rj.Good(1.2)):
        assert penalty(holed) == np.inf
        assert penalty(0 * SKY) == 0
        assert penalty(holed, holed > 0) == pytest.approx(penalty(SKY[:, 1:]))


@pytest.mark.parametrize(
    "penalty",
    [
        rj.Good(),
        rj.Entropy() + 3 * rj.GeneralizedGaussian(),
        rj.Custom(lambda sky: jnp.sum(sky**3)),
    ],
    ids=naming.describe,
)
def test_curvature_is_the_hessian_for_relative_changes(penalty):
    @jax.jit
    def both(sky):
        curvature = penalty.curvature(sky, None)
        draws = jax.vmap(lambda key: curvature.sample(key, sky))(
            jax.random.split(jax.random.key(0), 20000)
        )
        return jax.jacfwd(curvature.product)(sky), jax.hessian(penalty)(sky), draws

    closed, automatic, draws = both(SKY)
    expected = np.outer(SKY, SKY) * np.reshape(automatic, (20, 20))
    np.testing.assert_allclose(np.reshape(closed, (20, 20)), expected, atol=1e-10)
    assert abs(np.cov(np.reshape(draws, (-1, 20)).T) - expected).max() < 0.05 * expected.max()


@pytest.mark.parametrize(
    ("penalty", "inverse"),
    [(rj.Silverman(), jnp.exp), (Adaptive.uniform((5, 4)), lambda u: (1 + u / 2) ** 2)],
)
def test_curvature_is_the_hessian_where_the_penalty_is_quadratic(penalty, inverse):
    closed = jax.jit(jax.jacfwd(lambda u: penalty.curvature(jnp.asarray(SKY), None).product(u)))
    automatic = jax.jit(jax.hessian(lambda u: penalty(SKY * inverse(u))))
    np.testing.assert_allclose(closed(0 * SKY), automatic(0 * SKY), atol=1e-10)


def test_records_hold_built_in_penalties_whole():
    penalty = rj.Good(1.5) + 0.25 * rj.L1()
    assert naming.from_record(naming.to_record(penalty))(SKY) == penalty(SKY)
    assert naming.describe(penalty) == "good, power 1.5 + 0.25 (l1)"


def test_bad_penalties_are_named():
    with pytest.raises(rj.InputError, match="sky must not be negative"):
        rj.Good()(-SKY)
    with pytest.raises(rj.InputError, match="power must be in"):
        rj.Good(3)
    with pytest.raises(rj.InputError, match="one number"):
        rj.Custom(jnp.square)(SKY)
