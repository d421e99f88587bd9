"""How likely each compact source is to be a point, given the measured sizes of them all."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

Each = Float[np.ndarray, " sources"]

# Squared sizes are over the beam's. A compact source that is no point has one of these.
_SIZES = np.linspace(0.06, 0.47, 42)[:, None]
# Fields are of three kinds: mixed, nearly all points, or nearly all knots of one size.
_KINDS, _POINT_SHARES = (0.5, 0.25, 0.25), (0.5, 0.95, 0.05)
# In the last, squared sizes scatter by this fraction, and this share of them is unlike the rest.
_SCATTER, _OUTLIERS = 0.2, 0.1
# A point needs these odds. Its own size must give one to one for each such step in its error,
# or good company would make a point of any faint knot.
_ODDS, _ERROR_STEP = 3.0, 0.07


class Odds(NamedTuple):
    """On a size of zero: from a source's `own` size, and `overall`, with the others counted in."""

    own: Each
    overall: Each
    error: Each

    @property
    def are_points(self) -> Bool[np.ndarray, " sources"]:
        return (self.own > self.error / _ERROR_STEP) & (self.overall > _ODDS)

    @property
    def stakes(self) -> Each:
        """The share of each flux worth showing as a point. It is less than the chance, since a
        false spike costs a knot more of its squared error than a missed one costs a point."""
        return self.overall / (self.overall + _ODDS) * np.maximum(1 - 1 / self.own, 0)


def odds_on_points(size: Each, error: Each) -> Odds:
    def over_a_point(variance: np.ndarray) -> np.ndarray:
        gain = (size / error) ** 2 - (size - _SIZES) ** 2 / variance
        return np.exp((gain / 2).clip(-30, 30)) * error / np.sqrt(variance)

    any_size = over_a_point(error**2).mean(axis=0)
    alike = over_a_point(error**2 + (_SCATTER * _SIZES) ** 2)
    resolved = np.vstack([any_size, any_size, (1 - _OUTLIERS) * alike + _OUTLIERS * any_size])
    counts = (1, 1, len(_SIZES))
    share = np.repeat(_POINT_SHARES, counts)[:, None]
    either = share + (1 - share) * resolved
    support = np.log(either).sum(axis=1) + np.log(np.repeat(np.divide(_KINDS, counts), counts))
    weights = np.exp(support - support.max())[:, None] / either
    overall = np.sum(weights * share, axis=0) / np.sum(weights * (1 - share) * resolved, axis=0)
    return Odds(1 / any_size, overall, error)
