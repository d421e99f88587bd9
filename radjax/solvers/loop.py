"""The one loop that runs every solver, and owns stopping and history."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PyTree

from radjax.compiling import compiled
from radjax.likelihoods.likelihood import Unknowns
from radjax.linear import Scalar, select
from radjax.operators.base import Image
from radjax.operators.sharded import agreed
from radjax.solvers.base import Solver
from radjax.solvers.problem import Point, Problem, resolution

TOLERANCE = 0.05
# `run` comes back to Python about this often, for progress, checkpoints and Ctrl-C.
_SECONDS_PER_CHUNK = 0.25
_STEPS_PER_CHUNK = 1024


class History(NamedTuple):
    """After each step. Operator uses are cumulative, and count 𝒜 and 𝒜* together as one."""

    objective: Float[Array, " steps"]
    operator_uses: Int[Array, " steps"]


def no_history() -> History:
    return History(np.zeros(0), np.zeros(0, int))  # type: ignore[arg-type]


class State(NamedTuple):
    """All that a run needs to go on."""

    point: Point
    memory: PyTree
    steps: Int[Array, ""]
    uses: Int[Array, ""]
    gap: Scalar  # the latest estimate, in nats
    next_check: Int[Array, ""]  # the step at which the gap may next be estimated
    converged: Bool[Array, ""]
    stuck: Bool[Array, ""]  # no step helps, or the last one left the model's domain


@compiled
def begin(problem: Problem, solver: Solver, start: Unknowns | Image | None = None) -> State:
    """The state before the first step, from unknowns, a sky, or else a uniform sky."""
    unknowns = start if isinstance(start, Unknowns) else problem.likelihood.start(start)
    point = problem.evaluate(unknowns)
    zero, no = jnp.zeros((), int), jnp.zeros((), bool)
    gap, stuck = jnp.full((), jnp.inf, float), ~jnp.isfinite(point.objective)
    return State(point, solver.init(problem, point), zero, zero + 1, gap, zero, no, stuck)


def advance(
    problem: Problem,
    solver: Solver,
    state: State,
    until: ArrayLike,
    tolerance: ArrayLike | None,
    capacity: int,
) -> tuple[State, History]:
    """Step until convergence or step number `until`, but at most `capacity` times.

    A `tolerance` of None never stops early. The history repeats its last entry to the end.
    """
    first = state.steps

    def step(carry: tuple[State, History]) -> tuple[State, History]:
        state = _step(problem, solver, carry[0], tolerance)
        latest = History(state.point.objective, state.uses)
        return state, jax.tree.map(
            lambda h, x: h.at[state.steps - first - 1].set(x), carry[1], latest
        )

    def unfinished(carry: tuple[State, History]) -> Array:
        steps = carry[0].steps
        return ~_over(carry[0], tolerance) & (steps < until) & (steps - first < capacity)

    empty = History(jnp.zeros(max(capacity, 1)), jnp.zeros(max(capacity, 1), int))
    state, history = lax.while_loop(unfinished, step, (state, empty))
    taken = jnp.arange(max(capacity, 1)) < state.steps - first
    return state, select(taken, history, History(state.point.objective, state.uses))


_advance = compiled(partial(advance, capacity=_STEPS_PER_CHUNK))


def _over(state: State, tolerance: ArrayLike | None) -> Any:
    return jnp.zeros((), bool) if tolerance is None else state.converged | state.stuck


def _step(problem: Problem, solver: Solver, state: State, tolerance: ArrayLike | None) -> State:
    limit = jnp.asarray(0.0 if tolerance is None else tolerance, float)
    step = solver.step(problem, state.point, state.memory, limit)
    valid = jnp.isfinite(step.point.objective)
    point = select(valid, step.point, state.point)
    steps, uses, next_check = state.steps + 1, state.uses + step.uses, state.next_check
    gap, stuck = jnp.asarray(step.gap, float), ~valid | step.stuck
    if not solver.knows_gap and tolerance is not None:
        # A small gain only makes convergence worth checking: EM crawls thousands of nats short.
        slow = abs(point.objective - state.point.objective) < limit
        due = stuck | (slow & (steps >= next_check))

        def check() -> tuple[Scalar, Array]:
            gap, cost = solver.gap(problem, point, step.memory)
            return jnp.asarray(gap, float), jnp.asarray(cost, int)

        gap, cost = lax.cond(due, check, lambda: (state.gap, jnp.zeros((), int)))
        uses += cost
        next_check = jnp.where(due, steps + jnp.maximum(steps // 4, cost), next_check)
    converged = valid & (limit > 0) & (gap <= limit + resolution(point))
    return State(point, step.memory, steps, uses, gap, next_check, converged, stuck)


def run(
    problem: Problem,
    solver: Solver,
    state: State,
    max_steps: int | None = None,
    tolerance: float = TOLERANCE,
    callback: Callable[[State, History], Any] | None = None,
) -> tuple[State, History]:
    """`advance` from Python, a fraction of a second at a time, to step number `max_steps`.

    `callback` gets the state and the history so far, and stops the run by returning True, which
    it must do on all hosts or on none.
    A tolerance of 0 runs every step. How the run is cut into chunks never changes its result.
    """
    last = solver.default_steps if max_steps is None else max_steps
    limit = np.asarray(float(tolerance)) if tolerance > 0 else None
    history, chunk = no_history(), 1
    while (done := int(state.steps)) < last:
        if limit is not None and (state.converged or state.stuck):
            break
        started = time.perf_counter()
        state, more = _advance(problem, solver, state, np.asarray(min(done + chunk, last)), limit)
        taken = int(state.steps) - done
        history = jax.tree.map(lambda h, x, n=taken: np.append(h, np.asarray(x)[:n]), history, more)
        pace = taken * _SECONDS_PER_CHUNK / (time.perf_counter() - started)
        chunk = agreed(int(np.clip(pace, 1, min(16 * chunk, _STEPS_PER_CHUNK))), state.steps)
        if callback is not None and callback(state, history) is True:
            break
    return state, history
