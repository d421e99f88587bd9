"""The warm time of `maximum_entropy` and of `clean`, in steps of the dense NumPy EM algorithm."""

from functools import partial

import numpy as np

import radjax as rj
from experiments.common import from_scene, options, report, seconds, yardstick


def main() -> None:
    arguments = options(__doc__)
    scenes = yardstick("scenes")
    paper = scenes.paper_scene(48 if arguments.small else 128)
    step = seconds(partial(yardstick("dense").Dense(paper).em_step, np.ones_like(paper.sky)), 7)
    print(f"One dense EM step takes {1000 * step:.1f} ms.\n")
    rows = []
    for name, scene in [("paper", paper), *([] if arguments.small else scenes.quality_scenes())]:
        problem = from_scene(scene)
        result = rj.maximum_entropy(*problem)
        times = [
            seconds(partial(job, *problem), 2) / step for job in (rj.maximum_entropy, rj.clean)
        ]
        ratio = f"{result.chi_squared / result.data_count:.4f}"
        rows.append([name, result.status, ratio, result.operator_uses, *times])
    header = ["scene", "status", "χ² / n", "operator uses", "maximum entropy", "CLEAN"]
    report(arguments.output / "entropy_cost.md", header, rows)


if __name__ == "__main__":
    main()
