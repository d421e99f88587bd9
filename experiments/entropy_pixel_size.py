"""Maximum entropy on ever finer grids, from one observation of a finely sampled sky.

Each map is interpolated by cubic splines to the finest grid, and compared there.
"""

import jax
import numpy as np
from scipy.ndimage import map_coordinates

import radjax as rj
from experiments.common import options, report
from experiments.entropy_setting import distance
from experiments.paper_setting import FIELD, Scene, gallery


def main() -> None:
    arguments = options(__doc__)
    cycles, sizes = (4, (16,)) if arguments.small else (24, (32, 48, 64, 128, 256))
    finest = sizes[-1]
    sky, grid = rj.phantom("spiral", finest), rj.Grid(finest, FIELD / finest)
    instrument = rj.Instrument(rj.y_array(cycles=cycles), 5000, sky.sum())
    scene = Scene(sky, rj.simulate(sky, instrument, grid, key=jax.random.key(0)), grid)
    rows, pictures, last = [], {}, None
    for size in sizes:
        result = rj.maximum_entropy(scene.observation, rj.Grid(size, FIELD / size))
        brightness = result.image * (size / finest) ** 2
        fine = map_coordinates(brightness, np.indices(sky.shape) * size / finest, mode="nearest")
        change = "" if last is None else distance(last, fine)
        rows.append([f"{size}²", size / cycles, result.status, scene.error(fine), change])
        pictures[f"{size}²"], last = brightness, fine
    header = ["grid", "pixels to a fringe", "status", "squared error", "change from the row above"]
    report(arguments.output / "entropy_pixel_size.md", header, rows)
    gallery(arguments.output / "entropy_pixel_size.png", [pictures], [sky])


if __name__ == "__main__":
    main()
