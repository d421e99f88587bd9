"""`radjax design`: a better layout for a sky, as a CASA file and a page of before and after."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import radjax as rj
from radjax.cli import options, planning, quantities, words

_Problem = tuple[Any, Any, Any]  # instrument_of, sky and grid
_SUMMARIES = {"a": "A", "d": "D", "worst": "worst"}
_WIDEST = 1e6  # metres: the ground then curves by 20 km
_FLAT = 0.05  # radians: a w term below this is left out, which allows a quicker operator


def add_arguments(parser: ArgumentParser) -> None:
    options.add_output(parser, default="design")
    planning.add_plan(parser)
    count, positive = quantities.count, quantities.positive
    search = parser.add_argument_group("search")
    search.add_argument(
        "--criterion",
        type=quantities.name,
        choices=_SUMMARIES,
        default="a",
        help="the bounds' sum (the default), their determinant or the largest",
    )
    search.add_argument("--starts", type=count, metavar="N", help="default: 6, or 1 if large")
    search.add_argument("--steps", type=count, default=250, metavar="N", help="from each (250)")
    search.add_argument("--seed", type=quantities.seed, default=0, help="default: 0")
    job = search.add_mutually_exclusive_group()
    job.add_argument("--add", action="store_true", help="keep the layout and add one antenna")
    job.add_argument("--pads", type=Path, metavar="FILE", help="choose among this file's pads")
    limits = parser.add_argument_group("constraints", "In metres east and north.")
    limits.add_argument("--max-radius", type=positive, metavar="R", help="default: the layout's")
    limits.add_argument(
        "--min-spacing", type=positive, metavar="D", help="default: a dish, or 1%% of the radius"
    )
    limits.add_argument("--fixed", nargs="+", default=[], metavar="NAME", help="antennas that stay")
    limits.add_argument(
        "--forbid",
        type=_ground,
        action="append",
        default=[],
        metavar="SHAPE",
        help="a disc E,N,R or a polygon E,N,E,N,E,N,…; may be repeated",
    )


def _ground(text: str) -> list[float]:
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = []
    if len(values) != 3 and (len(values) < 6 or len(values) % 2):
        raise ArgumentTypeError(f"{text!r} is neither a disc E,N,R nor three or more corners E,N")
    return values


def run(arguments: Namespace) -> None:
    import jax
    import numpy as np
    from tqdm import tqdm

    paths = options.outputs(arguments, ".cfg", ".png")
    pads = arguments.pads and _pads(arguments)
    plan = planning.plan_of(arguments)
    old, instrument_of = plan.array.layout, _instrument_of(plan)
    if np.ptp(old.positions, axis=0).max() > _WIDEST and old.earth_centred:
        raise rj.InputError(
            f"the array is over {_WIDEST / 1e3:g} km across, and a design takes the ground as level"
        )
    centre = old.positions[:, :2].mean(axis=0) * isinstance(arguments.layout, Path)
    start = old.positions[:, :2] - centre
    radius = arguments.max_radius or float(np.hypot(*start.T).max())
    dish = 0 if old.diameters is None else old.diameters.max()
    problem = instrument_of, plan.sky, plan.grid
    with tqdm(desc="designing", leave=False, disable=None) as bar:

        def show(done: int, total: int, value: float) -> None:
            bar.n, bar.total = done, total
            bar.set_postfix_str(f"criterion {value:.4g}")

        shared: Any = {
            "criterion": _criterion(plan, _SUMMARIES[arguments.criterion]),
            "min_spacing": arguments.min_spacing or dish or radius / 100,
            "key": jax.random.key(arguments.seed),
            "callback": show,
        }
        try:
            if arguments.pads:
                found, new = _on_pads(arguments, old, pads, problem, shared)
            else:
                limits = {"max_radius": radius, "forbidden": _shapes(arguments.forbid, centre)}
                found, new = _on_ground(arguments, old, centre, problem, shared | limits)
        except rj.NoBoundError:
            raise plan.refusal() from None
    before = found.start_value
    if arguments.pads:
        before = float(
            jax.jit(lambda x: shared["criterion"](plan.sky, instrument_of(x), plan.grid))(start)
        )
    change = f"{before:.4g} before, {found.value:.4g} after".replace("inf ", "none ")
    rows = {
        "Before": _candidate(plan, instrument_of, old),
        "After": _candidate(plan, instrument_of, new),
    }
    with rj.replacing(*paths) as (table, picture):
        rj.write_layout(table, new)
        rj.plot.design(
            rows,
            plan.grid,
            f"Criterion: {change}",
            max_radius=None if arguments.pads else radius,
            centre=centre,
            forbidden=_shapes(arguments.forbid, 0),
            label=plan.label,
        ).savefig(picture)
    field = max(plan.grid.shape) * plan.grid.pixel_size
    beams = {name.lower(): rj.array_beam(row.instrument, field) for name, row in rows.items()}
    words.show(
        [
            words.grid_line(plan.grid),
            ("Criterion", change),
            ("Beam", ", ".join(f"{words.angle(b.main_lobe.major)} {n}" for n, b in beams.items())),
            ("Sidelobe", ", ".join(f"{b.peak_sidelobe:.1%} {n}" for n, b in beams.items())),
            ("Wrote", ", ".join(map(str, paths))),
        ]
    )


def _on_ground(
    arguments: Namespace, old: rj.Layout, centre: Any, problem: _Problem, settings: dict[str, Any]
) -> tuple[rj.Design, rj.Layout]:
    """The ground is taken as level: antennas that move are put at the mean height."""
    import numpy as np

    start, count = old.positions[:, :2] - centre, len(old.names)
    names, diameters = old.names, old.diameters
    fixed = _indices(arguments.fixed, names)
    if arguments.add:
        fixed = list(range(count))
        found = rj.add_antenna(start, *problem, **settings)
        names += (next(name for k in range(count + 1) if (name := f"NEW{k + 1}") not in names),)
        diameters = None if diameters is None else np.append(diameters, diameters.max())
    else:
        effort: dict[str, Any] = {"starts": arguments.starts, "steps": arguments.steps}
        found = rj.optimize_layout(start, *problem, fixed=fixed, **settings | effort)
    positions = np.insert(found.positions + centre, 2, old.positions[:, 2].mean(), axis=1)
    positions[fixed] = old.positions[fixed]
    return found, old.replace(positions=positions, names=names, diameters=diameters)


def _pads(arguments: Namespace) -> rj.Layout:
    """The pads. They give `arguments` its default latitude, and a built-in layout its radius."""
    import numpy as np

    if arguments.max_radius or arguments.forbid:
        raise rj.InputError("--pads takes no --max-radius or --forbid: remove those pads instead")
    pads = rj.read_layout(arguments.pads)
    if arguments.latitude is None and pads.site is not None:
        arguments.latitude = pads.site.latitude
    if arguments.radius is None and not isinstance(arguments.layout, Path):
        ground = pads.positions[:, :2]
        arguments.radius = float(np.hypot(*(ground - ground.mean(axis=0)).T).max())
    return pads


def _on_pads(
    arguments: Namespace,
    old: rj.Layout,
    pads: rj.Layout,
    problem: _Problem,
    settings: dict[str, Any],
) -> tuple[rj.Design, rj.Layout]:
    effort: dict[str, Any] = {
        "fixed": _indices(arguments.fixed, pads.names),
        "trials": (arguments.starts or 6) * arguments.steps,
    }
    found = rj.choose_pads(pads.positions[:, :2], len(old.names), *problem, **settings | effort)
    chosen = list(found.pads)
    return found, pads.replace(
        positions=pads.positions[chosen],
        names=tuple(pads.names[pad] for pad in chosen),
        diameters=old.diameters if pads.diameters is None else pads.diameters[chosen],
        site=pads.site or old.site,
    )


def _instrument_of(plan: planning.Plan) -> Callable[[Any], rj.Instrument]:
    track = plan.array.track(plan.array.layout.positions)
    half_field = max(plan.grid.shape) * plan.grid.pixel_size / 2
    flat = 2 * math.pi * abs(track - track[:, :1]).max() * half_field**2 < _FLAT

    def instrument_of(metres: Any) -> rj.Instrument:
        instrument: Any = plan.array.instrument(metres, plan.sky.sum())
        return instrument.replace(positions=instrument.positions[..., :2]) if flat else instrument

    return instrument_of


def _criterion(plan: planning.Plan, summary: str) -> rj.Criterion:
    if not len(plan.discs) and plan.penalty is None:
        return rj.PixelBound(summary, plan.basis, plan.unknown)
    if summary != "A":
        raise rj.InputError(
            "with --disc or --penalty the criterion is a sum: leave out --criterion"
        )
    if len(plan.discs):
        return rj.RegionFlux(plan.discs, plan.basis, plan.penalty, plan.weight, plan.unknown)
    return rj.LaplaceVariance(plan.penalty, plan.weight, unknown=plan.unknown)


def _candidate(plan: planning.Plan, instrument_of: Any, layout: rj.Layout) -> Any:
    instrument = instrument_of(places := layout.positions[:, :2])
    try:
        return rj.plot.Candidate(places, instrument, plan.variances(instrument))
    except rj.InputError:  # A map that cannot be made must not cost the design.
        return rj.plot.Candidate(places, instrument, None)


def _shapes(typed: list[list[float]], origin: Any) -> list[rj.Disc | rj.Polygon]:
    import numpy as np

    return [
        rj.Disc(np.subtract(values[:2], origin), values[2])
        if len(values) == 3
        else rj.Polygon(np.reshape(values, (-1, 2)) - origin)
        for values in typed
    ]


def _indices(typed: list[str], names: tuple[str, ...]) -> list[int]:
    known = [name.lower() for name in names]
    wanted = [part for text in typed for part in text.split(",") if part]
    for name in wanted:
        if name.lower() not in known:
            raise rj.InputError(f"--fixed {name} is not one of {', '.join(names)}")
    return [k for k, name in enumerate(known) if name in map(str.lower, wanted)]
