"""Dimensional instability: one observation, imaged on finer and finer grids."""

import numpy as np

import radjax as rj
from experiments.common import options, report
from experiments.paper_setting import FIELD, Scene, gallery, scene


def roughness(image: np.ndarray) -> float:
    """∫ |∇ (brightness / its mean)|², which a smooth sky keeps as the pixels shrink."""
    return float(sum(np.sum(np.diff(image / image.mean(), axis=axis) ** 2) for axis in (0, 1)))


def main() -> None:
    arguments = options(__doc__)
    observed, steps = scene("spiral", arguments.small), 100 if arguments.small else 1000
    columns, truths, table = [], [], []
    for size in (16,) if arguments.small else (32, 48, 64, 96, 128):
        sky = rj.phantom("spiral", size) * observed.sky.sum() / size**2
        setting = Scene(sky, observed.observation, rj.Grid(size, FIELD / size))
        images = {
            "true sky": sky,
            f"{steps} EM steps": setting.iterate(rj.EM(), steps),
            "max. likelihood": setting.iterate(rj.Anderson(rj.Multiplicative()), steps),
            "Silverman": setting.maximize(rj.Silverman(), 5.0),
        }
        columns.append({f"{name}, {size}²": image for name, image in images.items()})
        truths.append(sky)
        errors = [setting.error(image) for image in list(images.values())[1:]]
        table.append([f"{size}²", *(round(roughness(x)) for x in images.values()), *errors])
    header = [f"roughness: {name}" for name in images] + [f"error: {n}" for n in list(images)[1:]]
    report(arguments.output / "roughness.md", ["grid", *header], table)
    gallery(arguments.output / "roughness.png", columns[::2], truths[::2])


if __name__ == "__main__":
    main()
