"""A fit in progress: the solves and revisions in turn, with progress, Ctrl-C and resumption."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jaxtyping import PyTree

from radjax.errors import InputError
from radjax.imaging.search import FINAL, STEPS_PER_ROUND, Plan, revise
from radjax.imaging.setting import Setting, Tuning
from radjax.likelihoods.likelihood import Unknowns
from radjax.operators.base import Image
from radjax.operators.sharded import agreed
from radjax.penalties.naming import to_record
from radjax.solvers import FisherScoring, History, Problem, Solver, State, loop


@dataclass(frozen=True)
class Run:
    """`state` belongs to the current round. `history` covers all rounds, at the nominal noise,
    and `earlier` counts the steps and operator uses before this one."""

    setting: Setting
    solver: Solver
    solver_name: str  # A saved fit keeps this, and not its solver.
    start: Image
    plan: Plan
    tuning: Tuning
    problem: Problem
    state: State
    history: History
    earlier: tuple[int, int] = (0, 0)
    interrupted: bool = False

    @classmethod
    def beginning(
        cls,
        setting: Setting,
        plan: Plan,
        tuning: Tuning,
        solver: Solver,
        start: Image,
        unknowns: Unknowns | None = None,
    ) -> Self:
        problem = setting.problem(tuning)
        if unknowns is None:
            unknowns = Unknowns(start, tuple(x.start() for x in problem.likelihood.components))
        state = loop.begin(problem, solver if plan.stage == FINAL else FisherScoring(), unknowns)
        if state.stuck:
            raise InputError(
                "the objective is not finite at the start: the penalty is infinite there, or the "
                "sky is so much brighter than the noise that the model covariance is singular"
            )
        name, history = type(solver).__name__, loop.no_history()
        return cls(setting, solver, name, start, plan, tuning, problem, state, history)

    def goal(self, tolerance: float | None) -> float:
        """The gap at which the final fit stops. A learned prior is not worth solving exactly."""
        learned = self.plan.tolerance / 2 if self.plan.adaptations else 0
        return max(loop.TOLERANCE, learned) if tolerance is None else tolerance

    def continuing(self, other: "Run", tolerance: float | None) -> Self:
        """This run's arguments, from where another one stopped."""
        for (name, mine), theirs in zip(
            self._given().items(), other._given().values(), strict=True
        ):
            own, saved = jax.tree.leaves(mine), jax.tree.leaves(theirs)
            if len(own) != len(saved) or not all(map(np.array_equal, own, saved)):
                raise InputError(f"the fit to resume was begun with {name}")
        tuning = other.tuning
        fresh = self.beginning(
            self.setting, other.plan, tuning, self.solver, other.start, other.state.point.unknowns
        )
        state = other.state._replace(
            point=restored(fresh.state.point, other.state.point),
            memory=restored(fresh.state.memory, other.state.memory),
        )
        if other.plan.stage == FINAL:  # The tolerance may be tighter this time.
            state = state._replace(converged=state.converged & (state.gap <= other.goal(tolerance)))
        return replace(fresh, state=state, history=other.history, earlier=other.earlier)

    def _given(self) -> dict[str, PyTree]:
        """All that defines the problem, under the words for a change in it."""
        setting, grid, observation = self.setting, self.setting.grid, self.setting.observation
        instrument = observation.instrument
        return {
            "other data": observation.covariance,
            "other flags or weights": (observation.mask, observation.weights),
            "another instrument": (instrument, instrument.phase_tracked, instrument.beam is None),
            "another grid": (grid.shape, grid.pixel_size, grid.pixels, grid.mask),
            "another penalty": to_record(self.tuning.penalty),
            "another weight": self.plan.rule or self.tuning.weight,
            "another solver": self.solver_name,
            "another choice of gains or sieve": (setting.gains, setting.sieve is None),
        }


def restored(fresh: PyTree, saved: PyTree) -> PyTree:
    """`fresh` with the saved arrays in place of its own, unless they are of another form."""
    own, structure = jax.tree.flatten(fresh)
    leaves = jax.tree.leaves(saved)
    if [np.shape(x) for x in own] != [np.shape(x) for x in leaves]:
        return fresh
    return jax.tree.unflatten(structure, leaves)


class Progress(NamedTuple):
    """`gap` is in nats, within the stage. `fit` is the estimate so far, and can be resumed."""

    stage: str
    steps: int
    objective: float
    gap: float
    fit: Any

    @classmethod
    def of(cls, run: Run, as_fit: Callable[[Run], Any]) -> "Progress":
        objective = run.history.objective
        return cls(
            run.plan.stage, len(objective), float(objective[-1]), float(run.state.gap), as_fit(run)
        )


def finish(
    run: Run, max_steps: int, tolerance: float | None, watch: Callable[[Run], Any] | None
) -> Run:
    """Run to the end, or until `watch` returns True or the user presses Ctrl-C."""
    latest = run

    def record(state: State, history: History) -> bool:
        nonlocal latest
        more = run.tuning.inflation * history.objective, run.earlier[1] + history.operator_uses
        latest = replace(run, state=state, history=History._make(map(np.append, run.history, more)))
        if agreed(watch is not None and _is_true(watch(latest)), state.steps):
            latest = replace(latest, interrupted=True)
        return latest.interrupted

    try:
        while run.plan.stage != FINAL:
            # Another solver's steps are counted afresh, once the weight is known.
            left = max_steps - run.earlier[0] if isinstance(run.solver, FisherScoring) else np.inf
            steps = int(min(STEPS_PER_ROUND, left))
            loop.run(run.problem, FisherScoring(), run.state, steps, run.plan.tolerance, record)
            if latest.interrupted or latest.state.steps >= left:
                return latest
            latest = run = _next_round(latest)
        loop.run(
            run.problem,
            run.solver,
            run.state,
            max_steps - run.earlier[0],
            run.goal(tolerance),
            record,
        )
    except KeyboardInterrupt:
        return replace(latest, interrupted=True)
    return latest


def _is_true(answer: Any) -> bool:
    """NumPy's and JAX's True count. A number that a callback returns in passing does not."""
    is_scalar = isinstance(answer, np.generic | np.ndarray | jax.Array) and answer.ndim == 0
    return (answer.item() if is_scalar else answer) is True


def _next_round(run: Run) -> Run:
    state = run.state
    solved = bool(state.converged) or bool(state.stuck)
    plan, tuning, unknowns, uses = revise(
        run.setting, run.plan, run.tuning, run.problem, state.point, solved
    )
    if plan.stage == FINAL and not isinstance(run.solver, FisherScoring):
        return Run.beginning(run.setting, plan, tuning, run.solver, run.start)
    earlier = run.earlier[0] + int(state.steps), run.earlier[1] + int(state.uses) + uses
    fresh = Run.beginning(run.setting, plan, tuning, run.solver, run.start, unknowns)
    return replace(fresh, history=run.history, earlier=earlier)
