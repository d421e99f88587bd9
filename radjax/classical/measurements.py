"""Data with Gaussian errors, and how to predict them from a map."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from radjax import checks
from radjax.classical.ceiling import Ceiling
from radjax.classical.least_squares import LeastSquares, Residuals, Values
from radjax.errors import InputError
from radjax.imaging.solution import prepare
from radjax.likelihoods import Likelihood
from radjax.likelihoods.gaussian import Gaussian
from radjax.likelihoods.likelihood import known_components
from radjax.likelihoods.terms import gaussian_term
from radjax.model import Grid, Observation
from radjax.operators import Operator
from radjax.operators.base import Image


class Measurements(eqx.Module):
    default_starts: ClassVar[int] = 1  # more where χ² is known to have several minima
    tolerance: ClassVar[float] = 1e-3  # in nats

    @abstractmethod
    def likelihood(self, grid: Grid, operator: str | Operator | None) -> Likelihood:
        """−χ²/2. Its term's `measured` is true once for each real datum."""

    def default_grid(self) -> Grid:
        raise InputError("these data need a grid to be imaged on")


def posed(
    observation: Observation | Measurements, grid: Grid | None, operator: str | Operator | None
) -> tuple[Measurements, Grid, Likelihood]:
    """A user's data and grid, checked, and their −χ²/2."""
    checks.instance(observation, Observation, Measurements)
    data = Visibilities(observation) if isinstance(observation, Observation) else observation
    grid = data.default_grid() if grid is None else grid
    checks.instance(grid, Grid)
    return data, grid, data.likelihood(grid, operator)


def flux_notes(observation: Observation | Measurements, likelihood: Likelihood) -> tuple[str, ...]:
    """Baselines alone are blind to a pedestal, which a positive map uses to fit the noise."""
    measured = np.asarray(likelihood.term.measured)
    if not isinstance(observation, Observation) or measured.diagonal(axis1=1, axis2=2).any():
        return ()
    return (
        "Nothing measures the total flux, as autocorrelations with a known noise power would, so "
        "the map can stand on a pedestal that overstates it.",
    )


class Visibilities(Measurements):
    """Autocorrelations are data if the noise power, which they include, is known; else ceilings."""

    observation: Observation

    def likelihood(self, grid: Grid, operator: str | Operator | None) -> Likelihood:
        instrument, term = self.observation.instrument, gaussian_term(self.observation)
        chosen = prepare(self.observation, grid, operator).operator
        bounded = Ceiling.of(term) if instrument.noise_power is None else term
        return Likelihood(bounded, chosen, known_components(instrument))


class BlurredImage(Measurements):
    """An image that is the sky convolved with `psf`, plus noise of standard deviation `errors`.

    The centre of `psf` is its pixel [ny // 2, nx // 2], and the sky is empty beyond the edges.
    Only pixels where `mask` is true are read.
    """

    image: Float[np.ndarray, "ny nx"]
    psf: Float[np.ndarray, "height width"]
    precision: Float[np.ndarray, "ny nx"]

    def __init__(
        self, image: ArrayLike, psf: ArrayLike, errors: ArrayLike, *, mask: ArrayLike | None = None
    ) -> None:
        values, self.psf = checks.numbers(image, "image"), checks.finite(psf, "psf")
        for name, array in (("image", values), ("psf", self.psf)):
            if array.ndim != 2 or not array.size:
                raise InputError(f"{name} must have two axes, not shape {array.shape}")
        checks.require(self.psf.any(), "psf is zero everywhere")
        read = checks.numbers(True if mask is None else mask, "mask", bool)
        read = checks.broadcast(read, values.shape, "mask")
        checks.require(read.any(), "the mask leaves no pixel of the image")
        sigma = checks.broadcast(checks.numbers(errors, "errors"), values.shape, "errors")
        self.image = checks.finite(np.where(read, values, 0), "image")
        self.precision = read / checks.positive(np.where(read, sigma, 1), "errors") ** 2

    def default_grid(self) -> Grid:
        return Grid(self.image.shape, 1 / sum(self.image.shape))

    def likelihood(self, grid: Grid, operator: str | Operator | None) -> Likelihood:
        _no_operator(self, operator)
        if grid.shape != self.image.shape:
            raise InputError(f"the image has shape {self.image.shape}, the grid {grid.shape}")
        sides = np.add(grid.shape, self.psf.shape) - 1
        kernel = np.zeros(16 * -(-sides // 16))
        kernel[: len(self.psf), : self.psf.shape[1]] = self.psf
        kernel = np.roll(kernel, [-(n // 2) for n in self.psf.shape], (0, 1))
        spectrum, squared = map(checks.on_device, np.fft.rfft2([kernel, kernel**2]))
        term = Gaussian(*map(checks.on_device, (self.image, self.precision)))
        mask = checks.on_device(grid.support)
        blur = _Convolution(spectrum=spectrum, squared=squared, mask=mask, shape=grid.shape)
        return Likelihood(term, blur, ())


class _Convolution(Operator):
    spectrum: Array
    squared: Array  # the spectrum of the squared kernel
    mask: Bool[Array, "ny nx"] | None
    shape: tuple[int, int] = eqx.field(static=True)

    def forward(self, sky: Image) -> Image:
        return self._filter(self.inside(sky), self.spectrum)

    def adjoint(self, matrices: Image) -> Image:
        return self.inside(self._filter(matrices, self.spectrum.conj()))

    def sensitivity(self, weights: Image) -> Image:
        return self.inside(abs(self._filter(weights, self.squared.conj())))

    def _filter(self, image: Image, spectrum: Array) -> Image:
        padded = (len(spectrum), 2 * spectrum.shape[1] - 2)
        whole = jnp.fft.irfft2(jnp.fft.rfft2(image, padded) * spectrum, padded)
        return whole[: self.shape[0], : self.shape[1]]


class ForwardModel(Measurements):
    """`values` that any differentiable JAX function predicts from an image.

    `errors` are the standard deviations of real values, or of each part of complex ones.
    """

    function: Callable[[Image], Array]
    values: np.ndarray
    errors: np.ndarray

    def __init__(
        self, function: Callable[[Image], Array], values: ArrayLike, errors: ArrayLike
    ) -> None:
        if not callable(function):
            raise InputError(f"a forward model is a function of the image, not {function!r}")
        self.function = function
        self.values = checks.finite(values, "values", complex if np.iscomplexobj(values) else float)
        checks.require(self.values.size > 0, "values is empty")
        self.errors = checks.broadcast(
            checks.positive(errors, "errors"), self.values.shape, "errors"
        )

    def likelihood(self, grid: Grid, operator: str | Operator | None) -> Likelihood:
        _no_operator(self, operator)
        predicted = eqx.filter_eval_shape(self.function, jax.ShapeDtypeStruct(grid.shape, float))
        given, found = (_described(each) for each in (self.values, predicted))
        if given != found:
            raise InputError(f"values is {given}, but the forward model returns {found}")
        arrays, rest = eqx.partition(self.function, eqx.is_array)
        residuals = _Misfits(arrays, rest, *map(checks.on_device, (self.values, self.errors)))
        data = checks.on_device(_real(self.values, np))
        measured = checks.on_device(np.ones(data.shape, bool))
        term = LeastSquares(residuals=residuals, data=data, measured=measured)
        return Likelihood(
            term, _Identity(mask=checks.on_device(grid.support), shape=grid.shape), ()
        )


class _Misfits(Residuals):
    arrays: Any  # those that the function holds, if it is a pytree
    rest: Any = eqx.field(static=True)
    values: Array
    errors: Array

    def __call__(self, model: Image) -> Values:
        predicted = eqx.combine(self.arrays, self.rest)(model)
        return _real((predicted - self.values) / self.errors, jnp)


class _Identity(Operator):
    mask: Bool[Array, "ny nx"] | None
    shape: tuple[int, int] = eqx.field(static=True)

    def forward(self, sky: Image) -> Image:
        return self.inside(sky)

    def adjoint(self, matrices: Image) -> Image:
        return self.inside(matrices)

    def sensitivity(self, weights: Image) -> Image:
        return self.inside(weights)


def _real(values: Any, xp: Any) -> Any:
    return xp.stack([values.real, values.imag]) if xp.iscomplexobj(values) else values


def _described(array: Any) -> str:
    if not hasattr(array, "dtype"):
        return f"a {type(array).__name__}"
    return f"a {'complex' if array.dtype.kind == 'c' else 'real'} array of shape {array.shape}"


def _no_operator(data: Measurements, operator: Any) -> None:
    if operator is not None:
        raise InputError(f"operator= is for observations, not for a {type(data).__name__}")
