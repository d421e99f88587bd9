"""Options that several commands share. Each `add_…` has a function that reads its values."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import radjax as rj
from radjax.cli import quantities

PENALTIES: dict[str, Callable[[], Any]] = {
    "auto": lambda: "auto",
    "none": lambda: None,
    "good": lambda: rj.Good(),
    "silverman": lambda: rj.Silverman(),
    "entropy": lambda: rj.Entropy(),
    "l1": lambda: rj.L1(),
}
WEIGHT_RULES = ("evidence", "discrepancy", "cross-validation")

_READING: dict[str, dict[str, Any]] = {
    "channels": {"type": quantities.indices, "metavar": "A:B", "help": "channels to use, from 0"},
    "times": {"type": quantities.indices, "metavar": "A:B", "help": "times or frames, from 0"},
    "polarisation": {"metavar": "P", "help": "one of XX, YY, RR, LL (default: Stokes I)"},
    "field": {"metavar": "NAME", "help": "the field's name or number, if there are several"},
    "window": {"metavar": "N", "help": "spectral windows, such as 0 or 0,1 or all"},
    "column": {"metavar": "NAME", "help": "Measurement Set column (CORRECTED_DATA, else DATA)"},
    "average_channels": {
        "type": quantities.count,
        "metavar": "N",
        "help": "channels in a look (default: as many as do not smear the image)",
    },
    "average_times": {"type": quantities.count, "metavar": "N", "help": "likewise for times"},
    "read_as": {
        "choices": ("covariances", "visibilities"),
        "help": "use the autocorrelations and the exact likelihood, or the file's weights",
    },
}
_LOFAR: dict[str, dict[str, Any]] = {
    "calibration": {"type": Path, "metavar": "TABLE", "help": "the station's calibration table"},
    "subband": {"type": int, "metavar": "N", "help": "needed unless the name holds sbNNN"},
    "station": {"metavar": "NAME", "help": "such as SE607 (default: the table's)"},
    "antenna_set": {"metavar": "SET", "help": "such as LBA_OUTER or HBA (default: the table's)"},
    "band": {"metavar": "BAND", "help": "the filter, such as 110_190 (default: the table's)"},
    "integration": {"type": quantities.positive, "metavar": "SECONDS", "help": "of a frame (1)"},
    "start_time": {"metavar": "UTC", "help": "ISO 8601, needed unless the name starts with it"},
}


def add_input(parser: ArgumentParser, optional: bool = False) -> None:
    """The observation file, and what to select from it."""
    parser.add_argument(
        "file",
        type=Path,
        nargs="?" if optional else None,
        metavar="FILE",
        help="UVFITS, UVH5, Measurement Set, LOFAR XST, TART JSON or HDF, or .npz",
    )
    for title, table in (("selection", _READING), ("LOFAR station files", _LOFAR)):
        group = parser.add_argument_group(title)
        for name, settings in table.items():
            group.add_argument(f"--{name.replace('_', '-')}", **settings)


def reading_options(arguments: Namespace) -> dict[str, Any]:
    given = {name: getattr(arguments, name) for name in _READING | _LOFAR}
    return {name: value for name, value in given.items() if value is not None}


def add_grid(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("grid")
    group.add_argument("--size", type=quantities.count, metavar="N", help="pixels on a side")
    group.add_argument(
        "--pixel-size",
        type=quantities.angle,
        metavar="ANGLE",
        help="such as 0.2mas, 5arcsec or 1deg; a bare number is in radians",
    )


def observation_and_grid(arguments: Namespace) -> tuple[rj.Observation, rj.Grid]:
    """For `add_input` with `add_grid`. The data are averaged as far as that grid allows."""
    read = partial(rj.read_observation, arguments.file, **reading_options(arguments))
    size, pixel_size = arguments.size, arguments.pixel_size
    observation = read(width=size and pixel_size and size * pixel_size)
    grid = rj.default_grid(observation, size, pixel_size)
    width = max(grid.shape) * grid.pixel_size
    about = observation.provenance
    smeared = width > (about.unsmeared_width or width)
    spare = observation.instrument.looks > 1 and width < 0.5 * (about.unsmeared_width or 2)
    if not (size and pixel_size) and (smeared or (spare and about.shape is None)):
        observation = read(width=width)
    return observation, grid


def add_penalty(parser: ArgumentParser, default: str = "auto") -> None:
    group = parser.add_argument_group("penalty")
    group.add_argument(
        "--penalty", type=quantities.name, choices=PENALTIES, help=f"default: {default}"
    )
    group.add_argument(
        "--weight",
        type=_weight,
        metavar="W",
        help=f"a number, or a rule to choose it: {', '.join(WEIGHT_RULES)}",
    )
    parser.set_defaults(default_penalty=default)


def penalty_and_weight(arguments: Namespace) -> dict[str, Any]:
    """The keywords `penalty` and `weight` of `rj.reconstruct`."""
    penalty = PENALTIES[arguments.penalty or arguments.default_penalty]()
    return {"penalty": penalty, "weight": arguments.weight}


def _weight(text: str) -> float | str:
    if quantities.name(text) in WEIGHT_RULES:
        return quantities.name(text)
    try:
        return float(text)
    except ValueError:
        rules = ", ".join(WEIGHT_RULES)
        raise ArgumentTypeError(f"{text!r} is neither a number nor one of {rules}") from None


def add_output(parser: ArgumentParser, default: str | None = None) -> None:
    """`-o PREFIX`, which is required if there is no default."""
    parser.add_argument(
        "-o",
        "--output",
        default=default,
        required=default is None,
        metavar="PREFIX",
        help="start of the outputs' names" + (f" (default: {default})" if default else ""),
    )


def outputs(arguments: Namespace, *endings: str) -> list[Path]:
    """The prefix with each ending, checked to be writable and not to be an input."""
    if not Path(f"{arguments.output}x").name[:-1].strip("."):
        raise rj.InputError(f"-o {arguments.output} is a folder: add a start for the files' names")
    paths = [Path(f"{arguments.output}{ending}") for ending in endings]
    inputs = {value.resolve() for value in vars(arguments).values() if isinstance(value, Path)}
    for path in paths:
        if path.resolve() in inputs:
            raise rj.InputError(f"{path} is an input, and would be overwritten: change -o")
    rj.require_writable(*paths)
    return paths
