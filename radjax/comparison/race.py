"""`compare`: any solvers on one problem."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Float

from radjax import checks
from radjax.comparison.results import Comparison
from radjax.comparison.search import StepSearch, searched
from radjax.comparison.track import Track, image_of
from radjax.errors import InputError
from radjax.imaging import reconstruct
from radjax.imaging.solution import Sieve, checked_solver, checked_start, prepare
from radjax.model import Grid, Observation
from radjax.operators import Operator
from radjax.solvers import FisherScoring, Problem, Solver
from radjax.solvers.loop import begin, run

_STEPS = 1000
_OPTIMUM_TOLERANCE = 1e-3


def compare(
    observation: Observation,
    grid: Grid,
    solvers: Mapping[str, Solver | StepSearch],
    penalty: Any = None,
    weight: Any = None,
    *,
    truth: Float[ArrayLike, "ny nx"] | None = None,
    keep: Iterable[int] = (),
    max_steps: int | None = None,
    max_seconds: float | None = None,
    tolerance: float = 0.1,
    start: Float[ArrayLike, "ny nx"] | None = None,
    operator: str | Operator | None = None,
    sieve: Sieve | None = None,
    callback: Callable[[str], Any] | None = None,
) -> Comparison:
    """Race `solvers` on (14), with the same operator, loop and start.

    Each runs until it is within `tolerance` nats of the optimum (never, if that is 0), or for
    `max_steps` (1000) or about `max_seconds`, but at least to the last step in `keep`, at which
    its image is kept. A weight left out is chosen from the data, once for all. `truth` is the sky
    that errors are measured from. `callback` gets each solver's name before its turn.
    """
    if not isinstance(solvers, Mapping) or not solvers:
        raise InputError(f'solvers must be a dictionary such as {{"EM": EM()}}, not {solvers!r}')
    kept = frozenset(
        checks.whole_number(step, "each step to keep", 0)
        for step in (keep if isinstance(keep, Iterable) else [keep])
    )
    steps = checks.whole_number(
        max([_STEPS, *kept]) if max_steps is None else max_steps, "max_steps"
    )
    if kept and max(kept) > steps:
        raise InputError(f"step {max(kept)} cannot be kept, since max_steps is {steps}")
    seconds = np.inf if max_seconds is None else float(checks.positive(max_seconds, "max_seconds"))
    tolerance = float(checks.positive(tolerance, "tolerance", or_zero=True))
    likelihood = prepare(observation, grid, operator, sieve)
    sky = None if truth is None else np.asarray(grid.image(truth, "truth"))
    checks.require(sky is None or sky.any(), "truth is empty, so no relative error exists")
    first = checked_start(start, grid)
    first = None if first is None else likelihood.operator.coefficients(first)

    chosen = penalty is not None and (weight is None or isinstance(weight, str))
    problem = Problem.of(likelihood, penalty, 1.0 if chosen else weight)
    for entry in solvers.values():
        solver = entry.at(1.0) if isinstance(entry, StepSearch) else entry
        checked_solver(solver, steps)[0].check(problem)
    if chosen:
        fit = reconstruct(observation, grid, penalty, weight, operator=operator, sieve=sieve)
        problem = Problem.of(likelihood, penalty, fit.weight)

    judge = FisherScoring()
    best = run(problem, judge, begin(problem, judge, first), None, _OPTIMUM_TOLERANCE)[0]
    optimum, certain = float(best.point.objective), bool(best.converged)
    checks.require(np.isfinite(optimum), "the objective is not finite at the start")
    track = Track(problem, first, image_of(problem, best), np.inf, steps, seconds, kept)
    track = track if sky is None else replace(track, truth=sky)
    track = replace(track, finish=optimum - tolerance) if certain and tolerance else track
    runs = {}
    for name, entry in solvers.items():
        if callback is not None:
            callback(name)
        runs[name] = searched(track, entry) if isinstance(entry, StepSearch) else track.run(entry)
    highest = max(float(each.objective.max()) for each in runs.values())
    # A rival that only shades the judge must not move the line at which the others were stopped.
    if not certain or not tolerance or highest > optimum + tolerance:
        optimum, certain = max(optimum, highest), certain and highest < optimum + 0.1
    return Comparison(runs, optimum, certain, tolerance, float(problem.weight), sky is not None)
