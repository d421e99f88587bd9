"""The likelihood (4) against χ² on the same data, from weak sources to strong ones.

Both take Good's penalty at their own best weight, chosen knowing the sky. N falls as the source
grows, so that each visibility keeps the same signal-to-noise ratio. Errors are means over draws.
"""

import numpy as np

import radjax as rj
from experiments.common import options, report
from experiments.entropy_setting import observed
from experiments.paper_setting import Scene


def as_visibilities(scene: Scene) -> Scene:
    """Independent errors on the entries of S, with the radiometer equation's variances."""
    observation = scene.observation
    power = np.asarray(observation.covariance).diagonal(axis1=1, axis2=2).real
    snapshots = np.asarray(observation.instrument.snapshots)[:, None, None]
    weights = snapshots / power[:, :, None] / power[:, None]
    return scene._replace(observation=observation.replace(weights=weights))


def lowest_error(draws: list[Scene], weights: np.ndarray) -> float:
    def mean_error(weight: float) -> float:
        return float(np.mean([each.error(each.maximize(rj.Good(), weight)) for each in draws]))

    return min(map(mean_error, weights))


def main() -> None:
    arguments = options(__doc__)
    size, seeds = (16, 1) if arguments.small else (64, 2)
    weights = np.array([0.1]) if arguments.small else np.geomspace(0.002, 0.5, 7)
    rows = []
    for name in ("spiral",) if arguments.small else ("spiral", "stars"):
        for snr in (0.01, 100) if arguments.small else (0.01, 0.1, 1, 10, 100):
            snapshots = round(500 * (1 + 1 / snr) ** 2)
            draws = [observed(rj.phantom(name, size), snapshots, snr, s) for s in range(seeds)]
            exact = lowest_error(draws, weights)
            squares = lowest_error(list(map(as_visibilities, draws)), weights)
            rows.append([name, snr, f"{snapshots:,}", exact, squares, squares / exact])
    header = ["sky", "sky over noise", "N", "squared error, (4)", "χ²", "ratio"]
    report(arguments.output / "likelihood_against_chi_squared.md", header, rows)


if __name__ == "__main__":
    main()
