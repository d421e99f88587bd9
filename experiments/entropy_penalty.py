"""The entropy penalty (18), whose results the paper omits as no better than no penalty."""

import numpy as np

import radjax as rj
from experiments.common import options, report
from experiments.paper_setting import SAMPLES, SKIES, gallery, scene


def main() -> None:
    arguments = options(__doc__)
    steps = 100 if arguments.small else 1000
    weights = np.geomspace(2e-4, 2e-1, 2 if arguments.small else 7)
    settings, rows, table = [scene(name, arguments.small) for name in SKIES], [], []
    for name, setting in zip(SKIES, settings, strict=True):
        entropy, good = rj.Entropy(), rj.Good()
        candidates = {
            f"none, {steps} EM steps": {0.0: setting.iterate(rj.EM(), steps)},
            f"entropy, {steps} EM steps": {
                w: setting.iterate(rj.EM(), steps, entropy, w * SAMPLES) for w in weights
            },
            "none, converged": {0.0: setting.iterate(rj.Anderson(rj.Multiplicative()), steps)},
            "entropy, converged": {w: setting.maximize(entropy, w * SAMPLES) for w in weights},
            "Good, converged": {w: setting.maximize(good, w * SAMPLES) for w in weights},
        }
        rows.append({})
        for label, images in candidates.items():
            weight = min(images, key=lambda w: setting.error(images[w]))
            rows[-1][label] = image = images[weight]
            background = float(np.median(image[setting.sky < 1e-3]))
            table.append([name, label, weight, setting.error(image), background])
    header = ["sky", "penalty", "best α/NM", "error", "median where the sky is empty"]
    report(arguments.output / "entropy-penalty.md", header, table)
    gallery(arguments.output / "entropy-penalty.png", rows, [each.sky for each in settings])


if __name__ == "__main__":
    main()
