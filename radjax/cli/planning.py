"""What `bound` and `design` share: the sky and array to plan for, and which variance is meant."""

from __future__ import annotations

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import radjax as rj
from radjax.cli import arrays, options, quantities, skies

_DRAWS = 100  # for a penalized map that is too large for a matrix
_DENSE_PIXELS = 48**2
_LEAST_SIZE = 4  # of a phantom


def add_plan(parser: ArgumentParser) -> None:
    skies.add_sky(parser)
    options.add_grid(parser)
    arrays.add_array(parser)
    group = parser.add_argument_group("what is estimated")
    group.add_argument(
        "--blocks", type=quantities.count, metavar="B", help="B × B uniform blocks, not pixels"
    )
    group.add_argument(
        "--disc",
        type=_disc,
        action="append",
        default=[],
        metavar="E,N,R",
        help="the flux in a disc, such as --disc=-20arcsec,0,30arcsec; may be repeated",
    )
    group.add_argument(
        "--unknown",
        type=quantities.name,
        nargs="+",
        default=[],
        choices=("noise", "common-noise", "gains"),
        help="what must be estimated too",
    )
    smoothing = [name for name in options.PENALTIES if name not in ("auto", "l1")]
    group.add_argument("--penalty", type=quantities.name, choices=smoothing, default="none")
    group.add_argument("--weight", type=quantities.positive, metavar="W", help="of the penalty")


def offset(text: str) -> float:
    """An angle that may be zero or negative."""
    if re.fullmatch(r"\s*[+-]?0*\.?0+\s*[a-zA-Z]*\s*", text):
        return 0.0
    return math.copysign(quantities.angle(text.lstrip(" -")), -text.strip().startswith("-"))


def _disc(text: str) -> tuple[float, float, float]:
    if len(parts := text.split(",")) != 3:
        raise ArgumentTypeError(f"{text!r} is not east,north,radius, such as 0,5arcsec,10arcsec")
    return offset(parts[0]), offset(parts[1]), quantities.angle(parts[2])


@dataclass(frozen=True)
class Plan:
    """Pixels are squares. `discs` is a stack of regions, which may be empty."""

    array: arrays.Array
    sky: Any
    grid: rj.Grid
    discs: Any
    basis: Any
    penalty: Any
    weight: float | None
    unknown: tuple[str, ...]

    @property
    def label(self) -> str:
        return "Least standard deviation" if self.penalty is None else "Penalized deviation"

    @property
    def instrument(self) -> rj.Instrument:
        return self.array.instrument(self.array.layout.positions, self.sky.sum())

    def has_bound(self) -> bool:
        try:
            self.variances(self.instrument)
        except rj.NoBoundError:
            return False
        return True

    def variances(self, instrument: rj.Instrument) -> Any:
        """Of each pixel."""
        import jax

        if self.penalty is None:
            return self._bound(rj.cramer_rao_bound, instrument)
        if self.sky.size > _DENSE_PIXELS:
            return self.estimator(instrument, 1e-2).variance_map(jax.random.key(0), _DRAWS)
        return self.estimator(instrument).covariance().diagonal().reshape(self.grid.shape)

    def flux_variances(self, instrument: rj.Instrument, regions: Any) -> Any:
        if self.penalty is None:
            return self._bound(rj.flux_bound, instrument, regions)
        return self.estimator(instrument).variance(regions)

    def estimator(self, instrument: rj.Instrument, tolerance: float = 1e-3) -> Any:
        """About the fit to noiseless data. About the true sky, empty pixels would not vary."""
        exact = instrument.replace(quantizer=None)
        data = rj.Observation(exact, rj.model_covariance(self.sky, exact, self.grid))
        fit = rj.reconstruct(data, self.grid, self.penalty, self.weight)
        if fit.interrupted:
            raise KeyboardInterrupt
        scene = fit.image, instrument, self.grid
        options: Any = {"weight": self.weight, "unknown": self.unknown, "tolerance": tolerance}
        return rj.PenalizedEstimator(*scene, self.penalty, **options)

    def _bound(self, function: Any, instrument: rj.Instrument, *more: Any) -> Any:
        try:
            scene = self.sky, instrument, self.grid
            return function(*scene, *more, basis=self.basis, unknown=self.unknown)
        except rj.NoBoundError:
            raise self.refusal() from None

    def refusal(self) -> rj.InputError:
        count = f"{self.sky.size} pixels" if self.basis is None else f"{len(self.basis)} blocks"
        return rj.NoBoundError(
            f"no Cramér–Rao bound exists: the Fisher information is singular, so the array cannot "
            f"tell the {count} apart. Ask for fewer with --size or --blocks, add --looks, or ask "
            "for a penalized variance with --penalty good --weight W"
        )


def plan_of(arguments: Namespace) -> Plan:
    import numpy as np

    penalty = options.PENALTIES[arguments.penalty]()
    if (penalty is None) != (arguments.weight is None):
        raise rj.InputError("--penalty and --weight go together: there are no data to choose from")
    if penalty is not None and arguments.blocks:
        raise rj.InputError("give --blocks or --penalty, not both")
    array = arrays.array_of(arguments)
    looks, antennas, _ = array.track(array.layout.positions).shape
    # Several data for each pixel, and baselines that reach past the pixels' Nyquist limit.
    size = int(np.clip(np.sqrt(looks * antennas**2 / 12), _LEAST_SIZE, 16))
    first = plan = _plan(arguments, array, penalty, size)
    if arguments.size or arguments.blocks or penalty is not None or isinstance(arguments.sky, Path):
        return first
    # A line of antennas, a sparse array or a low source tells fewer pixels apart.
    while not plan.has_bound():
        if size == _LEAST_SIZE:
            return first
        size = max(3 * size // 4, _LEAST_SIZE)
        plan = _plan(arguments, array, penalty, size)
    return plan


def _plan(arguments: Namespace, array: arrays.Array, penalty: Any, size: int) -> Plan:
    import numpy as np

    sky, points = skies.sky_and_grid(arguments, array.field(0.75 * size), size)
    grid = rj.Grid(points.shape, points.pixel_size, "square", pointing=points.pointing)
    sky = sky if grid.support is None else sky * grid.support
    l, m = grid.directions
    discs = [np.hypot(l - east, m - north) <= radius for east, north, radius in arguments.disc]
    for number, disc in enumerate(discs, 1):
        if not disc.any():
            raise rj.InputError(f"disc {number} holds no pixel's centre: is its unit right?")
    basis = rj.block_basis(grid, arguments.blocks) if arguments.blocks else None
    stack = np.reshape(discs, (-1, *grid.shape))
    return Plan(array, sky, grid, stack, basis, penalty, arguments.weight, tuple(arguments.unknown))
