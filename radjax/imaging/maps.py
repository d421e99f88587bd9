"""The conventional maps: dirty map, point-spread function, clean beam and restored image."""

from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, Bool, Float

from radjax import checks, hermitian
from radjax.hermitian import Packed
from radjax.likelihoods.components import apply_gains
from radjax.likelihoods.gaussian import Gaussian
from radjax.likelihoods.terms import gaussian_term
from radjax.model import Grid, Observation
from radjax.operators import Operator, make_operator
from radjax.operators.base import Image

Plane = Float[np.ndarray, "ny nx"]
_FWHM = np.sqrt(8 * np.log(2))
_GRATING = 0.8


@dataclass(frozen=True)
class Beam:
    """A Gaussian of unit peak. Its full widths at half maximum are in direction cosines, and
    `angle` is that of the major axis, in degrees from +m through +l."""

    major: float
    minor: float
    angle: float

    @classmethod
    def round(cls, deviation: float) -> Self:
        return cls(_FWHM * deviation, _FWHM * deviation, 0.0)

    def area(self, grid: Grid) -> float:
        """In pixels."""
        return float(2 * np.pi * self.major * self.minor / (_FWHM * grid.pixel_size) ** 2)

    def at(self, l: Any, m: Any) -> Any:
        sin, cos = np.sin(np.deg2rad(self.angle)), np.cos(np.deg2rad(self.angle))
        along, across = (l * sin + m * cos) / self.major, (l * cos - m * sin) / self.minor
        return np.exp(-0.5 * _FWHM**2 * (along**2 + across**2))

    def convolve(self, image: Float[ArrayLike, "ny nx"], grid: Grid) -> Plane:
        """From power per pixel to power per beam."""
        (ny, nx), reach = grid.shape, int(3 * self.major / grid.pixel_size) + 1
        padded = [32 * -(-(n + min(reach, n)) // 32) for n in grid.shape]
        m, l = (np.fft.fftfreq(n, 1 / n) * grid.pixel_size for n in padded)
        spectrum = np.fft.rfft2(np.asarray(image), padded) * np.fft.rfft2(self.at(l, m[:, None]))
        return np.fft.irfft2(spectrum, padded)[:ny, :nx]


@dataclass(frozen=True)
class Maps:
    """`model` is in power per pixel; `restored`, `residual` and `dirty` in power per beam."""

    model: Plane
    restored: Plane
    residual: Plane
    dirty: Plane
    psf: Plane
    beam: Beam


def cross_correlations(observation: Observation, matrices: Packed | None = None) -> Gaussian:
    """The baselines with their natural weights, corrected for any known gains.

    Other `matrices` can stand in for the data.
    """
    term = gaussian_term(observation)
    data: Any = np.asarray(term.data if matrices is None else matrices)
    weights = np.asarray(term.precision)
    weights = weights * (1 - np.eye(data.shape[-1]))
    checks.require(weights.any(), "a dirty map needs at least one baseline")
    if observation.instrument.gains is not None:
        gains: Any = np.asarray(observation.instrument.gains)
        power = abs(gains) ** 2
        data = apply_gains(gains.conj() / np.where(power > 0, power, 1), data)
        weights = weights * power[..., :, None] * power[..., None, :]
    return Gaussian(*map(checks.on_device, (data, weights)))


@jax.jit
def back_project(operator: Operator, weights: Packed, matrices: Packed) -> Image:
    """𝒜*(W ∘ X), scaled so that a source on any pixel shows there with its own power."""
    response = operator.sensitivity(weights)
    return jnp.where(response > 0, operator.adjoint(weights * matrices) / response, 0)


_forward = jax.jit(lambda operator, sky: operator.forward(sky))


def dirty_map(
    observation: Observation,
    grid: Grid,
    *,
    as_printed: bool = False,
    operator: str | Operator | None = None,
) -> Image:
    """The naturally weighted map of the baselines: unit peak response, no noise pedestal.

    `as_printed` gives (13) instead, Σ_looks aᴴSa.
    """
    operator = make_operator(observation.instrument, grid, operator)
    if as_printed:
        return operator.adjoint(hermitian.pack(observation.covariance))
    term = cross_correlations(observation)
    return back_project(operator, term.precision, term.data)


def point_spread(
    observation: Observation, grid: Grid, *, operator: str | Operator | None = None
) -> Image:
    """The dirty map of a unit source at the grid's centre, whether or not that is masked."""
    whole = Grid(grid.shape, grid.pixel_size, grid.pixels)
    operator = make_operator(observation.instrument, whole, operator)
    impulse = np.zeros(grid.shape)
    impulse[grid.shape[0] // 2, grid.shape[1] // 2] = 1
    weights = cross_correlations(observation).precision
    return back_project(operator, weights, _forward(operator, impulse))


def _main_lobe(psf: Plane) -> Bool[np.ndarray, "ny nx"]:
    """The centre, its neighbours, and all above half power that joins on to the centre."""
    centre = tuple(n // 2 for n in psf.shape)
    lobe = np.zeros(psf.shape, bool)
    lobe[centre] = True
    near = _grown(lobe)
    high = psf >= 0.5 * psf[centre]
    while not np.array_equal(lobe, grown := _grown(lobe) & high):
        lobe = grown
    return lobe | near


def has_grating_lobes(psf: Plane) -> bool:
    """Whether a point-spread function of unit peak all but repeats its main lobe."""
    return bool(psf[~_main_lobe(psf)].max(initial=0) > _GRATING)


def fit_beam(psf: Float[ArrayLike, "ny nx"], grid: Grid) -> Beam:
    """The Gaussian that best fits the main lobe of a point-spread function, down to half power."""
    psf = np.asarray(psf)
    centre, used = tuple(n // 2 for n in grid.shape), _main_lobe(psf)
    x, y = grid.directions[:, used] / grid.pixel_size
    level = np.clip(psf[used] / psf[centre], 0.02, 1)
    terms = np.stack([x**2, 2 * x * y, y**2], axis=-1) * level[:, None]
    xx, xy, yy = np.linalg.lstsq(terms, -2 * np.log(level) * level)[0]
    curvatures, axes = np.linalg.eigh([[xx, xy], [xy, yy]])
    widest = (_FWHM / max(grid.shape)) ** 2
    major, minor = _FWHM * grid.pixel_size / np.sqrt(np.maximum(curvatures, widest))
    angle = (np.degrees(np.arctan2(*axes[:, 0])) + 90) % 180 - 90
    return Beam(float(major), float(minor), float(angle))


def _grown(region: np.ndarray) -> np.ndarray:
    padded = np.pad(region, 1)
    rows = padded[:-2] | padded[1:-1] | padded[2:]
    return rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:]


def restore(
    model: Float[ArrayLike, "ny nx"],
    observation: Observation,
    grid: Grid,
    *,
    operator: str | Operator | None = None,
    residual: Packed | None = None,
) -> Maps:
    """The maps for any method's `model`: restored = model * clean beam + residual.

    A fit whose model is more than an image passes its own packed S − R as `residual`.
    """
    chosen = make_operator(observation.instrument, grid, operator)
    image: Any = checks.finite(model, "model")
    term = cross_correlations(observation)
    dirty = np.asarray(back_project(chosen, term.precision, term.data))
    if residual is None:
        left = dirty - np.asarray(back_project(chosen, term.precision, _forward(chosen, image)))
    else:
        corrected = cross_correlations(observation, residual).data
        left = np.asarray(back_project(chosen, term.precision, corrected))
    unmasked = chosen if grid.mask is None else None
    psf = np.asarray(point_spread(observation, grid, operator=unmasked))
    beam = fit_beam(psf, grid)
    smooth = beam.convolve(image, grid)
    smooth = smooth if chosen.mask is None else smooth * np.asarray(chosen.mask)
    return Maps(image, smooth + left, left, dirty, psf, beam)
