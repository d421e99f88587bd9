"""What a solver offers. Stopping, history and progress belong to the loop."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import ArrayLike, PyTree

from radjax.linear import Scalar
from radjax.solvers.newton import remaining_gap
from radjax.solvers.problem import Point, Problem


class Step(NamedTuple):
    point: Point
    memory: PyTree  # whatever the solver carries to its next step
    uses: ArrayLike  # of the pair 𝒜, 𝒜*
    gap: ArrayLike = jnp.inf  # in nats, from solvers that learn it as they step
    stuck: ArrayLike = False  # true if no further step can help


class Solver(eqx.Module):
    """Subclasses give `step`, and `init` if they carry anything between steps."""

    default_steps: ClassVar[int] = 100_000
    knows_gap: ClassVar[bool] = False  # true if each Step has its gap, so that `gap` is not needed

    def check(self, problem: Problem) -> None:
        """Raise InputError if this solver does not fit the problem."""

    def init(self, problem: Problem, point: Point) -> PyTree:
        return None

    @abstractmethod
    def step(self, problem: Problem, point: Point, memory: PyTree, tolerance: Scalar) -> Step: ...

    def gap(self, problem: Problem, point: Point, memory: PyTree) -> tuple[Scalar, ArrayLike]:
        """How many nats are left to gain, and the operator uses spent on finding out."""
        return remaining_gap(problem, point)
