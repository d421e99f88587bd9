from typing import NamedTuple

from radjax.imaging.fit import Fit
from radjax.imaging.solution import checked_solver, checked_start, prepare
from radjax.solvers import Problem
from radjax.solvers.loop import TOLERANCE, begin, run


class Progress(NamedTuple):
    stage: str
    steps: int
    objective: float
    gap: float


def reconstruct(
    observation,
    grid,
    penalty=None,
    weight=None,
    *,
    solver=None,
    max_steps=None,
    tolerance=TOLERANCE,
    start=None,
    operator=None,
    sieve=None,
):
    problem = Problem.of(prepare(observation, grid, operator, sieve), penalty, weight)
    solver, steps = checked_solver(solver, max_steps)
    solver.check(problem)
    state, history = run(
        problem, solver, begin(problem, solver, checked_start(start, grid)), steps, tolerance
    )
    image = problem.operator.render(state.point.unknowns.sky)
    return Fit(
        image,
        float(problem.weight),
        bool(state.converged),
        int(state.steps),
        history,
        observation,
        grid,
        problem,
        state.point,
    )
