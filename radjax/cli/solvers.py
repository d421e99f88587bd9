"""The solvers' names, for `radjax image --method` and `radjax compare`."""

from __future__ import annotations

from collections.abc import Callable

import radjax as rj

SOLVERS: dict[str, Callable[[], rj.Solver]] = {
    "scoring": lambda: rj.FisherScoring(),
    "em": lambda: rj.EM(),
    "multiplicative": lambda: rj.Multiplicative(),
    "sage": lambda: rj.SAGE(),
}
