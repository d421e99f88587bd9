"""Figures 1 to 7 of the covariance paper, at its 1000 iterations, and each image's error."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

import radjax as rj
from experiments.common import options, report
from experiments.paper_setting import SAMPLES, SKIES, Scene, gallery, scene

Panels = dict[str, np.ndarray]
WEIGHTS = (0.002, 0.005)  # α/NM


def sampling(setting: Scene, path: Path) -> None:
    positions = np.asarray(setting.observation.instrument.positions)
    u, v = (positions[:, :, None] - positions[:, None]).reshape(-1, 2).T / 1e3
    figure, ((axes,),) = rj.plot.page(panel=(4.4, 4.2))
    axes.plot(u, v, "k.", markersize=1.5)
    axes.set(aspect=1, xlabel="u (1000 wavelengths)", ylabel="v (1000 wavelengths)")
    figure.savefig(path, dpi=90)


def dirty(setting: Scene, steps: int) -> Panels:
    """(13) has no scale of its own, so it is given the true sky's peak."""
    image = np.asarray(rj.dirty_map(*setting[1:], as_printed=True))
    return {"true sky": setting.sky, "dirty map (13)": image / image.max() * setting.sky.max()}


def unpenalized(setting: Scene, steps: int) -> Panels:
    counts = (steps // 100, steps // 10, steps)
    return {f"EM, {count} iterations": setting.iterate(rj.EM(), count) for count in counts}


def penalized(penalty: rj.Penalty) -> Callable[[Scene, int], Panels]:
    return lambda setting, steps: {
        f"{type(penalty).__name__}, α/NM = {weight}": setting.iterate(
            rj.EM(), steps, penalty, weight * SAMPLES
        )
        for weight in WEIGHTS
    }


def linear(setting: Scene, steps: int) -> Panels:
    return {
        f"filter (27), α = {strength}": setting.iterate(
            rj.SmoothedEM(rj.LinearFilter(strength)), steps
        )
        for strength in WEIGHTS
    }


def median(setting: Scene, steps: int) -> Panels:
    return {
        "median at each step": setting.iterate(rj.SmoothedEM(rj.MedianFilter()), steps),
        "median after EM": np.asarray(rj.MedianFilter()(setting.iterate(rj.EM(), steps))),
    }


def main() -> None:
    arguments = options(__doc__)
    settings = [scene(name, arguments.small) for name in SKIES]
    sampling(settings[0], arguments.output / "figure-1.png")
    makers = (dirty, unpenalized, penalized(rj.Good()), penalized(rj.Silverman()), linear, median)
    errors = []
    for number, make in enumerate(makers, 2):
        rows = [make(setting, 100 if arguments.small else 1000) for setting in settings]
        gallery(arguments.output / f"figure-{number}.png", rows, [s.sky for s in settings])
        errors += [
            [number, title, *(s.error(row[title]) for s, row in zip(settings, rows, strict=True))]
            for title in rows[0]
            if make is not dirty
        ]
    report(arguments.output / "figures.md", ["figure", "image", *SKIES], errors)


if __name__ == "__main__":
    main()
