"""The solvers' names, for `radjax image --method` and `radjax compare`."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module

import radjax as rj

SOLVERS: dict[str, Callable[[], rj.Solver]] = {
    "scoring": lambda: rj.FisherScoring(),
    "em": lambda: rj.EM(),
    "sage": lambda: rj.SAGE(),
    "multiplicative": lambda: rj.Multiplicative(),
    "squarem": lambda: rj.SQUAREM(rj.Multiplicative()),
    "anderson": lambda: rj.Anderson(rj.Multiplicative()),
    "em-squarem": lambda: rj.SQUAREM(rj.EM()),
    "em-anderson": lambda: rj.Anderson(rj.EM()),
    "lbfgs": lambda: rj.Gradient(),
    "adam": lambda: rj.Gradient(import_module("optax").adam(0.05)),
    "ems-linear": lambda: rj.SmoothedEM(rj.LinearFilter()),
    "ems-log": lambda: rj.SmoothedEM(rj.LogFilter()),
    "ems-median": lambda: rj.SmoothedEM(rj.MedianFilter()),
}
