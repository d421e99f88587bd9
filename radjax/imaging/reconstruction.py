"""`reconstruct`: from an observation to an image, with nothing to tune."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
from jaxtyping import ArrayLike, Float

from radjax import checks
from radjax.errors import InputError
from radjax.imaging import detection, misfit, weights
from radjax.imaging.field import default_grid
from radjax.imaging.fit import Fit
from radjax.imaging.running import Progress, Run, finish
from radjax.imaging.search import FINAL, Plan
from radjax.imaging.setting import Setting, Tuning
from radjax.imaging.solution import Sieve, checked_solver, checked_start, checked_tolerance, prepare
from radjax.likelihoods import Likelihood, UnknownGains
from radjax.model import Grid, Observation
from radjax.operators import Operator
from radjax.operators.base import Image
from radjax.penalties import Good
from radjax.penalties.adaptive import Adaptive
from radjax.penalties.base import as_penalty
from radjax.solvers import FisherScoring, Problem, Solver


def reconstruct(
    observation: Observation,
    grid: Grid | None = None,
    penalty: Any = "auto",
    weight: ArrayLike | str | None = None,
    *,
    solver: Solver | None = None,
    max_steps: int | None = None,
    tolerance: float | None = None,
    start: Float[ArrayLike, "ny nx"] | None = None,
    gains: str | None = None,
    sieve: Sieve | None = None,
    operator: str | Operator | None = None,
    dtype: Any = "float64",
    devices: Sequence[Any] | None = None,
    callback: Callable[[Progress], Any] | None = None,
    resume: Fit | None = None,
) -> Fit:
    """Estimate the sky. With a penalty and a weight this maximizes exactly (14), P = L − αΦ.

    grid: by default `default_grid(observation)`.
    penalty: "auto" is the adaptive prior with point sources, or `Good()` if a weight, a sieve or
        another solver is given. None is plain maximum likelihood; any JAX function also serves.
    weight: α, or a rule: "evidence", "cross-validation" or "discrepancy". Left out, a rule chooses.
    solver: by default `FisherScoring()`, which also chooses the weight for any other.
    tolerance: the gap to stop at, in nats; 0 runs exactly `max_steps`. By default 0.05, or for
        the adaptive prior 0.02 for each parameter that the data fix, and at least 0.5.
    start: a positive image, in place of the uniform one.
    gains: "constant" or "look" fits each antenna's complex gain with the sky.
    sieve: restricts the sky to smooth basis functions.
    operator, dtype, devices: see `make_operator` and `shard`.
    callback: gets a `Progress` a few times a second, and stops the fit by returning True.
    resume: an unfinished fit to go on from, given with the arguments that began it.

    Ctrl-C returns the estimate so far, with `interrupted` true.
    """
    if not checks.is_concrete(observation, weight, start):
        raise InputError("reconstruct cannot run under jit or vmap: use solve, its pure core")
    if resume is not None and not isinstance(resume, Fit):
        raise InputError(f"resume must be a Fit, as read_fit gives, not {type(resume).__name__}")
    if callback is not None and (isinstance(callback, type) or not callable(callback)):
        raise InputError("callback must be a function of a Progress, such as Checkpoint(path)")
    grid = default_grid(observation) if grid is None else grid
    solver, max_steps = checked_solver(solver, max_steps)
    if tolerance is not None:
        tolerance = float(checked_tolerance(tolerance))
    setting = make_setting(observation, grid, gains, sieve, operator, dtype, devices)
    first = first_sky(setting.likelihood, checked_start(start, grid))
    plain = isinstance(solver, FisherScoring)
    if isinstance(penalty, str):
        checks.one_of(penalty, ["auto"], "a penalty that is not an object such as Good()")
        if getattr(solver, "monotone", None) is False and weight is None:
            penalty = None  # It smooths in place of a penalty.
        elif plain and sieve is None and (weight is None or isinstance(weight, str)):
            penalty = Adaptive.uniform(grid.shape)
        else:
            penalty = Good()

    if isinstance(weight, str) or (weight is None and penalty is not None):
        if penalty is None:
            raise InputError(f"weight={weight!r} needs a penalty, and penalty is None")
        rule = weights.rule_for(weight, as_penalty(penalty), observation.weights is None)
        plan = Plan(rule, reweighings=Plan.reweighings * plain)
        tuning = _first_tuning(setting, plan, Problem.of(setting.likelihood, penalty, 1), first)
    else:
        problem = Problem.of(setting.likelihood, penalty, weight)
        plan, tuning = Plan(None, FINAL), Tuning(problem.penalty, float(problem.weight))
    solver.check(setting.problem(tuning))
    run = Run.beginning(setting, plan, tuning, solver, first)
    if resume is not None:
        run = run.continuing(resume.run, tolerance)
    watch = None if callback is None else lambda run: callback(Progress.of(run, Fit))
    return Fit(finish(run, max_steps, tolerance, watch))


def make_setting(
    observation: Observation,
    grid: Grid,
    gains: str | None = None,
    sieve: Sieve | None = None,
    operator: str | Operator | None = None,
    dtype: Any = "float64",
    devices: Sequence[Any] | None = None,
) -> Setting:
    likelihood = prepare(observation, grid, operator, sieve, devices, dtype)
    if gains is not None:
        likelihood = likelihood.including(UnknownGains.of(observation, gains))
    if grid.pointing is None and observation.provenance.pointing is not None:
        pointing = observation.provenance.pointing
        grid = Grid(grid.shape, grid.pixel_size, grid.pixels, mask=grid.mask, pointing=pointing)
    return Setting(observation, grid, likelihood, gains, sieve)


@jax.jit
def first_sky(likelihood: Likelihood, start: Image | None) -> Image:
    return likelihood.start(None if start is None else likelihood.operator.coefficients(start)).sky


def _first_tuning(setting: Setting, plan: Plan, problem: Problem, sky: Any) -> Tuning:
    tuning = Tuning(problem.penalty, weights.first_weight(problem, sky))
    if isinstance(problem.penalty, Adaptive) and not setting.is_ambiguous:
        tuning = tuning._replace(points=detection.empty_slots(setting))
    if setting.observation.weights is not None and plan.rule != "discrepancy":
        # Weights come in any unit. Starting from a modest signal-to-noise ratio is safe for all.
        tuning = tuning._replace(inflation=0.1 * setting.signal_level)
    if plan.reweighings and plan.rule == "evidence" and setting.is_station:
        # It will end on the Gaussian term, so it need not compile a fit by (4) first.
        tuning = tuning._replace(excess=misfit.EVEN)
    return tuning
