"""Choosing which of a list of pads to occupy."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Bool, Float, PRNGKeyArray

from radjax import checks
from radjax.bounds import NoBoundError
from radjax.design.constraints import flags, spacings
from radjax.design.criteria import NO_BOUND
from radjax.design.descent import Callback, Design, concrete_points, seeded
from radjax.design.ground import as_places
from radjax.design.judge import InstrumentOf, Judge
from radjax.errors import InputError
from radjax.model import Grid

Choice = tuple[int, ...]
Clashes = Bool[np.ndarray, "pads pads"]

_MOST_STARTS = 200


def choose_pads(
    pads: Float[ArrayLike, "pads 2"],
    antennas: int,
    instrument_of: InstrumentOf,
    sky: Any,
    grid: Grid | None = None,
    *,
    min_spacing: float = 0.0,
    key: PRNGKeyArray | None = None,
    criterion: Any = "A",
    fixed: ArrayLike | Sequence[int] | None = None,
    trials: int = 2000,
    callback: Callback | None = None,
) -> Design:
    """The best `antennas` of the pads among `trials` choices: all of them, if there are no more.

    Otherwise it moves one antenna at a time while that helps, from random choices, the first of
    which gives `start_value`. `fixed` pads are always occupied. See also `optimize_layout`.
    """
    points = concrete_points(pads, "pads", "pads")
    kept = tuple(np.flatnonzero(flags(fixed, len(points))).tolist())
    if not len(kept) <= checks.whole_number(antennas, "antennas") <= len(points):
        raise InputError(
            f"cannot put {antennas} antennas on {len(points)} pads, of which {len(kept)} are fixed"
        )
    clashes = spacings(points) < checks.positive(min_spacing, "min_spacing", or_zero=True)
    spare = [pad for pad in range(len(points)) if pad not in kept]
    judge = Judge(points[:antennas], instrument_of, sky, grid, criterion)
    total = min(checks.whole_number(trials, "trials"), math.comb(len(spare), antennas - len(kept)))
    values: dict[Choice, float] = {}

    def value(choice: Choice) -> float:
        choice = tuple(sorted(choice))
        if (
            choice not in values
            and len(values) < total
            and not clashes[np.ix_(choice, choice)].any()
        ):
            values[choice] = judge.value(points[list(choice)])
            if callback is not None:
                callback(len(values), total, values[choice])
        return values.get(choice, np.inf)

    if math.comb(len(spare), antennas - len(kept)) <= trials:
        outcomes = [
            min(value(kept + more) for more in itertools.combinations(spare, antennas - len(kept)))
        ]
    else:
        outcomes, generator = [], seeded(key)[1]
        for _ in range(min(trials, _MOST_STARTS)):
            if len(values) == total:
                break
            if len(first := _random_choice(kept, antennas, clashes, generator)) == antennas:
                outcomes.append(_exchange(first, kept, len(points), value))
    if not values:
        raise InputError(
            f"the constraints cannot be met: no {antennas} pads were found, with the fixed ones, "
            f"that are all {min_spacing:g} apart; lower min_spacing or use fewer antennas"
        )
    best = min(values, key=values.__getitem__)
    if values[best] == np.inf:
        raise NoBoundError(NO_BOUND.replace("this layout", "any choice tried"))
    first_value = next(iter(values.values()))
    return Design(
        as_places(points[list(best)]), values[best], first_value, np.array(outcomes), best
    )


def _random_choice(
    kept: Choice, antennas: int, clashes: Clashes, generator: np.random.Generator
) -> Choice:
    """Pads that block few others come first, so that a tight spacing still finds room."""
    choice = list(kept)
    crowding = clashes.sum(axis=1) * generator.random() + 2 * generator.random(len(clashes))
    for pad in np.argsort(crowding).tolist():
        if len(choice) < antennas and pad not in choice and not clashes[pad, choice].any():
            choice.append(pad)
    return tuple(choice)


def _exchange(choice: Choice, kept: Choice, pads: int, value: Callable[[Choice], float]) -> float:
    """Move antennas until no single move helps.

    A move's effect is about the sum of those of leaving one pad and of taking another. Running
    estimates of both put the promising moves first.
    """
    current, effect = value(choice), np.zeros(pads)
    tried = np.zeros((pads, pads), bool)
    while True:
        occupied = np.isin(np.arange(pads), choice)
        possible = (occupied & ~np.isin(np.arange(pads), kept))[:, None] & ~occupied & ~tried
        if not possible.any():
            return current
        guess = np.where(possible, effect[:, None] + effect, np.inf)
        old, new = map(int, np.unravel_index(guess.argmin(), guess.shape))
        moved = tuple(new if pad == old else pad for pad in choice)
        tried[old, new], trial = True, value(moved)
        if max(trial, current) < np.inf:
            effect[[old, new]] += (np.log(trial / current) - guess[old, new]) / 2
        if trial < current:
            choice, current, tried[:] = moved, trial, False
            effect[[old, new]] *= -1
