"""Ways to maximize the penalized likelihood (14), and the one loop that runs them."""

from radjax.solvers.base import Solver, Step
from radjax.solvers.loop import History, State
from radjax.solvers.problem import Point, Problem, objective
from radjax.solvers.scoring import FisherScoring

__all__ = ["FisherScoring", "History", "Point", "Problem", "Solver", "State", "Step", "objective"]
