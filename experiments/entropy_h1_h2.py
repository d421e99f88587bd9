"""How far the maps of the two entropies differ, as the data improve."""

import radjax as rj
from experiments.common import options, report
from experiments.entropy_setting import distance, observed
from experiments.paper_setting import gallery


def main() -> None:
    arguments = options(__doc__)
    sky = rj.phantom("spiral", 16 if arguments.small else 64)
    rows, pictures = [], {"H2": {"sky": sky}, "H1": {"sky": sky}}
    for snapshots in (5000,) if arguments.small else (500, 50_000, 5_000_000):
        scene = observed(sky, snapshots)
        maps = {name: rj.maximum_entropy(*scene[1:], entropy=name) for name in pictures}
        images = [each.image for each in maps.values()]
        restored = [each.maps().restored for each in maps.values()]
        differences = distance(*images[::-1]), distance(*restored[::-1])
        rows.append([f"{snapshots:,}", *map(scene.error, images), *differences])
        for name, each in maps.items():
            pictures[name][f"{name}, N = {snapshots:,}"] = each.image
    header = ["N", "squared error, H2", "H1", "difference", "difference when restored"]
    report(arguments.output / "entropy_h1_h2.md", header, rows)
    gallery(arguments.output / "entropy_h1_h2.png", list(pictures.values()), [sky, sky])


if __name__ == "__main__":
    main()
