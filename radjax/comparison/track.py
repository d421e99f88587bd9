"""One problem, one start and one finish line, on which each solver is timed."""

import time
from dataclasses import dataclass

import jax
import numpy as np

from radjax.comparison.results import Plane, Run
from radjax.operators.base import Image
from radjax.solvers import History, Problem, Solver, State
from radjax.solvers.loop import begin, run

_SAMPLES_PER_DECADE = 10
_render = jax.jit(lambda operator, sky: operator.render(sky))


def image_of(problem: Problem, state: State) -> Plane:
    return np.asarray(_render(problem.operator, state.point.unknowns.sky))


@dataclass(frozen=True)
class Track:
    """A run ends at the objective `finish`, so that no solver pays for its own stopping test."""

    problem: Problem
    start: Image | None
    truth: Plane
    finish: float
    max_steps: int
    max_seconds: float
    keep: frozenset[int]

    def first_step(self, solver: Solver) -> tuple[State, State, float]:
        """The states before and after one step, and the seconds that they took."""
        started = time.perf_counter()
        before = begin(self.problem, solver, self.start)
        after = run(self.problem, solver, before, 1, 0)[0]
        return before, after, time.perf_counter() - started

    def compile_seconds(self, solver: Solver) -> float:
        return max(self.first_step(solver)[2] - self.first_step(solver)[2], 0.0)

    def heat(self, solver: Solver, most_uses: float) -> tuple[float, float]:
        """An untimed run's rank: its operator uses to the finish, and minus its last objective.

        It gives up once it has spent `most_uses`, and then needs infinitely many.
        """
        deadline = time.perf_counter() + self.max_seconds

        def over(state: State, history: History) -> bool:
            spent = state.uses >= most_uses or time.perf_counter() > deadline
            return bool(spent or state.stuck or history.objective.max() >= self.finish)

        first = begin(self.problem, solver, self.start)
        objective, uses = run(self.problem, solver, first, self.max_steps, 0, over)[1]
        return min(uses[objective >= self.finish], default=np.inf), -float(objective[-1])

    def run(self, solver: Solver) -> Run:
        compiling = self.compile_seconds(solver)
        started = time.perf_counter()
        state = jax.block_until_ready(begin(self.problem, solver, self.start))
        elapsed = time.perf_counter() - started
        objective, uses = [float(state.point.objective)], [int(state.uses)]
        samples, images = [], {}
        for stop in self._stops():
            started = time.perf_counter()
            state, history = run(self.problem, solver, state, stop, 0)
            elapsed += time.perf_counter() - started
            objective.extend(np.asarray(history.objective))
            uses.extend(np.asarray(history.operator_uses))
            image = image_of(self.problem, state)
            error = np.sum((image - self.truth) ** 2) / np.sum(self.truth**2)
            samples.append((stop, elapsed, error))
            if stop in self.keep:
                images[stop] = image
            over = max(objective) >= self.finish or state.stuck or elapsed > self.max_seconds
            if over and len(images) == len(self.keep):
                break
        sampled, clock, errors = map(np.array, zip(*samples, strict=True))
        costs = np.array(uses)
        seconds = np.interp(costs, costs[sampled], clock)
        values = np.array(objective)
        return Run(solver, values, costs, seconds, sampled, errors, image, images, compiling)

    def _stops(self) -> list[int]:
        count = 2 + int(_SAMPLES_PER_DECADE * np.log10(self.max_steps))
        spaced = np.geomspace(1, self.max_steps, count).round().astype(int)
        return sorted({0, *spaced.tolist(), *self.keep})
