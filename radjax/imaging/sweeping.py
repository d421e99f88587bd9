"""One problem fitted at a ladder of weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float

from radjax import checks
from radjax.imaging.fit import Fit
from radjax.imaging.probes import read
from radjax.imaging.reconstruction import reconstruct
from radjax.imaging.search import trial_of
from radjax.model import Grid, Observation
from radjax.penalties import Good

Column = Float[np.ndarray, " weights"]


@dataclass(frozen=True)
class Sweep:
    """In order of rising weight. The evidence rule wants `evidence` to be zero, the discrepancy
    rule wants `chi_squared` to be `data_count`, and `cross_validation` is best where least."""

    weights: Column
    fits: tuple[Fit, ...]
    chi_squared: Column
    parameters: Column  # how many numbers the data determine
    evidence: Column
    cross_validation: Column
    data_count: int


def sweep(
    observation: Observation,
    grid: Grid,
    penalty: Any = Good(),  # noqa: B008  (immutable)
    weights: Sequence[float] | None = None,
    **options: Any,
) -> Sweep:
    """Fit at each weight: by default seven, over three decades about the one that the data choose.

    It compiles once. The options are those of `reconstruct`.
    """
    checks.require(penalty is not None, "a sweep of the weight needs a penalty")
    if weights is None:
        chosen = reconstruct(observation, grid, penalty, **options).weight
        weights = (chosen * np.logspace(-1.5, 1.5, 7)).tolist()
    ladder = np.sort(checks.positive(weights, "weights").ravel())
    checks.require(len(ladder) > 0, "weights is empty")
    fits = tuple(reconstruct(observation, grid, penalty, weight, **options) for weight in ladder)
    runs = [fit.run for fit in fits]
    trials = [trial_of(x.setting, x.tuning, read(x.problem, x.state.point, 0.02)) for x in runs]
    names = ("chi_squared", "parameters", "evidence", "cross_validation")
    columns = {name: np.array([getattr(trial, name) for trial in trials]) for name in names}
    return Sweep(ladder, fits, data_count=runs[0].setting.data_count, **columns)
