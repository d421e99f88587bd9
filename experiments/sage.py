"""SAGE's gain and cost for each iteration, against EM's."""

import numpy as np

import radjax as rj
from experiments.common import options, report
from experiments.paper_setting import SAMPLES, scene


def main() -> None:
    arguments = options(__doc__)
    sky, observation, grid = scene("spiral", arguments.small)
    strides, steps = ((3,), 30) if arguments.small else ((2, 3, 4, 8), 1000)
    sages = {f"SAGE, {n**2} groups": rj.SAGE(n) for n in strides}
    solvers = {"EM": rj.EM(), **sages, "multiplicative": rj.Multiplicative()}
    result = rj.compare(
        observation,
        grid,
        solvers,
        rj.Good(),
        0.002 * SAMPLES,
        truth=sky,
        max_steps=steps,
        max_seconds=2,
    )
    em, rows = result["EM"], []
    for name, run in result.items():
        gain = np.diff(run.objective)[0] / np.diff(em.objective)[0]
        cost = run.seconds[-1] / run.steps / (em.seconds[-1] / em.steps)
        level = run.reaches(em.objective[-1])
        match = ["never", ""] if level is None else [level, run.seconds[level] / em.seconds[-1]]
        rows.append([name, gain, cost, *match])
    header = ["solver", "first step's gain / EM's", "step's time / EM's"]
    header += [f"steps to match {em.steps} of EM", "their time / EM's"]
    report(arguments.output / "sage.md", header, rows)
    rj.plot.comparison(result).savefig(arguments.output / "sage.png", dpi=80)


if __name__ == "__main__":
    main()
