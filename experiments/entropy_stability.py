"""How far the maximum-entropy map moves when χ² is set away from the number of data, n."""

import radjax as rj
from experiments.common import options, report
from experiments.entropy_setting import distance, observed

RATIOS = (0.9, 0.95, 1.05, 1.1, 1.5, 2.0)


def main() -> None:
    arguments = options(__doc__)
    sky = rj.phantom("spiral", 16 if arguments.small else 64)
    rows = []
    for snapshots in (5000,) if arguments.small else (500, 50_000):
        scene = observed(sky, snapshots)
        usual = rj.maximum_entropy(*scene[1:])
        changes, errors = [], []
        for ratio in RATIOS:
            moved = rj.maximum_entropy(*scene[1:], chi_squared=ratio * usual.data_count)
            changes.append(distance(moved.image, usual.image) if moved.converged else moved.status)
            errors.append(scene.error(moved.image) / scene.error(usual.image))
        rows.append([f"{snapshots:,}", "change in the map", *changes])
        rows.append([f"{snapshots:,}", "squared error, over that at n", *errors])
    header = ["N", "χ² / n", *map(str, RATIOS)]
    report(arguments.output / "entropy_stability.md", header, rows)


if __name__ == "__main__":
    main()
