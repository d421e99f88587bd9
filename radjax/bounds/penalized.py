"""What a penalty does to an estimate: its variance, its resolution and the Laplace covariance."""

from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from radjax import checks
from radjax.bounds.curvature import MAX_STEPS, TOLERANCE, Curvature, Response, each_region, filled
from radjax.bounds.information import Scene, checked_images, joint_information
from radjax.bounds.inversion import Bound, existing
from radjax.bounds.pixels import marginal
from radjax.bounds.receiver import Names
from radjax.errors import InputError
from radjax.imaging import Beam, fit_beam
from radjax.likelihoods.likelihood import Unknowns
from radjax.linear import Scalar
from radjax.model import Grid, Instrument
from radjax.operators import Operator
from radjax.operators.base import Image
from radjax.penalties import Penalty
from radjax.penalties.base import as_penalty

Regions = Float[ArrayLike, "*regions ny nx"]
_UNSOLVED = (
    "F + αΦ″ is singular, or too nearly so to solve within max_steps: use a larger weight, or a "
    "penalty that smooths, such as Good()"
)


class PenalizedEstimator(eqx.Module):
    """The maximizer of (14), to first order about `sky`, with H = F + αΦ″.

    Give the estimate itself as `sky`, or a fit to noiseless data: the expansion holds there. Only
    the two covariances form a matrix. `tolerance` is about the relative error of the others.
    """

    scene: Scene
    instrument: Instrument
    grid: Grid
    penalty: Penalty
    weight: Scalar
    tolerance: Scalar
    max_steps: int = eqx.field(static=True)

    def __init__(
        self,
        sky: Float[ArrayLike, "ny nx"],
        instrument: Instrument,
        grid: Grid,
        penalty: Any,
        weight: ArrayLike,
        *,
        unknown: Names = (),
        tolerance: float = TOLERANCE,
        max_steps: int = MAX_STEPS,
        operator: str | Operator | None = None,
    ) -> None:
        self.scene = Scene.of(sky, instrument, grid, unknown, operator)
        checks.require(grid.image(sky).any(), "a penalized estimate has no expansion about no sky")
        if penalty is None or weight is None or np.ndim(weight):
            raise InputError("give a penalty and one weight; cramer_rao_bound needs neither")
        self.instrument, self.grid, self.penalty = instrument, grid, as_penalty(penalty)
        self.weight = checks.positive(weight, "weight")
        self.tolerance = checks.positive(tolerance, "tolerance")
        checks.require(self.tolerance < 1, "tolerance must be below 1")
        self.max_steps = checks.whole_number(max_steps, "max_steps")

    def variance(self, region: Regions) -> Float[Array, "*regions"]:
        """Of the estimate of Σ region · sky: cᵀH⁻¹FH⁻¹c. It leaves out the bias."""
        return self._respond(region).variance

    def laplace_variance(self, region: Regions) -> Float[Array, "*regions"]:
        """cᵀH⁻¹c: the posterior variance, which counts the bias for skies typical of the prior."""
        return self._respond(region).laplace_variance

    def mean_gradient(self, region: Regions) -> Float[Array, "*regions ny nx"]:
        """FH⁻¹c: how each true pixel moves the estimate. Without bias it is the region."""
        return self._respond(region).mean_gradient

    def impulse_response(self, pixel: tuple[int, int]) -> Image:
        """H⁻¹Fe: the change in the mean image for unit power added at `pixel`, (iy, ix)."""
        impulse = np.zeros(self.grid.shape)
        index = np.asarray(pixel)
        whole = index.shape == (2,) and index.dtype.kind in "iu"
        if not whole or (index < 0).any() or (index >= impulse.shape).any():
            raise InputError(f"pixel {pixel} is not an (iy, ix) within shape {impulse.shape}")
        if self.grid.support is not None:
            checks.require(self.grid.support[tuple(pixel)], f"pixel {pixel} is masked")
        impulse[tuple(pixel)] = 1
        return existing(_impulse_response(self, impulse), _UNSOLVED)

    def resolution(self, pixel: tuple[int, int]) -> Beam:
        """The Gaussian that fits the peak of `impulse_response`. This one cannot be traced."""
        response = np.asarray(self.impulse_response(pixel))
        peak = np.unravel_index(response.argmax(), response.shape)
        padded = np.pad(
            response, [(n - 1 - i, i) for n, i in zip(response.shape, peak, strict=True)]
        )
        return fit_beam(padded, Grid(padded.shape, self.grid.pixel_size))

    def variance_map(self, key: PRNGKeyArray, draws: int = 50) -> Image:
        """Every pixel's `variance` from random draws, to a relative error of √(2 / draws)."""
        keys = jax.random.split(checks.random_key(key), checks.whole_number(draws, "draws"))
        return existing(_variance_map(self, keys), _UNSOLVED)

    def covariance(self) -> Float[Array, "pixels pixels"]:
        """H⁻¹FH⁻¹, in `sky.ravel()` order."""
        return existing(_covariance(self, self._information(), True), _UNSOLVED)

    def laplace_covariance(self) -> Float[Array, "pixels pixels"]:
        """H⁻¹, in `sky.ravel()` order."""
        return existing(_covariance(self, self._information(), False), _UNSOLVED)

    def curvature(self) -> Curvature:
        return Curvature(self.scene, self.penalty, self.weight, self.tolerance, self.max_steps)

    def _information(self) -> Array:
        sky, unknown = self.scene.sky, self.scene.receiver.unknown
        return joint_information(sky, self.instrument, self.grid, None, unknown, None)

    def _respond(self, region: Regions) -> Response:
        return existing(_respond(self, checked_images(region, self.grid, "region")), _UNSOLVED)


@jax.jit
def _respond(estimator: PenalizedEstimator, regions: Array) -> Response:
    return each_region(estimator.curvature().response, regions)


@jax.jit
def _impulse_response(estimator: PenalizedEstimator, impulse: Image) -> Image:
    curvature = estimator.curvature()
    change = Unknowns(curvature.image(Unknowns(impulse, ())), curvature.extras)
    return _moved(curvature, curvature.newton.fisher(change))


@jax.jit
def _variance_map(estimator: PenalizedEstimator, keys: PRNGKeyArray) -> Image:
    curvature = estimator.curvature()

    def add(total: Image, key: PRNGKeyArray) -> tuple[Image, None]:
        score = curvature.newton.transpose(curvature.newton.expansion.draw(key))
        return total + _moved(curvature, score) ** 2 / len(keys), None

    return lax.scan(add, jnp.zeros_like(curvature.units), keys)[0]


def _moved(curvature: Curvature, score: Unknowns) -> Image:
    """How far a change in the likelihood's gradient moves the estimate."""
    x, found = curvature.solve(score)
    return jnp.where(found, curvature.units * x.sky, jnp.inf)


def laplace_solution(
    information: Array, sky: Image, mask: Any, penalty: Penalty, weight: Any
) -> Bound:
    """H⁻¹ for the pixels, from the information about them and any nuisances."""
    units = filled(sky) if mask is None else filled(sky) * mask
    product, spare = penalty.curvature(units, mask).product, len(information) - sky.size
    rows = jax.vmap(product)(jnp.eye(sky.size).reshape(-1, *sky.shape)).reshape(sky.size, -1)
    scale = jnp.pad(units.ravel(), (0, spare), constant_values=1)
    relative = scale[:, None] * information * scale + weight * jnp.pad(rows, (0, spare))
    return marginal(relative, jnp.diag(units.ravel()))


@partial(jax.jit, static_argnums=2)
def _covariance(estimator: PenalizedEstimator, information: Array, sandwich: bool) -> Array:
    scene, pixels = estimator.scene, estimator.scene.sky.size
    if sandwich and len(information) > pixels:  # Marginalize first, as the nuisances have no prior.
        cross = information[pixels:, :pixels]
        explained = marginal(information[pixels:, pixels:], cross)
        information = information[:pixels, :pixels] - explained.left.T @ explained.right
    inverse = laplace_solution(
        information, scene.sky, scene.operator.mask, estimator.penalty, estimator.weight
    ).covariance
    if not sandwich:
        return inverse
    return jnp.where(jnp.isfinite(inverse).all(), inverse @ information @ inverse, jnp.inf)
