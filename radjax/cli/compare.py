"""`radjax compare`: race solvers on a file, or on a simulation with the paper's array."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import radjax as rj
from radjax.cli import options, quantities, words
from radjax.cli.solvers import SOLVERS

_SPACES = ("linear", "sqrt", "log")
_GRADIENT = [f"{name}-{space}" for name in ("ascent", "adam", "lbfgs") for space in _SPACES]
_DEFAULT = (
    *("scoring", "em", "sage", "multiplicative", "anderson"),
    *("ascent-linear", "ascent-sqrt", "ascent-log", "lbfgs"),
)


def add_arguments(parser: ArgumentParser) -> None:
    options.add_output(parser, "compare")
    names = [*SOLVERS, *_GRADIENT]
    group = parser.add_argument_group(
        "race", "Without FILE, the paper's array observes a spiral galaxy of 64 × 64 pixels."
    )
    group.add_argument(
        "--solvers",
        type=_names,
        metavar="A,B,...",
        help=f"from {', '.join(names)}; ascent-… and adam-… get a searched step size "
        f"(default: those of {','.join(_DEFAULT)} that fit the data)",
    )
    group.add_argument("--truth", type=Path, metavar="FITS", help="the true sky, for the errors")
    group.add_argument(
        "--max-steps", type=quantities.count, default=1000, metavar="N", help="for each run (1000)"
    )
    group.add_argument(
        "--max-seconds", type=quantities.positive, default=10.0, metavar="S", help="likewise (10)"
    )
    group.add_argument(
        "--tolerance", type=float, default=0.1, metavar="NATS", help="the gap to stop at (0.1)"
    )
    options.add_penalty(parser, "good")
    options.add_grid(parser)
    options.add_input(parser, optional=True)


def _names(text: str) -> list[str]:
    return [quantities.name(word) for word in text.replace(",", " ").split()]


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    paths = options.outputs(arguments, ".png", ".csv")
    if arguments.penalty == "auto":
        raise rj.InputError("a race needs one fixed objective: name a --penalty other than auto")
    solvers = {name: _entry(name) for name in arguments.solvers or _DEFAULT}
    observation, grid, truth = _scene(arguments)
    notes = [] if arguments.solvers else _drop_unfit(solvers, observation, grid)
    layout = "{desc} |{bar:30}| {elapsed}"
    with tqdm(
        desc="optimum", total=len(solvers), bar_format=layout, leave=False, disable=None
    ) as bar:

        def show(name: str) -> None:
            bar.n = list(solvers).index(name)
            bar.set_description_str(name)

        result = rj.compare(
            observation,
            grid,
            solvers,
            truth=truth,
            max_steps=arguments.max_steps,
            max_seconds=arguments.max_seconds,
            tolerance=arguments.tolerance,
            callback=show,
            **options.penalty_and_weight(arguments),
        )
    print(result, end="\n\n")
    with rj.replacing(*paths) as (picture, table):
        rj.plot.comparison(result).savefig(picture, dpi=110)
        rj.write_table(table, *result.table())
    wrote = ("Wrote", ", ".join(map(str, paths)))
    words.show([words.data_line(observation), words.grid_line(grid), *notes, wrote])


def _entry(name: str) -> Any:
    if name in SOLVERS:
        return SOLVERS[name]()
    if name not in _GRADIENT:
        raise rj.InputError(f"{name!r} is not one of {', '.join([*SOLVERS, *_GRADIENT])}")
    import optax

    method, space = name.split("-")
    if method == "lbfgs":
        return rj.Gradient(optax.lbfgs(), space)
    return rj.StepSearch(optax.adam(1.0) if method == "adam" else optax.sgd(1.0), space)


def _drop_unfit(
    solvers: dict[str, Any], observation: rj.Observation, grid: rj.Grid
) -> list[words.Line]:
    likelihood = rj.Likelihood.of(observation, rj.make_operator(observation.instrument, grid))
    try:
        rj.EM().check(rj.Problem.of(likelihood, None, None))
    except rj.InputError:
        unfit = [name for name, s in solvers.items() if isinstance(s, rj.FixedPoint | rj.Anderson)]
        for name in unfit:
            del solvers[name]
        return [("Note", f"Left out, since they need the likelihood (4): {', '.join(unfit)}.")]
    return []


def _scene(arguments: Namespace) -> tuple[rj.Observation, rj.Grid, Any]:
    if arguments.file is not None:
        truth, own = rj.read_image(arguments.truth) if arguments.truth else (None, None)
        if own and not (arguments.size or arguments.pixel_size):
            arguments.size, arguments.pixel_size = max(own.shape), own.pixel_size
            return options.observation_and_grid(arguments)[0], own, truth
        observation, grid = options.observation_and_grid(arguments)
        if own and abs(own.pixel_size / grid.pixel_size - 1) > 1e-3:
            raise rj.InputError(
                f"{arguments.truth} has pixels of {words.angle(own.pixel_size)}, but the grid's "
                f"are {words.angle(grid.pixel_size)}: leave out --size and --pixel-size"
            )
        return observation, grid, truth
    if given := [*options.reading_options(arguments), *["truth"] * bool(arguments.truth)]:
        raise rj.InputError(f"--{given[0].replace('_', '-')} needs a FILE")
    import jax

    size = arguments.size or 64
    grid, sky = rj.Grid(size, arguments.pixel_size or 1e-3 / size), rj.phantom("spiral", size)
    positions = rj.y_array(cycles=min(24, size / 2), field=size * grid.pixel_size)
    instrument = rj.Instrument(positions, snapshots=500, noise_power=sky.sum())
    return rj.simulate(sky, instrument, grid, key=jax.random.key(0)), grid, sky
