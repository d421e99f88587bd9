"""How much worse the model fits than the stated noise allows, overall and by baseline length."""

import numpy as np
from jaxtyping import Float

from radjax.imaging.probes import Reading
from radjax.imaging.setting import Setting, Tuning
from radjax.operators.sharded import gathered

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
        factor = max(factor, 1e-6 * setting.signal_level)
    elif not _significant(factor, left):
        return 1.0
    return factor * repetition(setting, tuning, reading)


def repetition(setting: Setting, tuning: Tuning, reading: Reading) -> float:
    """How many times too many the data would be counted, were their errors taken as independent.

    Errors of calibration repeat from look to look and among like baselines, and then do not
    average out. So this compares the variance of the residuals' means over uv cells with theirs.
    """
    if setting.observation.instrument.positions is None:
        return 1.0
    entries, signs, groupings = setting.uv_cells
    residual = np.asarray(gathered(reading.residual))
    upper, lower = residual[entries], residual.mT[entries]
    weights = setting.precision(tuning.excess)[entries]
    parts = weights * [upper + lower, signs * (upper - lower)]

    def variance(cells: np.ndarray) -> tuple[float, float]:
        total = np.bincount(cells, weights)
        left = max(2 * len(total) - reading.sky_parameters, 0.6 * len(total), 1)
        return sum(np.sum(np.bincount(cells, part) ** 2 / total) for part in parts) / left, left

    alone = variance(np.arange(len(weights)))[0] or np.inf
    ratios = [(pooled / alone, left) for pooled, left in map(variance, groupings)]
    return max((ratio for ratio, left in ratios if _significant(ratio, left)), default=1.0)


def _significant(ratio: float, freedom: float) -> bool:
    """Whether a ratio of variances is three sigma above one."""
    return bool(ratio > 1 + 3 * np.sqrt(2 / freedom))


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
