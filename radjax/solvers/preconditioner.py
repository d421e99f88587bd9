from collections.abc import Callable

import jax.numpy as jnp
import numpy as np


def spectral_preconditioner(sky, orders, response, sensitivity) -> Callable:
    ny, nx = sky.shape
    fy, fx = np.fft.fftfreq(ny)[:, None], np.fft.rfftfreq(nx)
    lam = 4 * np.sin(np.pi * fy) ** 2 + 4 * np.sin(np.pi * fx) ** 2
    lam[0, 0] = 2.5 / max(ny, nx) ** 2
    psf = response(jnp.zeros_like(sky).at[ny // 2, nx // 2].set(1))
    window = np.outer(*(np.exp(-0.5 * ((np.arange(n) - n // 2) / (n / 7)) ** 2) for n in sky.shape))
    symbol = abs(jnp.fft.rfft2(psf * window)) / jnp.maximum(psf[ny // 2, nx // 2], 1e-300)
    data = sky**2 * sensitivity
    diagonal = orders[0] + 4 * orders[1] + 20 * orders[2] + data
    inverse = jnp.where((diagonal > 0) & (sky > 0), 1 / diagonal, 0)
    mean = lambda x: jnp.mean(x * inverse)  # noqa: E731
    total = mean(orders[0]) + mean(orders[1]) * lam + mean(orders[2]) * lam**2 + mean(data) * symbol
    total += 1e-3 * mean(data)
    root = jnp.sqrt(inverse)
    return lambda r: root * jnp.fft.irfft2(jnp.fft.rfft2(root * r) / total, sky.shape)
