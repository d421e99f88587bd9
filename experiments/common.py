"""What the scripts share: their options, the folder of real data, timing and tables."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

import jax

import radjax as rj

# A script exits with this status when it needs data or a program that is not there.
UNAVAILABLE = 77


def options(description: str | None, **choices: Sequence[str]) -> argparse.Namespace:
    """`small` and `output`, and for each keyword an option that picks some of its choices."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--small", action="store_true", help="a quick run at a small size")
    parser.add_argument("--output", type=Path, default=Path("results"), help="folder for results")
    for name, values in choices.items():
        parser.add_argument(f"--{name}", nargs="+", choices=values, default=list(values))
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    return arguments


def unavailable(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(UNAVAILABLE)


def shared() -> Path:
    """The folder with `data/` and `yardstick/`."""
    if "RADJAX_SHARED" not in os.environ:
        unavailable("This script needs RADJAX_SHARED: the folder with data/ and yardstick/.")
    return Path(os.environ["RADJAX_SHARED"])


def yardstick(name: str) -> ModuleType:
    """The reference module "scenes", "dense" or "wsclean_peer"."""
    if (folder := str(shared() / "yardstick")) not in sys.path:
        sys.path.append(folder)
    return import_module(name)


def from_scene(scene: Any) -> tuple[rj.Observation, rj.Grid]:
    instrument = rj.Instrument(scene.positions, scene.snapshots, scene.noise_power)
    return rj.Observation(instrument, scene.covariance), rj.Grid(scene.sky.shape, scene.pixel_size)


def seconds(job: Callable[[], Any], repeats: int = 1) -> float:
    """The shortest of some runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        jax.block_until_ready(job())
        times.append(time.perf_counter() - started)
    return min(times)


def report(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table as its rows come, and save it."""
    text = ""
    for line in chain([header, ["---"] * len(header)], rows):
        cells = [f"{x:.3g}" if isinstance(x, float) else str(x) for x in line]
        text += (row := f"| {' | '.join(cells)} |\n")
        print(row, end="", flush=True)
    print()
    path.write_text(text, encoding="utf-8")
