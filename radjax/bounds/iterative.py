"""Lower bounds for large images, each from products with F alone."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float

from radjax import checks
from radjax.bounds.curvature import Curvature
from radjax.bounds.information import Scene, checked_images
from radjax.bounds.inversion import existing
from radjax.linear import Scalar, conjugate_gradients, dot
from radjax.model import Grid, Instrument
from radjax.operators import Operator
from radjax.operators.base import Image

METHODS = ("conjugate-gradients", "hero-fessler")
# The search for the uniform bound's ridge ends at this relative step, or gives up at this ridge.
_SETTLED, _LEAST_RIDGE, _MOST_RIDGES = 1e-3, 1e-9, 40


def iterated_bound(
    sky: Float[ArrayLike, "ny nx"],
    instrument: Instrument,
    grid: Grid,
    region: Float[ArrayLike, "ny nx"],
    steps: int,
    *,
    method: str = "conjugate-gradients",
    operator: str | Operator | None = None,
) -> Scalar:
    """A lower bound on `flux_bound` from `steps` products with F: 2cᵀx − xᵀFx at the last x.

    It rises with `steps`, without limit where the flux has no bound, so it is never a prediction
    of a variance. The "hero-fessler" recursion is as slow as EM. Derivatives hold x fixed.
    """
    checks.one_of(method, METHODS, "method")
    scene = Scene.of(sky, instrument, grid, (), operator)
    weights = checked_images(region, grid, "region", stack=False)
    return _iterated(scene, weights, checks.whole_number(steps, "steps"), method)


@partial(jax.jit, static_argnums=3)
def _iterated(scene: Scene, region: Image, steps: int, method: str) -> Scalar:
    iterate = _hero_fessler if method == "hero-fessler" else _conjugate
    x = iterate(*lax.stop_gradient((scene, region)), steps)
    return jnp.sum(x * (2 * region - scene.linearize()(x, scene.receiver.start())[0]))


def _conjugate(scene: Scene, region: Image, steps: int) -> Image:
    curvature = Curvature(scene)
    newton, b = curvature.newton, curvature.gradient(region)
    solved = conjugate_gradients(
        newton.fisher, b, newton.precondition, tolerance=1e-14, max_steps=steps
    )
    return curvature.units * solved.x.sky


def _hero_fessler(scene: Scene, region: Image, steps: int) -> Image:
    """x ← x + D⁻¹(c − Fx), where D = NM / s² is the information in EM's complete data."""
    product, sky = scene.linearize(), scene.operator.inside(scene.sky)

    def fisher(x: Image) -> Image:
        return product(x, scene.receiver.start())[0]

    # A square pixel holds several modes, so D must be at least Fs / s to stay above F.
    inverse = sky**2 / jnp.maximum(scene.receiver.snapshots.sum(), sky * fisher(sky))
    return lax.fori_loop(0, steps, lambda _, x: x + inverse * (region - fisher(x)), 0 * sky)


def uniform_bound(
    sky: Float[ArrayLike, "ny nx"],
    instrument: Instrument,
    grid: Grid,
    region: Float[ArrayLike, "ny nx"],
    bias_gradient: ArrayLike,
    *,
    operator: str | Operator | None = None,
) -> Scalar:
    """The least variance of any estimate of Σ region · sky whose bias changes slowly with the sky.

    This is Hero, Fessler and Usman's bound. The norm of the bias's gradient may be up to
    `bias_gradient` times the region's norm. That share lies between 0, where the bound becomes
    `flux_bound`, and 1, which allows a constant estimate.
    """
    share = checks.positive(bias_gradient, "bias_gradient")
    checks.require(share.size == 1 and share < 1, "bias_gradient must be one number below 1")
    scene = Scene.of(sky, instrument, grid, (), operator)
    weights = checked_images(region, grid, "region", stack=False)
    inside = weights if grid.support is None else weights * grid.support
    checks.require((inside != 0).any(), "the region holds no pixel")
    return existing(
        _uniform(scene, inside, share.reshape(())),
        "no estimate has so small a bias gradient, because the Fisher information is singular for "
        "that share of the region: ask for a larger bias_gradient, or a smoother region",
    )


@jax.jit
def _uniform(scene: Scene, region: Image, share: Scalar) -> Scalar:
    """The greatest cᵀ(F + λ)⁻¹c − δ²/λ, which is where λ‖x‖ = δ. Any other λ is still a bound."""
    curvature = Curvature(scene)
    c = curvature.gradient(region)
    allowed = share * jnp.sqrt(dot(c, c))

    def newton_step(ridge: Scalar) -> Scalar:
        """On 1/‖x‖ − λ/δ, which is concave, so it falls to the root from above."""
        x, found = curvature.solve(c, ridge)
        length = jnp.sqrt(dot(x, x))
        slope = dot(x, curvature.solve(x, ridge)[0]) / length**3 - 1 / allowed
        return jnp.where(found, ridge - (1 / length - ridge / allowed) / slope, 0)

    def unsettled(carry: tuple) -> Array:
        ridge, last, count = carry
        moving = abs(last - ridge) > _SETTLED * ridge
        return moving & (ridge > _LEAST_RIDGE * typical) & (count < _MOST_RIDGES)

    typical = lax.stop_gradient(dot(c, curvature.newton.fisher(c)) / dot(c, c))
    first = lax.stop_gradient(typical * share / (1 - share))
    ridge, _, _ = lax.while_loop(
        unsettled,
        lambda carry: (lax.stop_gradient(newton_step(carry[0])), carry[0], carry[2] + 1),
        (first, jnp.asarray(jnp.inf, first.dtype), 0),
    )
    reached = ridge > _LEAST_RIDGE * typical
    # One more step, which is differentiated, makes second derivatives right too.
    ridge = newton_step(jnp.where(reached, ridge, typical))
    ridge = jnp.where(reached, ridge, typical)
    x, found = curvature.solve(c, ridge)
    return jnp.where(reached & found, dot(c, x) - allowed**2 / ridge, jnp.inf)
