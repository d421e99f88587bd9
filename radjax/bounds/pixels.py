"""Cramér–Rao bounds on pixels, on the coefficients of a basis and on the fluxes of regions."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from radjax import checks, hermitian
from radjax.bounds.curvature import Curvature, each_region
from radjax.bounds.information import (
    Basis,
    Scene,
    checked_basis,
    checked_images,
    checked_scene,
    joint_information,
)
from radjax.bounds.inversion import Bound, existing, invert
from radjax.bounds.receiver import Names
from radjax.errors import InputError
from radjax.linear import dot
from radjax.model import Grid, Instrument
from radjax.operators import Operator
from radjax.operators.base import Image

# Up to this many pixels a matrix is quick, and tells a singular F more surely than iteration.
DENSE_PIXELS = 2048


def singular(what: str, basis: Any = None) -> str:
    coarser = "a coarser grid or a basis" if basis is None else "a coarser basis"
    return (
        f"no Cramér–Rao bound exists for {what}: the Fisher information is singular, so the array "
        f"cannot tell some changes of the sky apart. Ask instead for {coarser} (basis=), for "
        "source parameters (source_bound) or for a penalized variance (PenalizedEstimator)"
    )


def cramer_rao_bound(
    sky: Float[ArrayLike, "ny nx"],
    instrument: Instrument,
    grid: Grid,
    *,
    basis: ArrayLike | None = None,
    unknown: Names = (),
    operator: str | Operator | None = None,
) -> Image:
    """The least variance of an unbiased estimate of each pixel: the diagonal of F⁻¹.

    basis: images, (elements, ny, nx) or (pixels, elements), that span the sky's unknown part.
    unknown: nuisance parameters to marginalize, of "noise", "common-noise" and "gains".
    """
    image, elements = checked_scene(sky, instrument, grid, unknown)[0], checked_basis(basis, grid)
    if elements is None and outnumbered(instrument, grid):
        variances = jnp.full_like(image, jnp.inf)  # Under a caller's jit this is traced.
    else:
        information = joint_information(sky, instrument, grid, elements, unknown, operator)
        variances = _pixel_variances(information, elements, _inside(grid))
    return existing(variances, singular(f"the {math.prod(grid.shape)} pixels", basis))


def basis_bound(
    sky: Float[ArrayLike, "ny nx"],
    instrument: Instrument,
    grid: Grid,
    basis: ArrayLike,
    *,
    unknown: Names = (),
    operator: str | Operator | None = None,
) -> Float[Array, "elements elements"]:
    """The bound on the covariance of a basis's coefficients."""
    if (elements := checked_basis(basis, grid)) is None:
        raise InputError("basis_bound needs a basis; for the pixels use cramer_rao_bound")
    information = joint_information(sky, instrument, grid, elements, unknown, operator)
    covariance = _covariance(information, np.eye(len(elements)))
    return existing(covariance, singular(f"the {len(elements)} coefficients", basis))


def flux_bound(
    sky: Float[ArrayLike, "ny nx"],
    instrument: Instrument,
    grid: Grid,
    region: Float[ArrayLike, "*regions ny nx"],
    *,
    basis: ArrayLike | None = None,
    unknown: Names = (),
    operator: str | Operator | None = None,
) -> Float[Array, "*regions"]:
    """The bound on the variance of Σ region · sky, for a boolean or weighted region, or a stack.

    Large grids with no basis are solved by conjugate gradients, with no matrix.
    """
    elements, regions = checked_basis(basis, grid), checked_images(region, grid, "region")
    if elements is None and math.prod(grid.shape) > DENSE_PIXELS:
        scene = Scene.of(sky, instrument, grid, unknown, operator)
        variances = _iterated_variances(scene, regions)
    else:
        information = joint_information(sky, instrument, grid, elements, unknown, operator)
        variances = _flux_variances(information, elements, regions * _inside(grid))
    return existing(variances, singular("this region's flux", basis))


def _inside(grid: Grid) -> Any:
    return np.ones(grid.shape, bool) if grid.support is None else grid.support


def outnumbered(instrument: Instrument, grid: Grid) -> bool:
    """Whether there are more pixels than real numbers in the data, which shapes alone tell."""
    inside = _inside(grid)
    data = instrument.looks * instrument.antennas**2
    return checks.is_concrete(inside) and inside.sum() > data


def marginal(information: Array, slopes: Float[Array, "leading quantities"]) -> Bound:
    """For quantities that depend on the leading parameters alone."""
    return invert(information, jnp.pad(slopes, [(0, len(information) - len(slopes)), (0, 0)]))


@jax.jit
def _covariance(information: Array, slopes: Array) -> Array:
    return marginal(information, slopes).covariance


@jax.jit
def _pixel_variances(information: Array, basis: Basis | None, inside: Array) -> Image:
    slopes = jnp.eye(inside.size) if basis is None else basis.reshape(len(basis), -1)
    return marginal(information, slopes * inside.ravel()).variances.reshape(inside.shape)


@jax.jit
def _flux_variances(information: Array, basis: Basis | None, regions: Array) -> Array:
    slopes = regions.reshape(-1, math.prod(regions.shape[-2:])).T
    slopes = slopes if basis is None else basis.reshape(len(basis), -1) @ slopes
    return marginal(information, slopes).variances.reshape(regions.shape[:-2])


@jax.jit
def _iterated_variances(scene: Scene, regions: Array) -> Array:
    """A smooth region is nearly in the range of a singular F, so very little may be left of it.
    Only the total flux is sure to be in range, because the autocorrelations measure it."""
    curvature, operator, receiver = Curvature(scene), scene.operator, scene.receiver
    total = operator.adjoint(hermitian.from_diagonal(jnp.ones_like(receiver.noise_power)))

    def variance(region: Image) -> Array:
        c = operator.inside(region)
        other = dot(c, total) ** 2 < (1 - 1e-12) * dot(c, c) * dot(total, total)
        strict = other | bool(receiver.unknown or receiver.quantizer)
        return curvature.response(region, strict).laplace_variance

    return each_region(variance, regions)
