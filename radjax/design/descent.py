"""Layouts by projected gradient descent on a bound, from several starts."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import ArrayLike, Float, PRNGKeyArray

from radjax import checks
from radjax.bounds import NoBoundError
from radjax.design.constraints import Constraints, require_distinct
from radjax.design.criteria import NO_BOUND, is_small
from radjax.design.ground import Disc, Points, Polygon, as_places, as_points
from radjax.design.judge import InstrumentOf, Judge
from radjax.errors import InputError
from radjax.model import Grid
from radjax.model.tracks import checked_layout

Callback = Callable[[int, int, float], Any]

# The first steps, as shares of the radius. Long ones shake a layout out of shallow minima.
_ROAMING, _POLISHING = 0.3, 0.02
# Steps halve over most of a run, while antennas still change places, and then fall to nothing.
_SCHEDULE = (0, 0.75, 1), (1, 0.5, 0)
_MOMENTUM, _MEMORY = 0.9, 0.95


class Design(NamedTuple):
    """Values are the criterion's, and infinite where it does not exist."""

    positions: Float[np.ndarray, "antennas 2"]
    value: float
    start_value: float
    outcomes: Float[np.ndarray, " starts"]  # the value that each start reached
    pads: tuple[int, ...] = ()  # from `choose_pads`, the index of each position


def optimize_layout(
    start: Float[ArrayLike, "antennas 2"],
    instrument_of: InstrumentOf,
    sky: Any,
    grid: Grid | None = None,
    *,
    max_radius: float,
    min_spacing: float = 0.0,
    key: PRNGKeyArray | None = None,
    criterion: Any = "A",
    fixed: ArrayLike | Sequence[int] | None = None,
    forbidden: Sequence[Disc | Polygon] = (),
    starts: int | None = None,
    steps: int = 250,
    callback: Callback | None = None,
) -> Design:
    """The best layout found from `start` and `starts` − 1 random ones. Pixels count as squares.

    instrument_of: a differentiable function from a layout, (antennas, 2), to an `Instrument`.
    sky: an image, `Sources`, or several of either.
    max_radius, min_spacing: about the origin, in the layout's unit. Both hold exactly.
    criterion: "A" (the sum of the bounds), "D", "worst", a `Criterion`, or a function of
        (sky, instrument, grid) that gives a positive number.
    fixed: the antennas that stay, as indices or flags.
    starts: by default 6, or 1 on a grid of over 600 pixels, where each step is costly.
    callback: gets the steps done, the steps in all, and the latest value.
    """
    points = concrete_points(start, "start", "antennas")
    constraints = Constraints.of(len(points), max_radius, min_spacing, fixed, forbidden)
    if constraints.fixed.all():
        raise InputError("every antenna is fixed, so there is nothing to optimize")
    constraints.require_of_fixed(points)
    key, generator = seeded(key)
    beginnings = [constraints.place(points, generator)]
    if starts is None:
        starts = 1 if isinstance(grid, Grid) and not is_small(grid) else 6

    def at_random() -> Points:
        scattered = np.where(constraints.fixed, points, constraints.scatter(generator))
        return constraints.place(scattered, generator, fallback=beginnings[0])

    beginnings += [at_random() for _ in range(checks.whole_number(starts, "starts") - 1)]
    judge = Judge(points, instrument_of, sky, grid, criterion)
    # A start with no bound, such as a line of antennas, has no slope to follow.
    if starts == 1 and judge.slope(beginnings[0], key, 0)[0] == np.inf:
        beginnings.append(at_random())
    found = _search(judge, constraints, beginnings, key, steps, _ROAMING, callback)
    return found._replace(start_value=judge.value(points))


def add_antenna(
    layout: Float[ArrayLike, "antennas 2"],
    instrument_of: InstrumentOf,
    sky: Any,
    grid: Grid | None = None,
    *,
    max_radius: float,
    min_spacing: float = 0.0,
    key: PRNGKeyArray | None = None,
    criterion: Any = "A",
    forbidden: Sequence[Disc | Polygon] = (),
    sites: int = 300,
    callback: Callback | None = None,
) -> Design:
    """`layout` and one more antenna, last: the best of `sites` trial sites, refined by descent.

    The constraints bind only the new antenna, and `instrument_of` must take both antenna counts.
    """
    existing = concrete_points(layout, "layout", "antennas")
    count = len(existing)
    constraints = Constraints.of(count + 1, max_radius, min_spacing, np.arange(count), forbidden)
    key, generator = seeded(key)
    first = constraints.place(np.append(existing, constraints.scatter(generator)[-1]), generator)
    # A sunflower covers the disc evenly. It reaches past the edge, where the best site often is.
    rank = np.arange(checks.whole_number(sites, "sites")) + 0.5
    trial = 1.1 * max_radius * np.sqrt(rank / sites) * np.exp(1j * np.pi * (3 - 5**0.5) * rank)
    layouts = [constraints.move(first, np.append(existing, site)) for site in trial]
    judge = Judge(first, instrument_of, sky, grid, criterion)
    best = sorted(layouts, key=judge.value)[:4]
    found = _search(judge, constraints, best, key, 80, _POLISHING, callback)
    before = Judge(existing, instrument_of, sky, grid, criterion).value(existing)
    return found._replace(start_value=before)


def _search(
    judge: Judge,
    constraints: Constraints,
    beginnings: list[Points],
    key: PRNGKeyArray,
    steps: int,
    stride: float,
    callback: Callback | None,
) -> Design:
    total = len(beginnings) * checks.whole_number(steps, "steps")
    ends = []
    for index, first in enumerate(beginnings):
        last = first
        descent = _descend(judge, constraints, first, key, steps, stride)
        for step, (last, value) in enumerate(descent, index * steps + 1):  # noqa: B007
            if callback is not None:
                callback(step, total, value)
        ends.append(min(((judge.value(p), p) for p in (last, first)), key=lambda end: end[0]))
    value, points = min(ends, key=lambda end: end[0])
    if value == np.inf:
        raise NoBoundError(NO_BOUND.replace("this layout", "any layout tried"))
    return Design(as_places(points), value, np.nan, np.array([end[0] for end in ends]))


def _descend(
    judge: Judge,
    constraints: Constraints,
    points: Points,
    key: PRNGKeyArray,
    steps: int,
    stride: float,
) -> Iterator[tuple[Points, float]]:
    """Adam with one step length for both axes of an antenna, so that it commutes with rotation."""
    mean, power, radius = 0 * points, np.zeros(len(points)), constraints.max_radius
    value, gradient = judge.slope(points, key, 0)
    for step in range(1, steps + 1 if value < np.inf else 0):
        # An antenna that presses on the circle is free to slide along it.
        outward = np.minimum((gradient * points.conj()).real, 0) * (abs(points) > 0.999999 * radius)
        along = gradient - outward * points / radius**2
        mean = _MOMENTUM * mean + (1 - _MOMENTUM) * along
        power = _MEMORY * power + (1 - _MEMORY) * abs(along) ** 2
        size = np.sqrt(power / (1 - _MEMORY**step)) * (1 - _MOMENTUM**step)
        length = stride * radius * np.interp((step - 1) / steps, *_SCHEDULE)
        trial = constraints.move(points, points - length * mean / np.where(size > 0, size, 1))
        new_value, new_gradient = judge.slope(trial, key, step)
        if new_value < np.inf:
            points, value, gradient = trial, new_value, new_gradient
        else:
            stride /= 2
        yield points, value


def concrete_points(layout: Any, name: str, items: str) -> Points:
    places = checked_layout(layout, name=name)
    if not checks.is_concrete(places):
        raise InputError("a design cannot run under jit, vmap or grad")
    points = as_points(places)
    require_distinct(points, items)
    return points


def seeded(key: PRNGKeyArray | None) -> tuple[PRNGKeyArray, np.random.Generator]:
    key = jax.random.key(0) if key is None else checks.random_key(key)
    return key, np.random.default_rng(np.asarray(jax.random.key_data(key)).ravel())
