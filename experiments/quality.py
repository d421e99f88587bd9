"""Image error and warm time against WSClean, whose settings and blur are chosen knowing the sky."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

import radjax as rj
from experiments import peers
from experiments.common import from_scene, options, report, seconds, yardstick

Scenes = Iterator[tuple[str, Any]]


def standard(seed: int = 0) -> Scenes:
    yield from yardstick("scenes").quality_scenes(seed=seed)


def others() -> Scenes:
    """Other skies, arrays and seeds."""
    scenes = yardstick("scenes")
    yield "galaxy, 64 antennas, 256²", scenes.large_scene(256, 20)
    arrays = {"Y": scenes.y_array(), "spiral": scenes.spiral_array(6, 24, 28)}
    regimes = {"weak": (0.01, 500_000), "strong": (30.0, 500), "deep": (1.0, 100_000)}
    y, x = np.indices((128, 128)) - 64
    skies = {name: rj.phantom(name) for name in ("spiral", "shapes", "lobes", "stars")}
    skies["one Gaussian"] = np.exp(-((x - 8) ** 2 + (y + 5) ** 2) / (2 * 14**2))
    knots = np.zeros((128, 128))
    knots[[30, 41, 95, 102, 70], [88, 27, 35, 97, 108]] = [0.06, 0.04, 0.03, 0.02, 0.01]
    for name, size in (("faint points", 0.0), ("0.7-pixel knots", 0.7), ("1.2-pixel knots", 1.2)):
        skies[name] = skies["spiral"] + gaussian_filter(knots, size) * skies["spiral"].sum()
    for number, (name, sky) in enumerate(skies.items()):
        for offset, (regime, (snr, snapshots)) in enumerate(regimes.items()):
            array = list(arrays)[(number + offset) % 2]
            scene = scenes.observe(sky / sky.mean(), arrays[array], snr, snapshots, 100 + number)
            yield f"{name}/{regime}, {array} array", scene


def scores(scene: Any) -> list[float]:
    peer, data = peers.wsclean(), from_scene(scene)
    restored, blurred = peer.best_errors(scene)
    jobs = [partial(rj.reconstruct, *data, penalty) for penalty in (rj.Good(), "auto")]
    good, default = (peer.squared_error(np.asarray(job().image), scene.sky) for job in jobs)
    process = min(peer.clean(scene).seconds for _ in range(2))
    times = [seconds(lambda job=job: job().image, 2) / process for job in jobs]
    return [default, restored / default, blurred / default, blurred / good, *times]


def main() -> None:
    sets = {"standard": standard, "reseeded": partial(standard, 1), "others": others}
    arguments = options(__doc__, sets=list(sets))
    header = ["scene", "squared error", "gain over restored", "gain over best blur"]
    header += ["Good's gain", "Good's time", "default's time"]
    if arguments.small:
        sets = {"small": lambda: iter([("galaxy", yardstick("scenes").paper_scene(64))])}
    for name in sets if arguments.small else arguments.sets:
        rows: list[list[Any]] = [[label, *scores(scene)] for label, scene in sets[name]()]
        figures = np.array([row[1:] for row in rows])
        overall = [*np.exp(np.log(figures[:, :4]).mean(axis=0)), *np.median(figures[:, 4:], axis=0)]
        rows.append(["geometric mean; median time", *overall])
        report(arguments.output / f"quality_{name}.md", header, rows)


if __name__ == "__main__":
    main()
