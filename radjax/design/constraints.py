"""Where antennas may stand, and how to move a layout there."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float

from radjax import checks
from radjax.design.ground import Disc, Points, Polygon
from radjax.errors import InputError

Flags = Bool[np.ndarray, " antennas"]

# Limits are overshot by this share of the radius, so that they hold however a distance is rounded.
_MARGIN = 1e-9
# No packing of equal discs in a circle covers more of it.
_DENSEST = np.pi / np.sqrt(12)


@dataclass(frozen=True)
class Constraints:
    """They bind the antennas that are not `fixed`."""

    max_radius: float
    min_spacing: float
    fixed: Flags
    forbidden: tuple[Disc | Polygon, ...]

    @classmethod
    def of(
        cls, antennas: int, max_radius: Any, min_spacing: Any, fixed: Any, forbidden: Any
    ) -> Self:
        if np.ndim(max_radius) or np.ndim(min_spacing):
            raise InputError("max_radius and min_spacing must each be one number")
        radius = float(checks.positive(max_radius, "max_radius"))
        spacing = float(checks.positive(min_spacing, "min_spacing", or_zero=True))
        shapes = (forbidden,) if isinstance(forbidden, Disc | Polygon) else forbidden
        if not isinstance(shapes, list | tuple) or not all(
            isinstance(s, Disc | Polygon) for s in shapes
        ):
            raise InputError("forbidden must be a Disc, a Polygon or a list of them")
        return cls(radius, spacing, flags(fixed, antennas), tuple(shapes))

    def broken(self, points: Points) -> dict[str, Flags]:
        """The antennas that break each constraint, whether or not they are fixed."""
        slack = _MARGIN * self.max_radius / 2
        nearest = spacings(points).min(axis=1)
        banned = [shape.contains(points) for shape in self.forbidden]
        return {
            f"beyond max_radius {self.max_radius:g}": abs(points) > self.max_radius - slack,
            f"within min_spacing {self.min_spacing:g} of another": nearest
            < self.min_spacing + slack,
            "on forbidden ground": np.any([np.zeros(len(points), bool), *banned], axis=0),
        }

    def offenders(self, points: Points) -> Flags:
        return np.any(list(self.broken(points).values()), axis=0) & ~self.fixed

    def require_of_fixed(self, points: Points) -> None:
        rounding = _MARGIN * self.max_radius
        loose = Constraints(
            self.max_radius + rounding, self.min_spacing - rounding, self.fixed, self.forbidden
        )
        broken = loose.broken(points[self.fixed]).values() if self.fixed.any() else ()
        for rule, culprits in zip(self.broken(points), broken, strict=False):
            if culprits.any():
                antenna = np.flatnonzero(self.fixed)[culprits.argmax()]
                raise InputError(
                    f"the constraints cannot be met: fixed antenna {antenna} is {rule} "
                    "(counting from 0)"
                )

    def place(
        self, points: Points, generator: np.random.Generator, fallback: Points | None = None
    ) -> Points:
        """A layout near `points` that meets the constraints. Stuck antennas start afresh."""
        count, half = np.count_nonzero(~self.fixed), self.min_spacing / 2
        problem = f"{count} antennas {self.min_spacing:g} apart within radius {self.max_radius:g}"
        if count > 1 and count * half**2 > _DENSEST * (self.max_radius + half) ** 2:
            raise InputError(
                f"the constraints cannot be met: there is no room for {problem}; lower min_spacing "
                "or raise max_radius"
            )
        for _ in range(40):
            points = self._relax(points, 150, overshoot=0.002 * self.min_spacing)
            if not (stuck := self.offenders(points)).any():
                return points
            one = np.arange(len(points)) == generator.choice(np.flatnonzero(stuck))
            points = np.where(one | (stuck & ~self._open(points)), self.scatter(generator), points)
        if fallback is not None:
            return fallback
        raise InputError(
            f"the constraints cannot be met: no place was found for {problem}, clear of fixed "
            "antennas and forbidden ground; lower min_spacing, raise max_radius or free more ground"
        )

    def move(self, points: Points, target: Points) -> Points:
        """From a layout that meets the constraints to another that does, near `target`."""
        moved = self._relax(np.where(self.fixed, points, target), 30, 1e-4 * self.min_spacing)
        while (back := self.offenders(moved) & (moved != points)).any():
            moved = np.where(back, points, moved)
        return moved

    def scatter(self, generator: np.random.Generator) -> Points:
        """Uniformly random points, on open ground if a few hundred draws each find any."""
        area, turn = generator.random((2, 300 if self.forbidden else 1, len(self.fixed)))
        draws = self.max_radius * np.sqrt(area) * np.exp(2j * np.pi * turn)
        first = self._open(draws.ravel()).reshape(draws.shape).argmax(axis=0)
        return draws[first, np.arange(len(first))]

    def _open(self, points: Points) -> Flags:
        banned = [shape.contains(points) for shape in self.forbidden]
        return ~np.any([abs(points) > self.max_radius, *banned], axis=0)

    def _relax(self, points: Points, rounds: int, overshoot: float) -> Points:
        """Push antennas out of each other's way, off forbidden ground and inside the circle."""
        margin, free = _MARGIN * self.max_radius, ~self.fixed
        share = free[:, None] / np.maximum(1, 1.0 * free[:, None] + free)
        # Coincident antennas part in directions that differ from pair to pair.
        index = np.arange(len(points))
        nudge = 1e-3 * margin * (np.exp(1j * index)[:, None] - np.exp(1j * index))
        for _ in range(rounds):
            if not self.offenders(points).any():
                break
            overlap = np.maximum(self.min_spacing + margin + overshoot - spacings(points), 0)
            away = np.exp(1j * np.angle(points[:, None] - points + nudge))
            moved = points + np.sum(share * overlap * away, axis=1)
            for shape in self.forbidden:
                edge = shape.nearest_edge(moved)
                outside = edge + margin * np.exp(1j * np.angle(edge - moved))
                moved = np.where(shape.contains(moved), outside, moved)
            moved *= (self.max_radius - margin) / np.maximum(abs(moved), self.max_radius - margin)
            points = np.where(free, moved, points)
        return points


def spacings(points: Points) -> Float[np.ndarray, "antennas antennas"]:
    """The distance between each pair, and infinity from an antenna to itself."""
    distances = abs(points[:, None] - points)
    np.fill_diagonal(distances, np.inf)
    return distances


def require_distinct(points: Points, what: str) -> None:
    distances = spacings(points)
    first, second = np.unravel_index(distances.argmin(), distances.shape)
    if distances[first, second] <= 1e-12 * abs(points).max():
        raise InputError(
            f"{what} {first} and {second} are coincident (counting from 0): move or remove one"
        )


def flags(chosen: Any, count: int) -> Flags:
    """From a list of indices, or a flag for each."""
    array = np.asarray(() if chosen is None else chosen).ravel()
    if array.dtype == bool and len(array) == count:
        return array
    if array.size and (array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= count):
        raise InputError(f"fixed must be {count} booleans, or indices from 0 to {count - 1}")
    return np.isin(np.arange(count), array)
