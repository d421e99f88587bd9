"""`radjax image`: from a file to FITS images, a table of sources and one page."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import radjax as rj
from radjax.cli import options, products, quantities, startup, words
from radjax.cli.progress import progress_bar
from radjax.cli.solvers import SOLVERS

_CLASSICAL: dict[str, Callable[..., Any]] = {
    "clean": lambda *data, **given: rj.clean(*data, **given),
    "mem": lambda *data, **given: rj.maximum_entropy(*data, **given),
    "art": lambda *data, **given: rj.art(*data, **given),
}
_SIEVES: dict[str, Callable[[rj.Beam, rj.Grid], Any]] = {
    "gaussian": lambda beam, grid: rj.GaussianSieve(beam.minor / grid.pixel_size / 2),
    "spline": lambda beam, grid: rj.SplineSieve(max(2, round(beam.minor / grid.pixel_size / 2))),
    "beam": lambda beam, grid: rj.BeamSieve(beam, grid),
}
# The methods that each option applies to. All take `max_steps`.
_TAKERS = {"threshold": ("clean",), "robust": ("clean",), "chi_squared": ("mem",)} | dict.fromkeys(
    ("penalty", "weight", "sieve", "gains", "tolerance", "checkpoint"), tuple(SOLVERS)
)
_TOLERANCE = 0.05
_MOST_STEPS = 10_000  # Plain EM would otherwise go on for a million.


def add_arguments(parser: ArgumentParser) -> None:
    options.add_output(parser)
    options.add_grid(parser)
    add_method(parser)
    parser.add_argument(
        "--bits",
        type=quantities.count,
        metavar="B",
        help="the data come from a correlator of B bits, and lack the van Vleck correction",
    )
    options.add_input(parser)


def add_method(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("method")
    methods = [*SOLVERS, *_CLASSICAL]
    group.add_argument(
        "--method",
        type=quantities.name,
        choices=methods,
        default="scoring",
        metavar="M",
        help=f"{', '.join(methods)} (default: scoring)",
    )
    group.add_argument("--sieve", type=quantities.name, choices=_SIEVES, help="a smooth basis")
    group.add_argument(
        "--gains",
        type=quantities.name,
        choices=("constant", "look"),
        help="self-calibrate: fit each antenna's gain once, or for each look",
    )
    group.add_argument("--max-steps", type=quantities.count, metavar="N", help="stop after these")
    group.add_argument(
        "--tolerance", type=float, metavar="NATS", help=f"the gap to stop at ({_TOLERANCE})"
    )
    group.add_argument(
        "--checkpoint",
        type=Path,
        metavar="FILE",
        help="save the fit here every minute and at the end, and resume from it if it exists",
    )
    group.add_argument(
        "--threshold", type=quantities.positive, metavar="SIGMAS", help="CLEAN's depth (3)"
    )
    group.add_argument(
        "--robust", type=float, metavar="R", help="CLEAN's Briggs weights (default: natural)"
    )
    group.add_argument(
        "--chi-squared",
        type=quantities.positive,
        metavar="X",
        help="maximum entropy's target (default: the number of data)",
    )
    options.add_penalty(parser)


def run(arguments: Namespace) -> int:
    paths = output_paths(arguments)
    observation, grid = options.observation_and_grid(arguments)
    if arguments.bits:
        if observation.instrument.quantizer is not None:
            raise rj.InputError(f"{arguments.file} already records its quantizer: leave out --bits")
        instrument = observation.instrument.replace(quantizer=rj.Quantizer(arguments.bits))
        observation = observation.replace(instrument=instrument)
    return make(arguments, paths, observation, grid, arguments.file.name)


def output_paths(arguments: Namespace) -> dict[str, Path]:
    """Every file that a run may write, by its ending."""
    for name in _given(arguments, *_TAKERS):
        if arguments.method not in _TAKERS[name]:
            option = name.replace("_", "-")
            raise rj.InputError(f"--{option} does not apply to --method {arguments.method}")
    return dict(zip(products.ENDINGS, options.outputs(arguments, *products.ENDINGS), strict=True))


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def make(
    arguments: Namespace,
    paths: dict[str, Path],
    observation: rj.Observation,
    grid: rj.Grid,
    name: str,
    truth: Any = None,
) -> int:
    """Image, write and sum up. Returns the exit status."""
    writers = startup.import_meanwhile(
        "astropy.io.fits", "matplotlib.figure", "matplotlib.backends.backend_agg"
    )
    if arguments.method in _CLASSICAL:
        given = _given(arguments, "max_steps", *_TAKERS)
        result = _CLASSICAL[arguments.method](observation, grid, **given)
    else:
        result = _fit(arguments, observation, grid)
    writers.join()
    settings = {"input": name, "method": arguments.method, "version": rj.__version__}
    words.show(products.write(paths, result, observation, grid, settings, truth))
    return 130 if getattr(result, "interrupted", False) else 0


def _fit(arguments: Namespace, observation: rj.Observation, grid: rj.Grid) -> rj.Fit:
    solver = SOLVERS[arguments.method]()
    chosen = options.penalty_and_weight(arguments)
    if arguments.sieve:
        beam = rj.fit_beam(rj.point_spread(observation, grid), grid)
        chosen["sieve"] = _SIEVES[arguments.sieve](beam, grid)
    tolerance = _TOLERANCE if arguments.tolerance is None else arguments.tolerance
    max_steps = arguments.max_steps or min(solver.default_steps, _MOST_STEPS)
    saved = arguments.checkpoint
    if saved:
        rj.require_writable(saved)
        chosen["resume"] = rj.read_fit(saved) if saved.exists() else None
    save = rj.Checkpoint(saved) if saved else None
    with progress_bar(tolerance, max_steps) as show:

        def callback(progress: rj.Progress) -> None:
            show(progress)
            if save:
                save(progress)

        fit = rj.reconstruct(
            observation,
            grid,
            solver=solver,
            max_steps=max_steps,
            tolerance=arguments.tolerance,
            gains=arguments.gains,
            callback=callback,
            **chosen,
        )
    if saved:
        rj.write_fit(saved, fit)
    return fit
