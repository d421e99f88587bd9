"""Ways to maximize the penalized likelihood (14), and the one loop that runs them."""

from radjax.solvers.acceleration import SQUAREM, Anderson
from radjax.solvers.base import Solver, Step
from radjax.solvers.em import EM, em_step, m_step
from radjax.solvers.fixed_point import FixedPoint
from radjax.solvers.gradient import Gradient
from radjax.solvers.loop import History, State
from radjax.solvers.multiplicative import Multiplicative
from radjax.solvers.problem import Point, Problem, objective
from radjax.solvers.sage import SAGE
from radjax.solvers.scoring import FisherScoring
from radjax.solvers.smoothing import LinearFilter, LogFilter, MedianFilter, SmoothedEM

__all__ = [
    "EM",
    "SAGE",
    "SQUAREM",
    "Anderson",
    "FisherScoring",
    "FixedPoint",
    "Gradient",
    "History",
    "LinearFilter",
    "LogFilter",
    "MedianFilter",
    "Multiplicative",
    "Point",
    "Problem",
    "SmoothedEM",
    "Solver",
    "State",
    "Step",
    "em_step",
    "m_step",
    "objective",
]
