"""`radjax bound`: how well an array can measure a sky, as a map, a table and a picture."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

import radjax as rj
from radjax.cli import options, planning, words


def add_arguments(parser: ArgumentParser) -> None:
    options.add_output(parser, default="bound")
    planning.add_plan(parser)


def run(arguments: Namespace) -> None:
    import numpy as np

    paths = options.outputs(arguments, "-deviation.fits", ".csv", ".png")
    plan = planning.plan_of(arguments)
    instrument = plan.instrument
    variances = np.asarray(plan.variances(instrument))
    rows = _rows(plan, instrument)
    rows.append(
        ("Typical pixel", np.median(plan.sky), np.sqrt(np.median(variances[variances > 0])))
    )
    looks = words.counted(instrument.looks, "look")
    size = f"{words.counted(instrument.antennas, 'antenna')}, {looks}"
    settings = {"QUANTITY": plan.label, "PENALTY": arguments.penalty, "WEIGHT": plan.weight or 0}
    with rj.replacing(*paths) as (image, table, picture):
        rj.write_image(image, np.sqrt(variances), plan.grid, settings=settings)
        rj.write_table(table, ("quantity", "power", "standard_deviation"), rows)
        rj.plot.bound(plan.sky, variances, instrument, plan.grid, size, plan.label).savefig(picture)
    kind = "Cramér–Rao bounds" if plan.penalty is None else "penalized scatter, bias not counted"
    words.show(
        [
            ("Array", size),
            words.grid_line(plan.grid),
            ("Errors", kind),
            *((name, f"{power:.4g} ± {deviation:.3g}") for name, power, deviation in rows),
            ("Summed variance", f"{variances.sum():.4g}"),
            ("Wrote", ", ".join(map(str, paths))),
        ]
    )


def _rows(plan: planning.Plan, instrument: rj.Instrument) -> list[tuple[str, Any, Any]]:
    import numpy as np

    regions = {"Whole sky": np.ones(plan.grid.shape)}
    regions |= {f"Disc {number}": disc for number, disc in enumerate(plan.discs, 1)}
    regions["Brightest pixel"] = (np.arange(plan.sky.size) == plan.sky.argmax()).reshape(
        plan.grid.shape
    )
    stack = np.array(list(regions.values()))
    deviations = np.sqrt(plan.flux_variances(instrument, stack))
    return list(zip(regions, np.sum(stack * plan.sky, axis=(1, 2)), deviations, strict=True))
