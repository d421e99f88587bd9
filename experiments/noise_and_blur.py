"""The trade between noise (variance) and blur (squared bias), as each method's knob is turned."""

from collections.abc import Callable

import numpy as np

import radjax as rj
from experiments.common import options, report
from experiments.paper_setting import SAMPLES, Scene, scene

Method = Callable[[Scene, float], np.ndarray]


def main() -> None:
    arguments = options(__doc__)
    small = arguments.small
    draws = [scene("spiral", small, seed) for seed in range(2 if small else 4)]
    sky, steps = draws[0].sky, 100 if small else 1000
    weights = np.geomspace(2e-4, 2e-2, 2 if small else 5)
    methods: dict[str, tuple[np.ndarray, Method]] = {
        "Good, α/NM": (weights, lambda s, w: s.maximize(rj.Good(), w * SAMPLES)),
        "Silverman, α/NM": (weights, lambda s, w: s.maximize(rj.Silverman(), w * SAMPLES)),
        "EM with filter (27), α": (
            weights,
            lambda s, w: s.iterate(rj.SmoothedEM(rj.LinearFilter(w)), steps),
        ),
    }
    figure, ((axes,),) = rj.plot.page(panel=(5.5, 4))
    table = []
    for name, (knobs, method) in methods.items():
        curve = []
        for knob in knobs:
            images = np.stack([method(draw, knob) for draw in draws])
            noise = images.var(axis=0, ddof=1).sum() / np.sum(sky**2)
            # The mean of a few draws still holds some noise, which is no part of the bias.
            curve.append((draws[0].error(images.mean(axis=0)) - noise / len(draws), noise))
        axes.loglog(*np.transpose(curve), "o-", label=name.partition(",")[0])
        best = int(np.argmin(np.sum(curve, axis=1)))
        for label, index in (("least", 0), ("best", best), ("most", -1)):
            table.append([name, label, knobs[index], *curve[index], sum(curve[index])])
    axes.set(xlabel="blur: squared bias", ylabel="noise: variance")
    axes.legend()
    figure.savefig(arguments.output / "noise-and-blur.png", dpi=90)
    header = ["method and knob", "smoothing", "value", "squared bias", "variance", "error"]
    report(arguments.output / "noise-and-blur.md", header, table)


if __name__ == "__main__":
    main()
