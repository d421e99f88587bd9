"""What rounding costs. After the van Vleck correction it acts as extra receiver noise, of
1 / efficiency − 1 times each antenna's power (Bussgang's decomposition)."""

from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from radjax import checks, hermitian
from radjax.hermitian import Packed
from radjax.likelihoods.base import DataTerm, Expansion
from radjax.linear import Scalar
from radjax.model import Grid, Instrument
from radjax.model.quantizer import Quantizer


def loading(quantizer: Quantizer, antennas: int) -> Float[np.ndarray, "antennas antennas"]:
    """The entrywise factor that adds the rounding noise to a covariance."""
    return 1 + (1 / quantizer.efficiency - 1) * np.eye(antennas)


def equivalent_covariance(model: Packed, quantizer: Quantizer | None) -> Packed:
    """The covariance of unrounded signals that would hold the same Fisher information."""
    if quantizer is None:
        return model
    model = model * loading(quantizer, model.shape[-1])
    if quantizer.total_power:
        return model
    root = jnp.sqrt(hermitian.diagonal(model))
    coherence = model / root[..., :, None] / root[..., None, :]
    # At a fixed determinant, no change tells anything through the scale, which is not measured.
    log_det = hermitian.invert(coherence)[1][..., None, None]
    return coherence * jnp.exp(-log_det / model.shape[-1])


class QuantizedExpansion(Expansion):
    value: Scalar
    slope: Packed
    inner: Expansion
    loading: Float[Array, "antennas antennas"]

    def metric(self, change: Packed) -> Packed:
        return self.loading * self.inner.metric(self.loading * change)

    def weights(self) -> Packed:
        return self.loading**2 * self.inner.weights()

    def draw(self, key: PRNGKeyArray) -> Packed:
        return self.loading * self.inner.draw(key)


class Quantized(DataTerm):
    """`inner` is a term for `loading` times the corrected data."""

    inner: DataTerm
    data: Packed
    loading: Float[Array, "antennas antennas"]

    @property
    def measured(self) -> Bool[Array, "looks antennas antennas"]:  # type: ignore[override]
        return self.inner.measured

    def expand(self, model: Packed) -> QuantizedExpansion:
        inner = self.inner.expand(self.loading * model)
        return QuantizedExpansion(inner.value, self.loading * inner.slope, inner, self.loading)

    def scaled(self, factor: ArrayLike) -> Self:
        return type(self)(self.inner.scaled(factor), self.data, self.loading)


def absolute_power(
    image: Float[ArrayLike, "ny nx"], instrument: Instrument, grid: Grid
) -> Float[Array, "ny nx"]:
    """An image in units of the system power, in the units of `instrument.noise_power`.

    The sky's share f of the system power leaves 1 − f to the noise, whose power is known.
    """
    noise = instrument.known_noise("absolute_power").mean()
    sky: Any = grid.image(image, "image")
    seen = sky if instrument.beam is None else sky * instrument.beam(*grid.directions)
    checks.require(seen.sum() < 1, "the image holds over the whole system power: is it relative?")
    return sky * noise / (1 - seen.sum())
