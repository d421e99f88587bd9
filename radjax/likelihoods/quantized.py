"""What rounding costs. After the van Vleck correction it acts as extra receiver noise, of
1 / efficiency − 1 times each antenna's power (Bussgang's decomposition)."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from radjax import checks, hermitian
from radjax.hermitian import Packed
from radjax.model import Grid, Instrument
from radjax.model.quantizer import Quantizer


def rounding_noise(data: Packed, quantizer: Quantizer) -> Float[Array, "looks antennas"]:
    """As a share of each antenna's power. Strongly correlated signals are rounded alike, so their
    errors do not average out: each antenna gets its whole row of the errors' covariance."""
    xp: Any = np if checks.is_concrete(data) else jnp
    power = hermitian.diagonal(data)
    scale = (power > 0) / xp.sqrt(xp.where(power > 0, power, 1))
    coherence = hermitian.unpack(data * scale[:, :, None] * scale[:, None, :])
    errors = abs(quantizer.distort(coherence) / quantizer.efficiency - coherence)
    return xp.maximum(errors.sum(axis=2), 1 / quantizer.efficiency - 1)


def equivalent_covariance(model: Packed, quantizer: Quantizer | None) -> Packed:
    """The covariance of unrounded signals that would hold the same Fisher information."""
    if quantizer is None:
        return model
    share = 1 / quantizer.efficiency - 1
    if quantizer.total_power:
        return _with_noise(model, share)
    root = jnp.sqrt(hermitian.diagonal(model))
    coherence = _with_noise(model / root[..., :, None] / root[..., None, :], share)
    # At a fixed determinant, no change tells anything through the scale, which is not measured.
    log_det = hermitian.invert(coherence)[1][..., None, None]
    return coherence * jnp.exp(-log_det / model.shape[-1])


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def _with_noise(model: Packed, share: float) -> Packed:
    return model * (1 + share * np.eye(model.shape[-1]))


@_with_noise.defjvp
def _with_noise_jvp(share: float, primals: tuple, tangents: tuple) -> tuple[Packed, Packed]:
    # The rounding noise follows the measured power, so its level tells nothing more of the sky.
    return _with_noise.fun(*primals, share), tangents[0]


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
