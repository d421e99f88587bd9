"""How much worse the model fits than the stated noise allows, overall and by baseline length."""

import numpy as np
from jaxtyping import Float

from radjax.imaging.probes import Reading
from radjax.imaging.setting import Setting, Tuning

_BINS = 8
_LEAST_PER_BIN = 40
# Short baselines are weighted apart once they misfit this many times as much as long ones.
_CONTRAST = 3.0
EVEN = np.ones((2, 1))  # an `excess` that weights no baseline down


def freedom(setting: Setting, reading: Reading) -> float:
    """Degrees of freedom left in the residuals. The count of parameters is itself noisy."""
    return max(setting.data_count - reading.parameters, 0.1 * setting.data_count)


def inflation(setting: Setting, tuning: Tuning, reading: Reading) -> float:
    """The factor on the noise variance that the residuals call for.

    A stated N is believed unless the residuals are three sigma too large. Visibility weights
    are right only up to a factor, so theirs is always fitted.
    """
    left = freedom(setting, reading)
    factor = tuning.inflation * reading.chi_squared / left
    if setting.observation.weights is not None or tuning.excess is not None:
        return max(factor, 1e-6 * setting.signal_level)
    return factor if factor > 1 + 3 * np.sqrt(2 / left) else 1.0


def excess(setting: Setting, residual: np.ndarray) -> Float[np.ndarray, "2 bins"] | None:
    """Factors on the variance that fall with baseline length to one, if the misfit does so.

    Mutual coupling and unmodelled large-scale emission spoil the short baselines of real arrays.
    They are weighted down by the square root of their misfit and never cut: they alone hold the
    large scales in place, and the less they weigh the more they misfit.
    """
    if setting.observation.instrument.positions is None:
        return None
    precision = setting.precision()
    used = (precision > 0) & (setting.lengths > 0)
    if used.sum() < 4 * _LEAST_PER_BIN:
        return None
    lengths, squares = setting.lengths[used], (precision * residual**2)[used]
    shortest = np.partition(lengths, _LEAST_PER_BIN)[_LEAST_PER_BIN]
    edges = np.geomspace(shortest, max(np.median(lengths), shortest), _BINS)
    bins = np.searchsorted(edges, lengths)
    blocks: list[np.ndarray] = []
    for block in np.stack([np.bincount(bins, x) for x in (None, lengths, squares)], axis=1):
        # Pool neighbours until each has enough data and the variance never rises.
        while blocks and (
            min(blocks[-1][0], block[0]) < _LEAST_PER_BIN
            or blocks[-1][2] * block[0] <= block[2] * blocks[-1][0]
        ):
            block = block + blocks.pop()
        blocks.append(block)
    counts, total_length, total_square = np.transpose(blocks)
    variance = total_square / counts
    if not variance[0] > _CONTRAST * variance[-1] > 0:
        return None
    return np.stack([total_length / counts, np.sqrt(variance / variance[-1])])
