"""Extrapolation of any fixed-point solver, in ln s. A jump that does not help is dropped."""

from typing import ClassVar, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, ArrayLike, Float, PyTree

from radjax import checks, hermitian
from radjax.errors import InputError
from radjax.linear import Scalar, select
from radjax.penalties.base import safe_log
from radjax.solvers.base import Solver, Step
from radjax.solvers.fixed_point import FixedPoint
from radjax.solvers.problem import Point, Problem

Vector = Float[Array, " unknowns"]

# The most that one jump may change ln s. EM is very slow to mend a pixel that has been made faint.
_LONGEST = 1.0


class _Accelerated(Solver):
    solver: FixedPoint
    default_steps: ClassVar[int] = 20_000

    def __check_init__(self) -> None:
        if not isinstance(self.solver, FixedPoint):
            raise InputError(
                f"{type(self).__name__} accelerates EM(), SAGE(), Multiplicative() or "
                f"SmoothedEM(...), not {self.solver!r}"
            )

    def check(self, problem: Problem) -> None:
        self.solver.check(problem)

    def gap(self, problem: Problem, point: Point, memory: PyTree) -> tuple[Scalar, ArrayLike]:
        return self.solver.gap(problem, point, memory.inner)


def _vector(point: Point) -> Vector:
    return ravel_pytree(point.unknowns._replace(sky=safe_log(point.unknowns.sky)))[0]


def _metric(point: Point) -> Vector:
    """Weights for changes in `_vector`: faint pixels, whose logs never settle, count little."""
    sky, extras = point.unknowns
    return ravel_pytree((jnp.sqrt(sky / sky.mean()), [jnp.ones_like(x) for x in extras]))[0]


def _jump(problem: Problem, point: Point, target: Vector) -> Point:
    change = jnp.clip(target - _vector(point), -_LONGEST, _LONGEST)
    values, unravel = ravel_pytree(point.unknowns)
    moved = unravel(values + change)._replace(sky=unravel(values * jnp.exp(change)).sky)
    return problem.evaluate(moved)


class _SquaremMemory(NamedTuple):
    inner: PyTree
    limit: Scalar  # on the step length


class SQUAREM(_Accelerated):
    """Varadhan and Roland's squared extrapolation: two steps of `solver`, a jump, and a third.

    It is monotone if `solver` is.
    """

    def init(self, problem: Problem, point: Point) -> _SquaremMemory:
        return _SquaremMemory(self.solver.init(problem, point), jnp.full((), 4.0, float))

    def step(
        self, problem: Problem, point: Point, memory: _SquaremMemory, tolerance: Scalar
    ) -> Step:
        origin, metric = _vector(point), _metric(point)

        def lengths(first: Vector, second: Vector) -> tuple[Vector, Vector, Scalar]:
            r, v = first - origin, second - 2 * first + origin
            length = jnp.linalg.norm(metric * r) / jnp.linalg.norm(metric * v)
            return r, v, jnp.clip(jnp.nan_to_num(length), 1, memory.limit)

        # One loop for all three steps, so that `solver` compiles once.
        def stage(index: Array, carry: tuple) -> tuple:
            older, old, inner, uses, _, _ = carry
            r, v, length = lengths(_vector(older), _vector(old))
            target = origin + 2 * length * r + length**2 * v
            start = lax.cond(index == 2, lambda: _jump(problem, old, target), lambda: old)
            step = self.solver.step(problem, start, inner, tolerance)
            if self.solver.monotone:
                helped = step.point.objective >= old.objective
            else:
                moves = (_vector(step.point) - _vector(start), r)
                after, before = (jnp.linalg.norm(metric * move) for move in moves)
                helped = jnp.isfinite(step.point.objective) & (after <= 2 * before)
            kept = (index < 2) | helped
            new, inner = select(kept, (step.point, step.memory), (old, inner))
            return old, new, inner, uses + step.uses, kept, length

        first = point, point, memory.inner, jnp.ones((), int), jnp.ones((), bool), memory.limit
        _, point, inner, uses, kept, length = lax.fori_loop(0, 3, stage, first)
        limit = jnp.where(kept, jnp.maximum(memory.limit, 4 * length), jnp.maximum(length / 4, 1))
        return Step(point, _SquaremMemory(inner, limit), uses)


class _AndersonMemory(NamedTuple):
    inner: PyTree
    images: Float[Array, "depth unknowns"]  # the map's latest results, newest first
    residuals: Float[Array, "depth unknowns"]  # each of those, less its argument
    steps: Array
    damping: Scalar


class Anderson(_Accelerated):
    """Anderson's method: a step of `solver`, then a jump to the mixture of the last `depth` steps
    with the least residual. It is monotone if `solver` is."""

    depth: int = eqx.field(static=True, default=8)

    def __check_init__(self) -> None:
        checks.whole_number(self.depth, "depth")

    def init(self, problem: Problem, point: Point) -> _AndersonMemory:
        empty = jnp.zeros((self.depth, len(_vector(point))))
        inner = self.solver.init(problem, point)
        return _AndersonMemory(inner, empty, empty, jnp.zeros((), int), jnp.full((), 1e-3, float))

    def step(
        self, problem: Problem, point: Point, memory: _AndersonMemory, tolerance: Scalar
    ) -> Step:
        step = self.solver.step(problem, point, memory.inner, tolerance)
        image, metric = _vector(step.point), _metric(point)
        residual = image - _vector(point)
        known = (jnp.arange(self.depth) < memory.steps)[:, None]
        differences = jnp.where(known, metric * (residual - memory.residuals), 0)
        gram, size = differences @ differences.T, jnp.sum((metric * residual) ** 2)
        ridge = memory.damping * size + 1e-12 * jnp.trace(gram) + jnp.finfo(gram.dtype).tiny
        inverse = hermitian.invert(gram + ridge * jnp.eye(self.depth))[0]
        mixture = inverse @ (differences @ (metric * residual))
        trial = _jump(problem, step.point, image - mixture @ (image - memory.images))
        if self.solver.monotone:
            kept = helped = trial.objective >= step.point.objective
        else:
            # With no objective to consult, a jump is judged one step late, by its residual.
            helped = size <= jnp.sum((metric * memory.residuals[0]) ** 2)
            kept = helped & jnp.isfinite(trial.objective)
        memory = _AndersonMemory(
            step.memory,
            jnp.concatenate([image[None], memory.images[:-1]]),
            jnp.concatenate([residual[None], memory.residuals[:-1]]),
            memory.steps + 1,
            jnp.clip(memory.damping * jnp.where(helped, 1 / 3, 4), 1e-12, 1e2),
        )
        return Step(select(kept, trial, step.point), memory, step.uses + 1)
