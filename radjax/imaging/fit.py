"""What `reconstruct` returns."""

from dataclasses import dataclass

from radjax.imaging.maps import Maps, restore
from radjax.model import Grid, Observation
from radjax.operators.base import Image
from radjax.solvers import History, Point, Problem


@dataclass(frozen=True)
class Fit:
    image: Image
    weight: float
    converged: bool
    steps: int
    history: History
    observation: Observation
    grid: Grid
    problem: Problem
    point: Point

    def maps(self) -> Maps:
        return restore(self.image, self.observation, self.grid)
