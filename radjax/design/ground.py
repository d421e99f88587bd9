"""Shapes of forbidden ground. Points are complex numbers, east + j north."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Bool, Complex, Float

from radjax import checks
from radjax.errors import InputError
from radjax.model.tracks import checked_layout

Points = Complex[np.ndarray, " points"]


def as_points(places: Float[np.ndarray, "points 2"]) -> Points:
    return places[:, 0] + 1j * places[:, 1]


def as_places(points: Points) -> Float[np.ndarray, "points 2"]:
    return np.stack([points.real, points.imag], axis=-1)


@dataclass(frozen=True)
class Disc:
    """`centre` is (east, north)."""

    centre: Any
    radius: float

    def __post_init__(self) -> None:
        if checks.finite(self.centre, "centre").shape != (2,) or np.ndim(self.radius):
            raise InputError("a disc has a centre (east, north) and one radius")
        checks.positive(self.radius, "a disc's radius")

    def contains(self, points: Points) -> Bool[np.ndarray, " points"]:
        return abs(points - complex(*self.centre)) < self.radius

    def nearest_edge(self, points: Points) -> Points:
        centre = complex(*self.centre)
        return centre + self.radius * np.exp(1j * np.angle(points - centre))

    def outline(self) -> Float[np.ndarray, "corners 2"]:
        circle = np.exp(2j * np.pi * np.arange(90) / 90)
        return as_places(complex(*self.centre) + self.radius * circle)


@dataclass(frozen=True)
class Polygon:
    """`corners` is (east, north) of each corner in turn. It need not be convex."""

    corners: Any

    def __post_init__(self) -> None:
        if len(np.unique(self.outline(), axis=0)) < 3:
            raise InputError("a polygon needs at least three different corners")

    def contains(self, points: Points) -> Bool[np.ndarray, " points"]:
        start, side = self._sides()
        offset = points[:, None] - start
        spans = (offset.imag < 0) != (offset.imag < side.imag)
        to_the_east = (side.conj() * offset).imag * side.imag > 0
        return (spans & to_the_east).sum(axis=1) % 2 == 1

    def nearest_edge(self, points: Points) -> Points:
        start, side = self._sides()
        feet = start + side * np.clip(((points[:, None] - start) / side).real, 0, 1)
        return feet[np.arange(len(points)), abs(feet - points[:, None]).argmin(axis=1)]

    def outline(self) -> Float[np.ndarray, "corners 2"]:
        return checked_layout(self.corners, name="a polygon's corners")

    def _sides(self) -> tuple[Points, Points]:
        start = as_points(self.outline())
        side = np.roll(start, -1) - start
        return start[side != 0], side[side != 0]
