"""A fair race between solvers."""

from radjax.comparison.race import compare
from radjax.comparison.results import Comparison, Run
from radjax.comparison.search import StepSearch

__all__ = ["Comparison", "Run", "StepSearch", "compare"]
