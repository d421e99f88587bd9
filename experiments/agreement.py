"""Every maximizer of (14) with every penalty, at its defaults, on a small identifiable problem."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

import radjax as rj
from experiments.common import options, report


def curvature(sky: Any) -> Any:
    """A user's own penalty."""
    return sum(jnp.sum(jnp.diff(jnp.sqrt(sky), 2, axis=axis) ** 2) for axis in (0, 1))


PENALTIES = {
    "none": None,
    "entropy": rj.Entropy(),
    "Good": rj.Good(),
    "Silverman": rj.Silverman(),
    "power-1": rj.Good(1.0),
    "sum": rj.GeneralizedGaussian(1.1) + rj.L1(),
    "own": curvature,
}
SOLVERS = {
    "EM": rj.EM(),
    "SAGE": rj.SAGE(),
    "multiplicative": rj.Multiplicative(),
    "SQUAREM": rj.SQUAREM(rj.EM()),
    "Anderson": rj.Anderson(rj.Multiplicative()),
    "L-BFGS": rj.Gradient(),
    "Adam": rj.Gradient(optax.adam(0.05), "log"),
}


def main() -> None:
    arguments = options(__doc__, penalties=list(PENALTIES), solvers=list(SOLVERS))
    names, solvers = (
        (["Good"], ["EM"]) if arguments.small else (arguments.penalties, arguments.solvers)
    )
    sky, grid = 0.5 + 0.5 * rj.phantom("spiral", 8), rj.Grid(8, 1e-3 / 8)
    instrument = rj.Instrument(rj.y_array(cycles=6), 500, sky.sum())
    observation, rows = rj.simulate(sky, instrument, grid, key=jax.random.key(0)), []
    for name in names:
        problem = observation, grid, PENALTIES[name], None if name == "none" else 5.0
        best = rj.reconstruct(*problem, tolerance=1e-4).history.objective[-1]
        ends = [rj.reconstruct(*problem, solver=SOLVERS[each]).history for each in solvers]
        rows.append(
            [name, *(f"{best - h.objective[-1]:.3f} ({h.operator_uses[-1]})" for h in ends)]
        )
    report(arguments.output / "agreement.md", ["gap in nats (operator uses)", *solvers], rows)


if __name__ == "__main__":
    main()
