"""Penalized likelihood and smoothed EM against CLEAN and maximum entropy, on LOFAR station SE607.

There is no true sky, so each method fits four fifths of the antennas and predicts every baseline
of the others, five times over. The score is χ² for each real datum, at the nominal N.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import radjax as rj
from experiments.common import options, report, shared

FOLDS = 5
SHORT = 3.0  # wavelengths; mutual coupling spoils shorter baselines most

Method = Callable[[rj.Observation, rj.Grid], Any]


def smoothed_em(smoother: Any) -> Method:
    settings = {"solver": rj.SmoothedEM(smoother), "max_steps": 1000, "tolerance": 0}
    return lambda *data: rj.reconstruct(*data, None, **settings).image


METHODS: dict[str, Method] = {
    "default": lambda *data: rj.reconstruct(*data).image,
    "Good": lambda *data: rj.reconstruct(*data, rj.Good()).image,
    "Silverman": lambda *data: rj.reconstruct(*data, rj.Silverman()).image,
    "EMS-linear": smoothed_em(rj.LinearFilter(0.01)),
    "EMS-log": smoothed_em(rj.LogFilter(0.01)),
    "CLEAN": lambda *data: rj.clean(*data).components,
    "CLEAN-deep": lambda *data: rj.clean(*data, threshold=1, masked_threshold=0.5).components,
    "MEM": lambda *data: rj.maximum_entropy(*data).image,
    "ART": lambda *data: rj.art(*data).image,
}


def misfits(image: Any, observation: rj.Observation, grid: rj.Grid) -> np.ndarray:
    """χ² for each entry of S. CLEAN's components can be negative, so the signs go apart."""
    instrument = observation.instrument.replace(noise_power=1.0)
    plus, minus = (rj.model_covariance(np.maximum(s * image, 0), instrument, grid) for s in (1, -1))
    covariance = np.asarray(observation.covariance)[0]
    power = covariance.diagonal().real
    variance = np.outer(power, power) / np.asarray(instrument.snapshots)[0]
    return abs(covariance - np.asarray(plus)[0] + np.asarray(minus)[0]) ** 2 / variance


def main() -> None:
    arguments = options(__doc__, methods=list(METHODS), folds=list(map(str, range(FOLDS))))
    folder = shared() / "data" / "lofar" / "se607"
    table = next(folder.glob("CalTable*"))
    whole = rj.read_observation(next(folder.glob("*_xst.dat")), subband=307, calibration=table)
    size, names = 96, arguments.methods
    if arguments.small:
        size, names = 24, [name for name in names if name in ("CLEAN", "MEM")] or names[:1]
    grid = rj.Grid(size, 2 / size)
    places = np.asarray(whole.instrument.positions)[0]
    lengths = np.linalg.norm(places[:, None] - places, axis=-1)
    fold_of = np.random.default_rng(0).permutation(len(places)) % FOLDS

    rows = []
    figure, axes = rj.plot.page(-(-len(names) // 3), 3)
    for name, panel in zip(names, axes.flat, strict=False):
        scores = []
        for fold in map(int, arguments.folds[: 1 if arguments.small else None]):
            kept = np.outer(fold_of != fold, fold_of != fold)
            image = np.asarray(METHODS[name](whole.replace(mask=kept), grid))
            each = misfits(image, whole, grid)
            parts = (kept, ~kept, ~kept & (lengths < SHORT), ~kept & (lengths >= SHORT))
            scores.append([each[part & (lengths > 0)].mean() for part in parts])
        by_fold = " ".join(f"{score[1]:.1f}" for score in scores)
        rows.append([name, *np.mean(scores, axis=0), by_fold])
        print(f"{name}: {by_fold}", flush=True)
        shown = image.clip(0, np.quantile(image, 0.998))
        rj.plot.sky_panel(panel, shown, grid, name, unit=None)
    header = ["method", "fitted", "held out", f"under {SHORT:g} λ", "longer", "held out, by fold"]
    report(arguments.output / "real_station.md", header, rows)
    figure.savefig(arguments.output / "real_station.png", dpi=70)


if __name__ == "__main__":
    main()
