"""The one place that picks an operator and plans it."""

import math
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Float

from radjax import checks
from radjax.errors import InputError
from radjax.model import Grid, Instrument
from radjax.operators.base import Operator
from radjax.operators.dense import Dense, height, square_pixel_taper
from radjax.operators.fourier import Fourier, Planes, rough_accuracy
from radjax.operators.nufft import Nufft
from radjax.operators.separable import Axis, Separable, node_count, plan_axis

KINDS = ("auto", "dense", "separable", "nufft")
EXACT = 1e-12


def make_operator(
    instrument: Instrument,
    grid: Grid,
    kind: str | Operator | None = None,
    *,
    accuracy: float = EXACT,
    dtype: Any = "float64",
    needed: Bool[np.ndarray, "antennas antennas"] | None = None,
) -> Operator:
    """𝒜 for this instrument and grid: "dense", "separable", "nufft", or by default the quickest.

    `accuracy` is the error allowed in a visibility, relative to the total flux. `dtype` is the
    precision inside the Fourier sum; its results, and all else, stay in float64. With traced
    positions the operator is exact and chosen from shapes alone. Baselines that are not `needed`
    may be left at zero.
    """
    if isinstance(kind, Operator):
        if kind.shape != grid.shape:
            raise InputError(f"the operator is for shape {kind.shape}, the grid has {grid.shape}")
        return kind
    kind = kind or "auto"
    checks.one_of(kind, KINDS, "operator")
    dtype = jax.dtypes.canonicalize_dtype(dtype).name
    checks.one_of(dtype, ("float64", "float32"), "an operator's dtype")
    if instrument.positions is None:
        return _from_steering(instrument, grid, kind)

    positions = checks.numbers(instrument.positions, "positions")
    concrete = checks.is_concrete(positions)
    if not concrete and (kind == "nufft" or (kind == "separable" and positions.shape[2] == 3)):
        raise InputError(f"operator={kind!r} must be planned on positions that are not traced")
    shared: dict[str, Any] = {
        "beam": _beam(instrument, grid),
        "mask": checks.on_device(grid.support),
        "shape": grid.shape,
    }
    wanted = np.ones((instrument.antennas,) * 2, bool) if needed is None else needed
    first, second = used = np.array(np.nonzero(np.triu(wanted, 1)))
    if kind != "dense" and used.size and (concrete or positions.shape[2] == 2):
        baselines = (positions[:, first] - positions[:, second]).reshape(-1, positions.shape[2])
        # Rounding in the phase grows with the side of the image, and finufft refuses to ignore it.
        rounding = max(10, *grid.shape) * float(np.finfo(dtype).eps)
        accuracy = max(float(checks.positive(accuracy, "accuracy")), rounding)
        planes = _planes(baselines, grid, instrument.phase_tracked, accuracy)
        frequencies = baselines[:, :2] * grid.pixel_size
        bands = _bandwidths(frequencies) if concrete else (0.5, 0.5)
        if kind == "auto":
            count = 1 if planes is None else len(planes.nodes)
            kind = (
                _quickest(instrument, grid, len(baselines), bands, count, accuracy)
                if concrete
                else "separable"
            )
        if kind != "dense":
            flat = _flat(kind, checks.on_device(frequencies), grid, bands, accuracy, dtype)
            taper = square_pixel_taper(baselines, grid.pixel_size) if _square(grid) else None
            shared |= Fourier.indices(used, instrument.antennas)
            rough = _planes(baselines, grid, instrument.phase_tracked, rough_accuracy(accuracy))
            return Fourier(flat=flat, planes=planes, rough_planes=rough, taper=taper, **shared)

    checks.require_memory(
        80 * instrument.antennas * math.prod(grid.shape), "the dense operator", "use fewer pixels"
    )
    pairs = positions[:, :, None] - positions[:, None] if _square(grid) else None
    return Dense(
        geometry=instrument.positions,
        directions=checks.on_device(grid.directions.reshape(2, -1)),
        taper=1.0 if pairs is None else square_pixel_taper(pairs, grid.pixel_size),
        phase_tracked=instrument.phase_tracked,
        **shared,
    )


def _square(grid: Grid) -> bool:
    return grid.pixels == "square"


def _from_steering(instrument: Instrument, grid: Grid, kind: str) -> Dense:
    steering: Any = instrument.steering
    if kind not in ("auto", "dense") or _square(grid):
        raise InputError("steering matrices need the dense operator and point pixels")
    if steering.shape[2] != math.prod(grid.shape):
        raise InputError(
            f"the steering matrices have {steering.shape[2]} columns, but a grid of shape "
            f"{grid.shape} has {math.prod(grid.shape)} pixels"
        )
    shared = {"beam": _beam(instrument, grid), "mask": grid.mask, "shape": grid.shape}
    return Dense(geometry=steering, directions=None, taper=1.0, phase_tracked=False, **shared)


def _beam(instrument: Instrument, grid: Grid) -> Any:
    if instrument.beam is None:
        return 1.0
    return checks.on_device(grid.image(instrument.beam(*grid.directions), "the primary beam"))


def _bandwidths(frequencies: np.ndarray) -> tuple[float, float]:
    """The highest frequency along x and y, rounded up so that plans can be cached."""
    highest = np.maximum(abs(frequencies).max(axis=0), 1e-6)
    along_x, along_y = 2 ** (np.ceil(32 * np.log2(highest)) / 32)
    return float(along_x), float(along_y)


def _flat(
    kind: str, frequencies: Array, grid: Grid, bands: tuple, accuracy: float, dtype: str
) -> Separable | Nufft:
    if kind == "nufft":
        return Nufft(frequencies, grid.shape, accuracy, dtype)
    axes = [plan_axis(n, band, accuracy) for n, band in zip(grid.shape[::-1], bands, strict=True)]
    return Separable(frequencies, *(Axis(a.nodes, a.combine.astype(dtype)) for a in axes))


def _planes(
    baselines: Float[np.ndarray, "rows axes"], grid: Grid, phase_tracked: bool, accuracy: float
) -> Planes | None:
    if baselines.shape[1] == 2 or not baselines[:, 2].any():
        return None
    l, m = grid.directions
    n = height(l, m, phase_tracked)
    support = grid.support
    used = n[support] if support is not None and checks.is_concrete(support) else n
    middle, half = (used.max() + used.min()) / 2, np.ptp(used) / 2
    phase = 2 * np.pi * abs(baselines[:, 2]).max()
    if phase * abs(used).max() < accuracy:
        return None
    # The tail of the Chebyshev series of exp(j x t) is below 4 (x / 2)^count / count!.
    count, log_half = 1, math.log(max(phase * half / 2, 1e-300))
    while count * log_half - math.lgamma(count + 1) > math.log(accuracy / 4):
        count += 1 + count // 64
    return Planes.spanning(baselines[:, 2], n, middle, half, count)


def _quickest(
    instrument: Instrument,
    grid: Grid,
    rows: int,
    bands: tuple[float, float],
    planes: int,
    accuracy: float,
) -> str:
    """Compare rough costs, in multiply-adds of a matrix product, of one 𝒜 and one 𝒜*."""
    (ny, nx), antennas = grid.shape, instrument.antennas
    pixels = ny * nx
    across, down = (2 * node_count(n, b, accuracy) for n, b in zip((nx, ny), bands, strict=True))
    width = 1 - math.log10(accuracy)
    plane = 0 if planes == 1 else 200 * pixels + 1500 * rows
    traffic = 16 if rows * across < 2**19 else 100  # Beyond that, the products leave the cache.
    costs: dict[str, float] = {
        "separable": planes * (plane + 2 * rows * across * (down + traffic) + 2 * pixels * down),
        "dense": instrument.looks * antennas * pixels * (1500 + 16 * antennas),
    }
    if jax.default_backend() == "cpu":  # finufft runs on the host.
        costs["nufft"] = planes * (plane + 2e7 + rows * (1500 + 30 * width**2) + 2000 * pixels)
    return min(costs, key=costs.__getitem__)
