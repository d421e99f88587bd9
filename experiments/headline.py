"""The README's picture: one simulated sky, its dirty map, CLEAN's image and the default fit."""

import jax
import numpy as np

import radjax as rj
from experiments.common import options


def main() -> None:
    arguments = options(__doc__)
    size = 32 if arguments.small else 128
    sky, grid = rj.phantom("spiral", size), rj.Grid(size, 1e-3 / size)
    instrument = rj.Instrument(rj.y_array(cycles=24 * size / 128), 5000, sky.sum())
    observation = rj.simulate(sky, instrument, grid, key=jax.random.key(0))
    images = {
        "True sky": sky,
        "Dirty map": rj.dirty_map(observation, grid),
        "CLEAN": rj.clean(observation, grid).image,
        "radjax": rj.reconstruct(observation, grid).image,
    }
    figure, axes = rj.plot.page(1, 4, panel=(2.8, 3.0))
    for panel, (title, image) in zip(axes[0], images.items(), strict=True):
        rj.plot.sky_panel(panel, np.maximum(image, 0), grid, title, stretch="sqrt", unit=None)
        panel.set_axis_off()
    figure.savefig(arguments.output / "headline.png", dpi=80)


if __name__ == "__main__":
    main()
