"""A fair step size for a gradient method: the best of many whole runs."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from radjax.comparison.results import Run
from radjax.comparison.track import Track
from radjax.solvers import Gradient

_PROBE = 1e-10
_MOST_RUNS = 24


@dataclass(frozen=True)
class StepSearch:
    """An entry for `compare`: `Gradient(optimizer, space)` at the `step_size` that does best.

    Give the optimizer a learning rate of one. The best size reaches the optimum in the fewest
    operator uses, or else ends highest, and is found to a factor of 1.8.
    """

    optimizer: Any
    space: str = "sqrt"

    def __post_init__(self) -> None:
        self.at(1.0)

    def at(self, step_size: float) -> Gradient:
        return Gradient(self.optimizer, self.space, step_size=step_size)


def searched(track: Track, search: StepSearch) -> Run:
    """Sizes are tried in quarters of a decade from the one that first moves a pixel by a tenth."""
    compiling, started = track.compile_seconds(search.at(_PROBE)), time.perf_counter()
    before, after = (
        np.asarray(s.point.unknowns.sky) for s in track.first_step(search.at(_PROBE))[:2]
    )
    middle = 0.1 * _PROBE / (abs(after - before).max() / before.mean() or _PROBE)
    ranks: dict[int, tuple[float, float]] = {}

    def entrant(quarters: int) -> Gradient:
        return search.at(middle * 10 ** (quarters / 4))

    wanted, best = {-4, -2, 0, 2, 4}, 0
    while wanted and len(ranks) < _MOST_RUNS:
        for quarters in sorted(wanted, reverse=True):  # The larger tend to finish, and set a limit.
            fewest = min((uses for uses, _ in ranks.values()), default=np.inf)
            ranks[quarters] = track.heat(entrant(quarters), fewest)
        best = min(sorted(ranks), key=ranks.__getitem__)
        wanted = {best - 2, best + 2} - ranks.keys() or {best - 1, best + 1} - ranks.keys()
    spent = time.perf_counter() - started
    return replace(track.run(entrant(best)), compile_seconds=compiling, search_seconds=spent)
