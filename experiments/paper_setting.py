"""The covariance paper's simulation, as its experiments share it.

The paper gives the array, M = 5 and N = 500. The skies, the grid and the noise power are ours.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import radjax as rj

SAMPLES = 5 * 500  # NM, by which the paper divides its weights
SKIES = ("spiral", "shapes")
FIELD = 1e-3


class Scene(NamedTuple):
    sky: np.ndarray
    observation: rj.Observation
    grid: rj.Grid

    def error(self, image: Any) -> float:
        return float(np.sum((np.asarray(image) - self.sky) ** 2) / np.sum(self.sky**2))

    def iterate(
        self,
        solver: rj.Solver,
        steps: int,
        penalty: Any = None,
        weight: Any = None,
        start: Any = None,
    ) -> np.ndarray:
        """The image after exactly `steps`."""
        options = {"solver": solver, "max_steps": steps, "tolerance": 0, "start": start}
        return np.asarray(rj.reconstruct(*self[1:], penalty, weight, **options).image)

    def maximize(self, penalty: Any, weight: Any) -> np.ndarray:
        return np.asarray(rj.reconstruct(*self[1:], penalty, weight).image)


def scene(name: str, small: bool, seed: int = 0) -> Scene:
    """A sky of mean 1, whose total power is 30 times the noise power."""
    size = 16 if small else 64
    sky, grid = rj.phantom(name, size), rj.Grid(size, FIELD / size)
    instrument = rj.Instrument(rj.y_array(cycles=size * 3 / 8), 500, sky.sum() / 30)
    return Scene(sky, rj.simulate(sky, instrument, grid, key=jax.random.key(seed)), grid)


def gallery(path: Path, rows: Sequence[Mapping[str, Any]], truths: Sequence[Any] = ()) -> None:
    """Rows of titled images. With a truth for each row, all of that row share its scale."""
    from matplotlib.colors import PowerNorm

    figure, axes = rj.plot.page(len(rows), len(rows[0]), (2.3, 2.5))
    for index, (row, panels) in enumerate(zip(rows, axes, strict=True)):
        for (title, image), panel in zip(row.items(), panels, strict=True):
            stretch = PowerNorm(0.5, 0, truths[index].max()) if truths else "sqrt"
            rj.plot.sky_panel(panel, image, rj.Grid(image.shape, 1e-5), stretch=stretch, unit=None)
            panel.set_title(title, fontsize=10)
            panel.set_axis_off()
    figure.savefig(path, dpi=90)
