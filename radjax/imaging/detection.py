"""Point sources on trial: candidates are fitted with the sky, and kept if they prove unresolved."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float

from radjax import checks
from radjax.imaging.hedging import Hedge, hedges_for
from radjax.imaging.odds import odds_on_points
from radjax.imaging.peaks import Candidates, clutter
from radjax.imaging.probes import ask, zeros_like
from radjax.imaging.setting import Setting
from radjax.likelihoods.likelihood import Unknowns
from radjax.likelihoods.points import FLUX, FREE, HALO, HELD, SIZE, Points
from radjax.solvers import Point, Problem

SLOTS = (16, 64, 256)  # Each count compiles once. The last is the most that a fit holds.
# Squared sizes are over the beam's. Diffuse light under a point blurs it by this much, and a
# model that is not exact by this more.
_BLUR, _MISFIT_BLUR = 0.02, 0.125
# A corner of a sharp edge looks like a point to a smooth prior. So fine structure that is as
# bright as a source nearby adds this to the error of its size.
_MIMICRY = 0.08
# Sources this many beam widths apart hardly covary, and can share a solve.
_APART = 8.0


def empty_slots(setting: Setting) -> Points | None:
    instrument = setting.observation.instrument
    if instrument.positions is None:
        return None
    arrays = np.zeros((SLOTS[0], 2)), np.zeros(SLOTS[0]), np.float64(0), np.float64(HELD)
    anchor, scale, zero, held = map(checks.on_device, arrays)
    return Points(instrument.positions, anchor, scale, zero, held, zero, instrument.phase_tracked)


def occupied(points: Points | None) -> Bool[np.ndarray, " slots"]:
    return np.zeros(0, bool) if points is None else np.asarray(points.scale) > 0


def room(points: Points) -> int:
    """How many candidates to try. More slots cost a compilation, so they must first be earned."""
    kept, slots = int(occupied(points).sum()), len(points.scale)
    return min(4 * slots if 2 * kept > slots else slots, SLOTS[-1]) - kept


def admit(points: Points, unknowns: Unknowns, found: Candidates) -> tuple[Points, Unknowns]:
    """With the candidates in free slots, and their flux out of the diffuse image.

    All sizes are freed. A new one starts as wide as it looks: from a point, the fit can settle on a
    collar of diffuse light in place of a size.
    """
    kept = occupied(points)
    slots = next(n for n in SLOTS if n >= max(kept.sum() + len(found.fluxes), len(kept)))

    def joined(old: Any, new: np.ndarray) -> Any:
        rows = np.concatenate([np.asarray(old)[kept], new, np.zeros((slots, *new.shape[1:]))])
        return checks.on_device(rows[:slots])

    starts = np.zeros((len(found.fluxes), 4))
    starts[:, FLUX], starts[:, SIZE] = 1, np.minimum(found.sizes, HALO)
    values = joined(unknowns.extras[0], starts)
    width = points.width if kept.any() else checks.on_device(np.float64(found.width))
    anchor, scale = joined(points.anchor, found.places), joined(points.scale, found.fluxes)
    points = replace(
        points,
        anchor=anchor,
        scale=scale,
        width=width,
        size_precision=checks.on_device(np.float64(FREE)),
    )
    return points, Unknowns(checks.on_device(found.rest), (values, *unknowns.extras[1:]))


class Verdict(NamedTuple):
    passed: Bool[np.ndarray, " slots"]
    resolved: Bool[np.ndarray, " slots"]
    sizes: Float[np.ndarray, " slots"]  # squared, over the beam's, and never below their errors
    hedges: dict[int, tuple[Hedge, ...]]  # for each slot that failed
    uses: int


def vet(setting: Setting, points: Points, problem: Problem, point: Point, exact: bool) -> Verdict:
    """Judge the sizes of a fit in which they were free."""
    values = np.asarray(point.unknowns.extras[0])
    alive = occupied(points) & (values[:, FLUX] > 0)
    variance, uses = variances(points, problem, point, SIZE, groups=2, tolerance=0.02)
    size = np.maximum(values[:, SIZE] - (0 if exact else _MISFIT_BLUR), 0)
    error = np.sqrt(variance + _BLUR**2)
    resolved = alive & (size > 3 * error)
    concrete = jax.device_get(points)
    places, fluxes = concrete.directions(values)[alive], concrete.fluxes(values)[alive]
    nearby = clutter(setting.grid, np.asarray(point.unknowns.sky), places, float(points.width))
    mimicry = nearby * [setting.beam_gain(each) for each in places] / fluxes
    odds = odds_on_points(size[alive], np.hypot(error[alive], _MIMICRY * mimicry))
    passed = alive & ~resolved
    passed[alive] &= odds.are_points
    rows = np.column_stack([places, size[alive], odds.error, odds.stakes * ~resolved[alive]])
    hedges = {
        slot: tuple(hedges_for(float(points.width), *row))
        for slot, row in zip(np.flatnonzero(alive).tolist(), rows.tolist(), strict=True)
        if exact and not passed[slot]
    }
    return Verdict(passed, resolved, np.hypot(values[:, SIZE].clip(0), error), hedges, uses)


def variances(
    points: Points, problem: Problem, point: Point, column: int, groups: int, tolerance: float
) -> tuple[Float[np.ndarray, " slots"], int]:
    """Of one column of the sources' values, with all else free, in at most `groups` solves."""
    places = np.asarray(points.anchor) @ [1, 1j]
    members: list[list[int]] = []
    for slot in np.flatnonzero(occupied(points)).tolist():
        room = [abs(places[group] - places[slot]).min() for group in members]
        if len(members) < groups and max(room, default=0) < _APART * float(points.width):
            members.append([slot])
        else:
            members[np.argmax(room)].append(slot)
    # Scaled so that each has a similar share of the solve, and so a similar accuracy.
    strength = np.asarray(points.scale) / np.max(np.asarray(points.scale))
    if column != FLUX:
        strength = strength * np.maximum(abs(np.asarray(point.unknowns.extras[0])[:, FLUX]), 0.1)
    result, uses = np.zeros(len(places)), 0
    for group in members:
        b: Any = zeros_like(point.unknowns)
        b.extras[0][group, column] = (-1.0) ** np.arange(len(group)) * strength[group]
        answer = ask(problem, point, b, tolerance=tolerance)
        result[group] = abs(answer.x.extras[0][group, column] / b.extras[0][group, column])
        uses += int(answer.uses)
    return result, uses


def dismiss(
    setting: Setting, points: Points, unknowns: Unknowns, verdict: Verdict
) -> tuple[Points, Unknowns]:
    """With sizes held at zero, and the flux of all that failed back in the diffuse image."""
    failed = occupied(points) & ~verdict.passed
    sky, values = np.array(unknowns.sky), np.array(unknowns.extras[0])
    (l, m), concrete = setting.grid.directions, jax.device_get(points)
    places, fluxes = concrete.directions(values), concrete.fluxes(values)
    spreads = verdict.sizes * concrete.width**2
    for place, flux, spread in zip(places[failed], fluxes[failed], spreads[failed], strict=True):
        distance = ((l - place[0]) ** 2 + (m - place[1]) ** 2) / spread
        distance = np.where(sky > 0, distance, np.inf)
        blob = np.exp((distance.min() - distance) / 2)
        sky += max(flux, 0) / setting.beam_gain(place) * blob / blob.sum()
    values[failed] = values[:, SIZE] = 0
    scale = checks.on_device(np.where(failed, 0, concrete.scale))
    extras = (checks.on_device(values), *unknowns.extras[1:])
    held = replace(points, scale=scale, size_precision=checks.on_device(np.float64(HELD)))
    return held, Unknowns(checks.on_device(sky), extras)
