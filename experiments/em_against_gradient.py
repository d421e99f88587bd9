"""EM against gradient ascent and the other solvers, on Good's penalty at the paper's weight."""

import optax

import radjax as rj
from experiments.common import options, report
from experiments.paper_setting import SAMPLES, scene

SPACES = {"linear": "s", "sqrt": "√s", "log": "ln s"}


def main() -> None:
    arguments = options(__doc__)
    sky, observation, grid = scene("spiral", arguments.small)
    solvers = {"EM": rj.EM(), "Fisher scoring": rj.FisherScoring()}
    if arguments.small:
        solvers["ascent in √s"] = rj.StepSearch(optax.sgd(1.0), "sqrt")
    else:
        solvers |= {
            "Anderson of EM": rj.Anderson(rj.EM()),
            "multiplicative": rj.Multiplicative(),
            "SQUAREM of multiplicative": rj.SQUAREM(rj.Multiplicative()),
            "Anderson of multiplicative": rj.Anderson(rj.Multiplicative()),
        }
        for space, symbol in SPACES.items():
            solvers[f"ascent in {symbol}"] = rj.StepSearch(optax.sgd(1.0), space)
            solvers[f"L-BFGS in {symbol}"] = rj.Gradient(optax.lbfgs(), space)
        solvers["Adam in √s"] = rj.StepSearch(optax.adam(1.0), "sqrt")
    steps = 30 if arguments.small else 1000
    result = rj.compare(
        observation, grid, solvers, rj.Good(), 0.002 * SAMPLES, truth=sky, max_steps=steps
    )
    report(arguments.output / "em-against-gradient.md", *result.table())
    rj.plot.comparison(result).savefig(arguments.output / "em-against-gradient.png", dpi=80)


if __name__ == "__main__":
    main()
