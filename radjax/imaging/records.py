"""A fit as plain facts and named arrays. The names here are a stored format: keep them readable."""

from dataclasses import asdict, replace
from typing import Any

import jax
import numpy as np

from radjax import checks
from radjax.errors import InputError
from radjax.imaging.detection import empty_slots
from radjax.imaging.fit import Fit
from radjax.imaging.hedging import Hedge
from radjax.imaging.reconstruction import make_setting
from radjax.imaging.running import Run, restored
from radjax.imaging.search import Plan
from radjax.imaging.setting import Tuning
from radjax.imaging.weights import Trial
from radjax.likelihoods.likelihood import Unknowns
from radjax.model import Grid, Observation, Pointing
from radjax.operators.sharded import gathered
from radjax.penalties.adaptive import Adaptive
from radjax.penalties.base import as_penalty
from radjax.penalties.naming import from_record, to_record
from radjax.solvers import FisherScoring, History

Facts = dict[str, Any]
Arrays = dict[str, Any]
_OF_POINTS = ("anchor", "scale", "width")
_COUNTERS = ("steps", "uses", "gap", "next_check", "converged", "stuck")


def record_of(fit: Fit) -> tuple[Facts, Arrays]:
    checks.instance(fit, Fit)
    run, grid, tuning = fit.run, fit.grid, fit.run.tuning
    state = gathered(run.state)
    facts = {
        "pixel_size": grid.pixel_size,
        "pixels": grid.pixels,
        "pointing": grid.pointing and asdict(grid.pointing),
        "penalty": to_record(tuning.penalty),
        "weight": tuning.weight,
        "inflation": tuning.inflation,
        "gains": run.setting.gains,
        "sieve": run.setting.sieve is not None,
        "solver": run.solver_name,
        "plan": asdict(run.plan),
        "earlier": run.earlier,
        "interrupted": run.interrupted,
    }
    arrays = {"image": fit.image, "mask": grid.mask, "start": run.start, "excess": tuning.excess}
    arrays |= {"sky": state.point.unknowns.sky, **run.history._asdict()}
    arrays |= {name: getattr(state, name) for name in _COUNTERS}
    arrays |= _numbered("extras", state.point.unknowns.extras)
    # These make a resumed run exact. A version that cannot use them goes on from the unknowns.
    arrays |= _numbered("point", state.point) | _numbered("memory", state.memory)
    if isinstance(tuning.penalty, Adaptive):
        arrays |= vars(tuning.penalty)
    if tuning.points is not None:
        arrays |= {name: getattr(tuning.points, name) for name in _OF_POINTS}
    return facts, {name: np.asarray(x) for name, x in arrays.items() if x is not None}


def fit_from_record(
    facts: Facts, arrays: Arrays, observation: Observation, penalty: Any, sieve: Any
) -> Fit:
    if facts["sieve"] != (sieve is not None):
        raise InputError(
            f"the fit was made with {'a' if facts['sieve'] else 'no'} sieve: give the same sieve="
        )
    pointing = facts["pointing"] and Pointing(**facts["pointing"])
    layout = arrays["image"].shape, facts["pixel_size"], facts["pixels"]
    grid = Grid(*layout, mask=arrays.get("mask"), pointing=pointing)
    setting = make_setting(observation, grid, facts["gains"], sieve)
    points = empty_slots(setting) if "anchor" in arrays else None
    if points is not None:
        points = replace(points, **{name: checks.on_device(arrays[name]) for name in _OF_POINTS})
    penalty = _penalty(facts["penalty"], arrays, penalty)
    tuning = Tuning(penalty, facts["weight"], facts["inflation"], arrays.get("excess"), points)
    plan = Plan(**facts["plan"])
    trials, hedges = tuple(map(Trial._make, plan.trials)), tuple(map(Hedge._make, plan.hedges))
    plan = replace(plan, trials=trials, tried=tuple(plan.tried), hedges=hedges)
    unknowns = Unknowns(arrays["sky"], tuple(_listed("extras", arrays)))
    run = Run.beginning(setting, plan, tuning, FisherScoring(), arrays["start"], unknowns)
    state = run.state._replace(
        point=restored(run.state.point, _listed("point", arrays)),
        memory=_listed("memory", arrays),
        **{name: arrays[name] for name in _COUNTERS},
    )
    history = History(*(arrays[name] for name in History._fields))
    rest = {"earlier": tuple(facts["earlier"]), "interrupted": facts["interrupted"]}
    return Fit(replace(run, state=state, history=history, solver_name=facts["solver"], **rest))


def _penalty(record: Facts, arrays: Arrays, given: Any) -> Any:
    if record["kind"] == "adaptive":
        return Adaptive(
            *(checks.on_device(arrays[name]) for name in ("stiffness", "bending", "mass"))
        )
    if (known := from_record(record)) is not None:
        return known
    if given is None:
        raise InputError("the fit was made with a user's own penalty: give it again as penalty=")
    return as_penalty(given)


def _numbered(name: str, tree: Any) -> Arrays:
    return {f"{name}/{number}": leaf for number, leaf in enumerate(jax.tree.leaves(tree))}


def _listed(name: str, arrays: Arrays) -> list[Any]:
    count = sum(key.startswith(f"{name}/") for key in arrays)
    return [arrays[f"{name}/{number}"] for number in range(count)]
