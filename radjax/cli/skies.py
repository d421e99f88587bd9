"""The option that names a true sky: a phantom or a FITS image."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import radjax as rj
from radjax.cli import quantities

PHANTOMS = ("spiral", "shapes", "lobes", "stars")


def add_sky(parser: ArgumentParser, default: str = "spiral") -> None:
    parser.add_argument(
        "--sky",
        type=quantities.name_or_file(PHANTOMS),
        default=default,
        metavar="SKY",
        help=f"{', '.join(PHANTOMS)} or a FITS image (default: {default})",
    )


def sky_and_grid(arguments: Namespace, field: float, size: int = 128) -> tuple[Any, rj.Grid]:
    """For `add_sky` with `add_grid`. A sky with no scale of its own is `field` radians wide."""
    if not isinstance(arguments.sky, Path):
        size = arguments.size or size
        return rj.phantom(arguments.sky, size), rj.Grid(size, arguments.pixel_size or field / size)
    if not arguments.sky.exists():
        raise rj.InputError(
            f"--sky {arguments.sky} is neither a file nor one of {', '.join(PHANTOMS)}"
        )
    sky, own = rj.read_image(arguments.sky)
    longest = max(sky.shape)
    shrink = longest / (arguments.size or longest)
    grid = rj.Grid(
        tuple(max(1, round(n / shrink)) for n in sky.shape),
        arguments.pixel_size or shrink * (own.pixel_size if own else field / longest),
        pointing=own.pointing if own else None,
    )
    return sky if shrink == 1 else _rebinned(sky, grid.shape, shrink), grid


def _rebinned(sky: Any, shape: tuple[int, int], shrink: float) -> Any:
    """Each old pixel's power is shared among the new ones by their overlap."""
    import numpy as np

    def shares(old: int, new: int) -> Any:
        edges = (np.arange(new + 1) - new // 2 - 0.5) * shrink + old // 2 + 0.5
        edges[[0, -1]] = 0, old
        return np.diff(np.clip(edges[:, None] - np.arange(old), 0, 1), axis=0)

    rows, columns = map(shares, sky.shape, shape)
    return rows @ sky @ columns.T
