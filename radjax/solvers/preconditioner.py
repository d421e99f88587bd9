"""An approximate inverse of H = F + αΦ″, for relative changes of the sky.

Near any one pixel both terms are close to convolutions, but their ratio follows the sky's
brightness over many decades. So the inverse is a sum of a few filters: the first suits the
brightest parts, and each later one adds what fainter parts need, on those parts alone.
"""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import lax

from radjax.operators.base import Image

_LEVELS = 3
_LEVEL_STEP = 3.5  # in the logarithm of the ratio of data to penalty
# This share of the data's own diagonal keeps the filters finite where there is no penalty.
_RIDGE = 1e-4
# The impulse response is tapered to this share of the field, as a compact sky blurs uv coverage.
_WINDOW = 0.035


def spectral_preconditioner(
    orders: list[Image], data: Image, response: Image
) -> Callable[[Image], Image]:
    """`orders` are the penalty's, as in `Curvature`. `data` is the diagonal of F, and `response`
    its column for the central pixel."""
    ny, nx = shape = data.shape
    waves = [4 * np.sin(np.pi * f) ** 2 for f in (np.fft.fftfreq(ny), np.fft.rfftfreq(nx))]
    laplacian = jnp.add(waves[0][:, None], waves[1])
    tapers = [np.exp(-0.5 * ((np.arange(n) - n // 2) / (_WINDOW * n + 0.5)) ** 2) for n in shape]
    peak = abs(response).max()
    symbol = abs(
        jnp.fft.rfft2(
            jnp.multiply(tapers[0][:, None], tapers[1]) * response / jnp.where(peak > 0, peak, 1)
        )
    )

    flat = orders[0] + _RIDGE * data
    diagonal = flat + 4 * orders[1] + 20 * orders[2]
    free = (diagonal > 0) & (data > 0)
    inverse = jnp.where(free, 1 / diagonal, 0)
    shares = [(jnp.sum(x * inverse) / free.sum()) for x in (flat, *orders[1:])]
    lowest = jnp.maximum(laplacian, 2.5 / max(shape) ** 2)
    penalty = shares[0] + shares[1] * lowest + shares[2] * lowest**2

    # Filters cannot follow changes finer than the beam. The barrier keeps the transforms in
    # single file: XLA's FFTs can deadlock when they run side by side on two cores.
    band = jnp.sum(symbol * laplacian) / jnp.maximum(symbol.sum(), 1e-30) + 1e-9
    ratio, band = lax.optimization_barrier((data * inverse, band))
    ratio = jnp.fft.irfft2(jnp.fft.rfft2(ratio) * jnp.exp(-0.1 * laplacian / band), shape)
    ratio = jnp.maximum(ratio, 1e-15)
    top = jnp.sum(ratio**2) / ratio.sum()
    levels = jnp.arange(_LEVELS)[:, None, None]
    filters = 1 / (penalty + top * jnp.exp(-_LEVEL_STEP * levels) * symbol)
    filters = jnp.diff(filters, axis=0, prepend=0.0)
    depth = jnp.log(top / ratio) / _LEVEL_STEP
    windows = jnp.sqrt(inverse * jnp.where(levels == 0, 1, jnp.clip(depth - levels + 1, 0, 1)))

    def apply(residual: Image) -> Image:
        parts = windows * jnp.fft.irfft2(filters * jnp.fft.rfft2(windows * residual), shape)
        return sum((parts[level] for level in range(1, _LEVELS)), parts[0])

    return apply
