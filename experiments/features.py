"""The library's part of the benchmark: each public feature, on spiral arrays of two sizes."""

import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

import radjax as rj
from experiments import peers
from experiments.common import from_scene, seconds, yardstick

_STEPS = 20
_WEIGHT = 0.1
_LBFGS_SECONDS = 20


class Feature(NamedTuple):
    name: str
    job: Callable[[], Any]
    peer: str = ""
    peer_seconds: float = np.nan


def library(arguments: Namespace) -> Iterator[list[Any]]:
    """Spiral arrays. A first call reuses whatever the rows above it compiled."""
    yield ["feature", "size", "first call, s", "warm, s", "peer", "times faster", "over the floor"]
    scenes = yardstick("scenes")
    sizes = {"small": (24, 6, 64, 8), "large": (48, 12, 256, 20)}
    for label, (antennas, looks, size, coarse) in islice(
        sizes.items(), 1 if arguments.small else 2
    ):
        scene = scenes.observe(
            scenes.phantom("ring", size), scenes.spiral_array(looks, antennas, size / 4)
        )
        floor = peers.floor(*from_scene(scene))
        rough = scenes.observe(
            0.5 + scenes.phantom("galaxy", coarse), scenes.spiral_array(looks, antennas, coarse)
        )
        with tempfile.TemporaryDirectory() as folder:
            parts = _imaging(scene, Path(folder)), _planning(rough)
            each = (feature for part in parts for feature in part)
            for name, job, peer, peer_seconds in islice(each, 3 if arguments.small else None):
                first, warm = seconds(job), seconds(job, 2)
                fits = getattr(job, "func", None) is rj.reconstruct
                history = job().history if fits else None
                over = "" if history is None else warm / history.operator_uses[-1] / floor
                yield [name, label, first, warm, peer, peer_seconds / warm if peer else "", over]


def _imaging(scene: Any, folder: Path) -> Iterator[Feature]:
    data = observation, grid = from_scene(scene)
    sky, key, fit = scene.sky + 0.1, jax.random.key(0), partial(rj.reconstruct, *data)
    step = peers.at_its_best(peers.dense_step, scene)
    dense = "dense EM step", step
    yield Feature(
        "`log_likelihood` and its gradient",
        partial(jax.grad(rj.log_likelihood), sky, *data),
        *dense,
    )
    yield Feature("`em_step`", partial(rj.em_step, sky, *data), *dense)
    yield Feature("`dirty_map`", partial(rj.dirty_map, *data), *dense)
    simulate = partial(rj.simulate, sky, observation.instrument, grid, key=key)
    yield Feature("`simulate`", simulate, "NumPy", peers.at_its_best(peers.dense_simulation, scene))

    steps = partial(fit, None, max_steps=_STEPS, tolerance=0)
    learning = peers.at_its_best(peers.dense_sparse_learning, scene, 3) / 3 * _STEPS
    yield Feature(
        f"{_STEPS} steps, `Multiplicative`",
        partial(steps, solver=rj.Multiplicative()),
        "dense s·q/p",
        learning,
    )
    solvers = {
        "EM": rj.EM(),
        "SmoothedEM": rj.SmoothedEM(rj.MedianFilter()),
        "SAGE": rj.SAGE(),
        "Anderson": rj.Anderson(rj.EM()),
        "Gradient": rj.Gradient(optax.adam(0.05)),
    }
    for name, solver in solvers.items():
        yield Feature(
            f"{_STEPS} steps, `{name}`",
            partial(steps, solver=solver),
            "dense EM steps",
            _STEPS * step,
        )

    good = partial(fit, rj.Good(), _WEIGHT)
    goal = good(tolerance=1e-3).history.objective[-1] - 0.1
    lbfgs = peers.at_its_best(peers.dense_lbfgs, scene, _WEIGHT, goal, _LBFGS_SECONDS)
    peer = "dense L-BFGS-B" + ", stopped short" * bool(lbfgs > _LBFGS_SECONDS)
    yield Feature("Good fit", good, peer, lbfgs)
    yield Feature("Good fit in a sieve", partial(good, sieve=rj.SplineSieve(2)), peer, lbfgs)
    wsclean = "WSClean", peers.wsclean().clean(scene).seconds
    flagged = observation.replace(
        mask=np.random.default_rng(0).random(scene.covariance.shape) > 0.1
    )
    yield Feature("Good, weight chosen", partial(fit, rj.Good()), *wsclean)
    yield Feature("the same, with `gains`", partial(fit, rj.Good(), gains="constant"), *wsclean)
    yield Feature(
        "the same, a fifth flagged", partial(rj.reconstruct, flagged, grid, rj.Good()), *wsclean
    )
    yield Feature("default `reconstruct`", fit, *wsclean)
    yield Feature("`clean`", partial(rj.clean, *data), *wsclean)
    yield Feature("`maximum_entropy`", partial(rj.maximum_entropy, *data), *wsclean)
    yield Feature("`art`, 3 sweeps", partial(rj.art, *data, max_steps=3))
    yield Feature("`sweep`", partial(rj.sweep, *data))
    race = {"EM": rj.EM(), "scoring": rj.FisherScoring()}
    yield Feature(
        "`compare`", partial(rj.compare, *data, race, rj.Good(), _WEIGHT, max_steps=_STEPS)
    )
    result = fit()
    yield Feature("`Fit.flux`", partial(result.flux, scene.sky > 0))
    yield Feature("`Fit.uncertainty`", result.uncertainty)
    yield Feature("`Fit.samples`", partial(result.samples, key))
    yield Feature("`Fit.maps`", result.maps)
    yield Feature("`write_fit`", partial(rj.write_fit, folder / "fit.npz", result))
    yield Feature("`read_fit`", partial(rj.read_fit, folder / "fit.npz"))
    estimator = rj.PenalizedEstimator(
        result.image, observation.instrument, grid, rj.Good(), _WEIGHT
    )
    yield Feature("`PenalizedEstimator.variance`", partial(estimator.variance, scene.sky > 0))


def _planning(scene: Any) -> Iterator[Feature]:
    observation, grid = from_scene(scene)
    instrument, layout = observation.instrument, scene.positions[0]
    dense = "dense NumPy", peers.at_its_best(peers.dense_information, scene)
    yield Feature(
        "`cramer_rao_bound`", partial(rj.cramer_rao_bound, scene.sky, instrument, grid), *dense
    )
    sources = rj.Sources(np.ones(3), np.array([0, 1e-4, -2e-4]), np.array([0, 3e-4, 1e-4]))
    yield Feature("`source_bound`", partial(rj.source_bound, sources, instrument))

    def instrument_of(places: Any) -> rj.Instrument:
        return rj.Instrument(rj.rotated(places, instrument.looks), 500, scene.noise_power)

    radius = float(np.hypot(*layout.T).max())
    design = partial(rj.optimize_layout, layout, instrument_of, scene.sky, grid, max_radius=radius)
    yield Feature(f"`optimize_layout`, {_STEPS} steps", partial(design, starts=1, steps=_STEPS))
