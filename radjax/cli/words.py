"""How the commands word what they print."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Iterable
from typing import Any

import radjax as rj
from radjax.cli.quantities import ANGLES

Line = tuple[str, str]


def angle(radians: float) -> str:
    """As `--pixel-size` takes it."""
    name = next(
        (name for name in ("deg", "arcmin", "arcsec") if radians >= ANGLES[name] / 2), "mas"
    )
    return f"{radians / ANGLES[name]:.4g}{name}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def data_line(observation: rj.Observation) -> Line:
    instrument = observation.instrument
    kind = "covariances" if observation.weights is None else "weighted visibilities"
    size = f"{counted(instrument.antennas, 'antenna')}, {counted(instrument.looks, 'look')}"
    return "Data", f"{size}, as {kind}"


def grid_line(grid: rj.Grid) -> Line:
    return "Grid", f"{grid.shape[1]} × {grid.shape[0]} pixels of {angle(grid.pixel_size)}"


def title(name: str, about: rj.Provenance) -> str:
    time = about.time and f"{about.time[:19].replace('T', ' ')} UTC"
    frequency = about.frequency and f"{about.frequency / 1e6:.5g} MHz"
    return "  ·  ".join(part for part in (name, about.telescope, frequency, time) if part)


def show(lines: Iterable[Line]) -> None:
    """Labels in one column, and text wrapped beside them. A file cannot send terminal codes."""
    lines = list(lines)
    column = max(len(label) for label, _ in lines) + 2
    width = max(shutil.get_terminal_size((10_000, 0)).columns, 60)
    for label, text in lines:
        plain = "".join(c if c.isprintable() else " " for c in text) or "-"
        indents: dict[str, Any] = {
            "initial_indent": label.ljust(column),
            "subsequent_indent": " " * column,
        }
        print(
            textwrap.fill(plain, width, break_long_words=False, break_on_hyphens=False, **indents)
        )
