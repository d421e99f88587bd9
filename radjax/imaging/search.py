"""The rounds of an automatic fit. Between short solves it revises the weight, the noise level,
the point sources and the prior. All that it remembers is plain data, so a run can be resumed."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from radjax.imaging import detection, misfit, weights
from radjax.imaging.hedging import Hedge
from radjax.imaging.peaks import propose
from radjax.imaging.probes import Reading, read, roughness
from radjax.imaging.setting import Setting, Tuning
from radjax.imaging.weights import Trial
from radjax.likelihoods.components import UnknownNoise
from radjax.likelihoods.likelihood import Unknowns
from radjax.operators.sharded import gathered
from radjax.penalties.adaptive import Adaptive, adapt
from radjax.solvers import FisherScoring, Point, Problem, State, loop

FINAL = "final fit"
WEIGHING, ADAPTING = "choosing the weight", "adapting the prior"

_MOST_TRIALS = 16
_MOST_SEARCHES = 6
_ROUNDS_PER_SEARCH = 3
# In nats. A size is the last thing to settle, as the sky around a source trades flux with it.
_SIZE_TOLERANCE = 0.5
# A round need not converge: the next revision changes its problem anyway.
STEPS_PER_ROUND = 5
# The first adaptations are soft, or they would lock in the noise of the first smooth fit.
_SOFTNESS = (3.0, 1.7, 1.0, 1.0, 1.0)
# Below this many parameters there are no edges to adapt to, only noise.
_STRUCTURED = 8


@dataclass(frozen=True)
class Plan:
    """`rule` names the weight's rule. It is None for a given weight, which needs no rounds."""

    rule: str | None
    stage: str = WEIGHING
    # How often baselines may still be weighted by their misfit. Each time lets them misfit more.
    reweighings: int = 2
    tolerance: float = 20.0  # in nats, for the next solve
    trials: tuple[Trial, ...] = ()
    searches: int = 0
    tried: tuple[tuple[float, float], ...] = ()  # the places of candidates that have had a verdict
    hedges: tuple[Hedge, ...] = ()
    adaptations: int = 0
    resolution: float = 0.0


class Revision(NamedTuple):
    plan: Plan
    tuning: Tuning
    unknowns: Unknowns
    uses: int


def revise(
    setting: Setting, plan: Plan, tuning: Tuning, problem: Problem, point: Point, solved: bool
) -> Revision:
    """What to fit next. `solved` tells whether the last solve reached its tolerance."""
    reading = read(problem, point)
    plan = replace(plan, tolerance=max(1.0, 0.04 * reading.parameters))
    now = Revision(plan, tuning, point.unknowns, reading.uses)
    if plan.stage == ADAPTING:
        return _adapted(setting, now, problem, point, reading)
    now, settled = _weighed(setting, now, reading)
    if not (settled and solved) and len(now.plan.trials) < _MOST_TRIALS:
        return now
    now = now._replace(plan=replace(now.plan, trials=()))
    if (reweighed := _reweighed(setting, now, reading)) is not None:
        return reweighed
    if plan.adaptations or not isinstance(tuning.penalty, Adaptive):
        return now._replace(plan=replace(now.plan, stage=FINAL))
    now, changed = _searched(setting, now, point, reading)
    if changed:
        return now
    return _adapted(setting, now, problem, point, reading)


def trial_of(setting: Setting, tuning: Tuning, reading: Reading) -> Trial:
    # Any level of the sky costs a roughness penalty nothing, so that one parameter is not its own.
    owned = max(reading.sky_parameters - 1, 0.3 * reading.sky_parameters, 1e-9)
    spent = (tuning.penalty.degree or np.nan) * tuning.weight * reading.penalty
    return Trial(
        float(np.log(tuning.weight * tuning.inflation)),
        1.0 if spent == 0 else float(np.log(owned / spent)),
        reading.chi_squared * tuning.inflation,
        reading.parameters,
        reading.sky_parameters,
        setting.data_count,
    )


def _weighed(setting: Setting, now: Revision, reading: Reading) -> tuple[Revision, bool]:
    """With the next weight and noise level, and whether both have settled."""
    plan, tuning = now.plan, now.tuning
    scaled = setting.observation.weights is not None or tuning.excess is not None
    factor = misfit.inflation(setting, tuning, reading)
    trial = trial_of(setting, tuning, reading)
    if plan.rule == "evidence":  # It sets the prior's own weight, whatever the noise level.
        trial = trial._replace(log_weight=float(np.log(tuning.weight)))
    trials = (*plan.trials, trial)
    if plan.rule == "discrepancy":  # χ² = n means nothing once the noise is scaled to make it so.
        factor, scaled = 1.0, False
    move = weights.RULES[str(plan.rule)](trials)
    weight = tuning.weight * np.exp(move.step)
    steady = True
    if plan.rule == "evidence":
        steady = abs(np.log(factor / tuning.inflation)) < (0.1 if scaled else 0.2)
    else:  # These rules set the α of (14) itself.
        weight *= tuning.inflation / factor
    tuning = tuning._replace(weight=float(weight), inflation=factor)
    return now._replace(plan=replace(plan, trials=trials), tuning=tuning), move.settled and steady


def _reweighed(setting: Setting, now: Revision, reading: Reading) -> Revision | None:
    """With new weights by baseline length, if the misfit calls for them and they have changed."""
    plan, tuning = now.plan, now.tuning
    if plan.reweighings == 0 or plan.rule != "evidence":
        return None
    residual, excess = np.asarray(gathered(reading.residual)), None
    if setting.observation.weights is not None or tuning.inflation > 2:
        excess = misfit.excess(setting, residual)
    if excess is None:
        if tuning.excess is None or tuning.excess.shape != misfit.EVEN.shape:
            return None
        return now._replace(plan=replace(plan, reweighings=0), tuning=tuning._replace(excess=None))
    level = float(np.sum(setting.precision(excess) * residual**2) / setting.data_count)
    tuning = tuning._replace(excess=excess)
    level *= misfit.repetition(setting, tuning, reading)
    plan = replace(plan, reweighings=plan.reweighings - 1)
    return now._replace(plan=plan, tuning=tuning._replace(inflation=level))


def _searched(
    setting: Setting, now: Revision, point: Point, reading: Reading
) -> tuple[Revision, bool]:
    """With any new point sources. Candidates are tried aside, so that failures leave no trace."""
    plan, points = now.plan, now.tuning.points
    if points is None or plan.searches == _MOST_SEARCHES:
        return now, False
    found = propose(
        setting, point, reading.answer, np.reshape(plan.tried, (-1, 2)), detection.room(points)
    )
    if not len(found.fluxes):
        return now, False
    known = detection.occupied(points).sum()
    points, unknowns = detection.admit(points, point.unknowns, found)
    tuning = now.tuning._replace(points=points)
    if plan.rule == "evidence":  # Bright points were most of Φ, and kept the weight far too low.
        left = float(roughness(setting.problem(tuning), unknowns.sky))
        tuning = tuning._replace(weight=tuning.weight * reading.penalty / left)
    trial = Revision(plan, tuning, unknowns, now.uses)
    for _ in range(_ROUNDS_PER_SEARCH):
        problem = setting.problem(trial.tuning)
        state = _solved(problem, trial.unknowns, plan.tolerance)
        reading = read(problem, state.point)
        uses = trial.uses + int(state.uses) + reading.uses
        trial, settled = _weighed(
            setting, trial._replace(unknowns=state.point.unknowns, uses=uses), reading
        )
        if settled or plan.rule != "evidence":
            break
    state = _solved(problem, trial.unknowns, _SIZE_TOLERANCE)
    trial = trial._replace(unknowns=state.point.unknowns, uses=trial.uses + int(state.uses))
    real = setting.likelihood.index(UnknownNoise) is not None and trial.tuning.inflation > 2
    exact = not real and trial.tuning.excess is None
    verdict = detection.vet(setting, points, problem, state.point, exact)
    uses = trial.uses + verdict.uses
    changed = bool(verdict.passed[known:].any())
    fresh = [x for slot, each in verdict.hedges.items() if changed or slot >= known for x in each]
    retried = found.places @ [1, 1j]
    kept = [x for x in plan.hedges if abs(retried - complex(x.l, x.m)).min() > x.width]
    plan = replace(plan, hedges=(*kept, *fresh))
    if not changed:
        return now._replace(plan=plan, uses=uses), False
    # One that was only too faint gets another try, once the others have left the prior.
    places = np.asarray(points.anchor)[verdict.passed | verdict.resolved]
    tried = (*plan.tried, *map(tuple, places.tolist()))
    points, unknowns = detection.dismiss(setting, points, trial.unknowns, verdict)
    plan = replace(plan, searches=plan.searches + 1, tried=tried)
    return Revision(plan, trial.tuning._replace(points=points), unknowns, uses), True


def _solved(problem: Problem, unknowns: Unknowns, tolerance: float) -> State:
    state = loop.begin(problem, FisherScoring(), unknowns)
    return loop.run(problem, FisherScoring(), state, 2 * STEPS_PER_ROUND, tolerance)[0]


def _adapted(
    setting: Setting, now: Revision, problem: Problem, point: Point, reading: Reading
) -> Revision:
    """With a prior shaped by the image so far, and its weight by one step of the evidence rule."""
    plan, tuning = now.plan, now.tuning
    if plan.stage != ADAPTING:
        if reading.sky_parameters < _STRUCTURED:
            return now._replace(plan=replace(plan, stage=FINAL))
        plan = replace(plan, stage=ADAPTING, resolution=reading.resolution)
    scales = np.asarray(plan.resolution), np.asarray(_SOFTNESS[plan.adaptations])
    penalty = adapt(point.unknowns.sky, problem.operator.mask, *scales)
    rough = float(roughness(replace(problem, penalty=penalty), point.unknowns.sky))
    if plan.rule == "evidence":
        # The prior has already been fitted to this noise once, so the evidence asks too little,
        # the more so as the sky's spectrum outruns any power law.
        caution = 1.3 * (float(penalty.bending) / plan.resolution**2) ** 0.2
        weight = caution * max(reading.sky_parameters, 1) / (2 * rough)
        tuning = tuning._replace(inflation=misfit.inflation(setting, tuning, reading))
    else:
        weight = tuning.weight * reading.penalty / rough
    plan = replace(plan, adaptations=plan.adaptations + 1)
    if plan.adaptations >= len(_SOFTNESS):
        # Any other rule has its say again, on the finished prior.
        plan = replace(plan, stage=FINAL if plan.rule == "evidence" else WEIGHING)
    return now._replace(plan=plan, tuning=tuning._replace(penalty=penalty, weight=weight))
