"""Sieves (§4.1): the sky as a sum of smooth basis functions, with positive coefficients.

A sieve turns an operator on images into one on coefficients, so it suits every solver. Each pixel
is a weighted mean of coefficients, which are therefore in power per pixel too. A penalty acts on
the coefficients.
"""

import math
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.signal import convolve
from jaxtyping import Array, Bool, Float

from radjax import checks
from radjax.errors import InputError
from radjax.hermitian import Packed
from radjax.model import Grid
from radjax.operators.base import Image, Operator


class _Products(eqx.Module):
    """Basis functions that are products of one along y and one along x."""

    down: Float[Array, "ny rows"]
    across: Float[Array, "nx columns"]

    def spread(self, coefficients: Image, exact: bool = False) -> Image:
        return self.down @ coefficients @ self.across.T

    def gather(self, image: Image) -> Image:
        return self.down.T @ image @ self.across

    def used(self, mask: Array) -> Array:
        return self.gather(1.0 * mask) > 0


class _Shifts(eqx.Module):
    """One kernel, symmetric about its centre, at every pixel."""

    kernel: Float[Array, "height width"]

    def spread(self, coefficients: Image, exact: bool = False) -> Image:
        """The FFT is quicker, but its rounding can leave a faint pixel negative."""
        padded = jnp.pad(coefficients, [(n // 2, n // 2) for n in self.kernel.shape])
        return convolve(padded, self.kernel, "valid", "direct" if exact else "fft")

    def gather(self, image: Image) -> Image:
        return self.spread(image)

    def used(self, mask: Array) -> Array:
        return mask


class Sieved(Operator):
    """`inner` applied to the image that the coefficients stand for."""

    inner: Operator
    basis: _Products | _Shifts
    scale: Image  # one over the sum of the basis functions at each pixel
    mask: Bool[Array, "rows columns"] | None
    shape: tuple[int, int] = eqx.field(static=True)

    def forward(self, sky: Image) -> Packed:
        return self.inner.forward(self.scale * self.basis.spread(self.inside(sky)))

    def adjoint(self, matrices: Packed) -> Image:
        return self._gather(self.inner.adjoint(matrices))

    def sensitivity(self, weights: Packed) -> Image:
        """Exact for the most sensitive basis function, and scaled from it for the others."""
        unresolved = self._gather(jnp.sqrt(self.inner.sensitivity(weights))) ** 2
        probe = jnp.arange(unresolved.size).reshape(self.shape) == unresolved.argmax()
        return unresolved / unresolved.max() * jnp.sum(weights * self.forward(1.0 * probe) ** 2)

    def render(self, sky: Image) -> Image:
        return self.inner.render(self.scale * self.basis.spread(self.inside(sky), exact=True))

    def coefficients(self, image: Image) -> Image:
        """The mean of `image` under each basis function: a start, not an inverse of `render`."""
        total = self._gather(self.inner.inside(image))
        area = self._gather(self.inner.inside(jnp.ones_like(image)))
        return self.inside(jnp.maximum(total / area, 1e-12 * image.mean()))

    def _gather(self, image: Image) -> Image:
        return self.inside(self.basis.gather(self.scale * image))


@jax.jit
def _sieved(inner: Operator, basis: _Products | _Shifts) -> tuple[Image, Any]:
    mask = None if inner.mask is None else basis.used(inner.mask)
    present = jnp.ones_like(basis.gather(jnp.ones(inner.shape))) if mask is None else 1.0 * mask
    return inner.inside(1 / basis.spread(present)), mask


def _through(inner: Operator, basis: _Products | _Shifts, shape: Any) -> Sieved:
    scale, mask = _sieved(inner, basis)
    return Sieved(inner=inner, basis=basis, scale=scale, mask=mask, shape=tuple(shape))


def _separable(inner: Operator, profile: Any, spacing: float) -> Sieved:
    """`profile` of the distance in pixels, on a centred lattice that covers the image."""
    axes = []
    for pixels in inner.shape:
        count = math.ceil((pixels - 1) / spacing) + 1
        knots = (np.arange(count) - (count - 1) / 2) * spacing + (pixels - 1) / 2
        axes.append(profile(abs(np.arange(pixels)[:, None] - knots)))
    return _through(inner, _Products(*map(checks.on_device, axes)), [a.shape[1] for a in axes])


def _at_least(value: Any, least: float, name: str) -> None:
    if np.ndim(value) or not checks.finite(value, name) >= least:
        raise InputError(f"{name} must be one number of pixels, at least {least:g}, not {value!r}")


@dataclass(frozen=True)
class GaussianSieve:
    """Gaussians of full `width` at half maximum, `spacing` apart. Both are in pixels."""

    width: float
    spacing: float = 1.0

    def __post_init__(self) -> None:
        _at_least(self.spacing, 1, "a sieve's spacing")
        _at_least(self.width, self.spacing, "a Gaussian sieve's width")

    def __call__(self, operator: Operator) -> Sieved:
        def profile(distance: np.ndarray) -> np.ndarray:
            widths = distance / self.width
            return np.where(widths < 2.5, 0.5 ** (4 * np.minimum(widths, 2.5) ** 2), 0)

        return _separable(operator, profile, self.spacing)


@dataclass(frozen=True)
class SplineSieve:
    """B-splines of some `degree`, on knots `spacing` pixels apart."""

    spacing: float
    degree: int = 3

    def __post_init__(self) -> None:
        _at_least(self.spacing, 1, "a sieve's spacing")
        checks.whole_number(self.degree, "a spline's degree")

    def __call__(self, operator: Operator) -> Sieved:
        from scipy.interpolate import BSpline

        knots = (np.arange(self.degree + 2) - (self.degree + 1) / 2) * self.spacing
        spline = BSpline.basis_element(knots, extrapolate=False)
        return _separable(operator, lambda distance: np.nan_to_num(spline(distance)), self.spacing)


@dataclass(frozen=True)
class BeamSieve:
    """The clean beam at every pixel: `beam` is as `fit_beam(point_spread(...), grid)` returns."""

    beam: Any
    grid: Grid

    def __call__(self, operator: Operator) -> Sieved:
        reach = math.ceil(2 * self.beam.major / self.grid.pixel_size)
        limits = [min(reach, pixels - 1) for pixels in operator.shape]
        m, l = (np.arange(-n, n + 1) * self.grid.pixel_size for n in limits)
        kernel = checks.on_device(self.beam.at(l, m[:, None]))
        return _through(operator, _Shifts(kernel), operator.shape)
