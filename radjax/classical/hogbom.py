"""Högbom's CLEAN, with major cycles on the exact operator.

Maps here are 𝒜*(W r) / √(diag 𝒜*W𝒜). Their noise is the same at every pixel, whatever the
primary beam or the steering vectors, and each component is then a step down χ².
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from radjax import checks
from radjax.classical.result import Estimate, one_number
from radjax.errors import InputError
from radjax.hermitian import Packed, unpack
from radjax.imaging.maps import Maps, Plane, cross_correlations, restore
from radjax.likelihoods.gaussian import Gaussian
from radjax.model import Grid, Instrument, Observation
from radjax.operators import Operator, make_operator
from radjax.operators.base import Image

Pixels = Int[np.ndarray, " active"]
# From some pixels, to the map of a unit source at any one of them, on those pixels.
Spread = Callable[[Pixels], Callable[[int], Float[np.ndarray, " active"]]]

_CYCLE_DEPTH = 0.3  # A minor cycle lowers the peak to this fraction.
_DYNAMIC_RANGE = 1e7  # Data without noise would otherwise be cleaned for ever.
_CACHED_VALUES = 2**25


@dataclass(frozen=True, kw_only=True)
class Cleaned(Estimate):
    """`components` is the model, and `image` is the restored map, both in power per pixel.

    `steps` counts the subtractions, and χ² is that of the components.
    """

    components: Plane
    restoration: Maps

    def maps(self) -> Maps:
        return self.restoration


def clean(
    observation: Observation,
    grid: Grid,
    *,
    gain: float = 0.1,
    threshold: float = 3.0,
    masked_threshold: float = 1.0,
    robust: float | None = None,
    max_steps: int = 200_000,
    operator: str | Operator | None = None,
) -> Cleaned:
    """Subtract `gain` times the brightest peak's response, again and again.

    The whole grid is cleaned down to `threshold`, and then the pixels that hold a component down
    to `masked_threshold`. Both are in standard deviations of the map's noise, which is measured
    from the residual visibilities. Weights are natural, or Briggs's with this `robust`.
    """
    checks.instance(observation, Observation)
    checks.instance(grid, Grid)
    gain = one_number(gain, "gain", most=1)
    levels = one_number(threshold, "threshold"), one_number(masked_threshold, "masked_threshold")
    max_steps = checks.whole_number(max_steps, "max_steps", 0)
    natural = cross_correlations(observation)
    weighted = observation if robust is None else _briggs(observation, grid, natural, robust)
    chosen = make_operator(observation.instrument, grid, operator)
    cycles = _Cycles(chosen, cross_correlations(weighted), observation.instrument, grid)

    converged = cycles.descend(np.ones(grid.shape, bool), levels[0], gain, max_steps)
    converged = converged and cycles.descend(cycles.model != 0, levels[1], gain, max_steps)

    maps = restore(cycles.model, weighted, grid, operator=chosen)
    # Summed over pixels, so that flux is kept on grids too coarse for the analytic area.
    area = maps.beam.at(*grid.directions).sum()
    settings: dict[str, str | float] = {"method": "clean", "gain": gain, "threshold": levels[0]}
    settings |= {"masked_threshold": levels[1], "robust": "natural" if robust is None else robust}
    unfinished = f"CLEAN stopped after {cycles.steps} steps, before it reached the noise."
    return Cleaned(
        image=maps.restored / area,
        components=cycles.model,
        restoration=maps,
        chi_squared=float(np.sum(np.asarray(natural.precision) * cycles.misfit**2)),
        data_count=int(np.count_nonzero(natural.precision)),
        converged=converged,
        steps=cycles.steps,
        settings=settings,
        notes=() if converged else (unfinished,),
        observation=observation,
        grid=grid,
    )


@jax.jit
def _residuals(operator: Operator, term: Gaussian, sky: Image) -> tuple[Packed, Image, Image]:
    misfit = term.data - operator.forward(sky)
    sensitivity = operator.sensitivity(term.precision)
    return misfit, operator.adjoint(term.precision * misfit), sensitivity


class _Cycles:
    """The model so far, and its exact residuals."""

    def __init__(
        self, operator: Operator, term: Gaussian, instrument: Instrument, grid: Grid
    ) -> None:
        self.operator, self.term, self.weights = operator, term, np.asarray(term.precision)
        self.model, self.steps = np.zeros(grid.shape), 0
        self.misfit, dirty, sensitivity = map(np.asarray, _residuals(operator, term, self.model))
        self.scale = (sensitivity > 0) / np.sqrt(np.where(sensitivity > 0, sensitivity, 1))
        self.map = dirty * self.scale
        self.floor = abs(self.map).max() / _DYNAMIC_RANGE
        silent = replace(term, data=checks.on_device(np.zeros(self.weights.shape)))
        if instrument.positions is None:
            self.spread = _exact_spread(operator, silent, self.scale)
        else:
            self.spread = _shifted_spread(instrument, grid, silent)

    def descend(
        self, allowed: Bool[np.ndarray, "ny nx"], level: float, gain: float, max_steps: int
    ) -> bool:
        """Clean the allowed pixels, and say whether they reached `level` times the noise."""
        most = max_steps
        while True:
            noise = np.sqrt(np.sum((self.weights * self.misfit) ** 2) / self.weights.sum())
            heights, goal = abs(self.map) * allowed, max(level * noise, self.floor)
            # The slack saves a tail of cycles that chase their own small change in the noise.
            if heights.max() <= 1.05 * goal:
                return True
            if not (limit := min(most, max_steps - self.steps)):
                return False
            goal = max(goal, _CYCLE_DEPTH * heights.max())
            active = np.flatnonzero(heights > goal)
            found, steps = _minor(self.map.flat[active], self.spread(active), goal, gain, limit)
            model = self.model.copy()
            model.flat[active] += found * self.scale.flat[active]
            misfit, dirty, _ = map(np.asarray, _residuals(self.operator, self.term, model))
            if np.sum(self.weights * (misfit**2 - self.misfit**2)) < 0:
                self.model, self.misfit, self.map = model, misfit, dirty * self.scale
                self.steps, most = self.steps + steps, 2 * limit
            else:  # The shifted response was too rough for so long a cycle.
                most = steps // 2


def _minor(
    residual: np.ndarray, response: Callable, goal: float, gain: float, limit: int
) -> tuple[np.ndarray, int]:
    found = np.zeros_like(residual)
    for step in range(limit):
        peak = abs(residual).argmax()
        if abs(residual[peak]) <= goal:
            return found, step
        found[peak] += (amount := gain * residual[peak])
        residual -= amount * response(peak)
    return found, limit


def _response(operator: Operator, silent: Gaussian, pixel: int) -> Plane:
    impulse = np.zeros(operator.shape)
    impulse.flat[pixel] = -1
    return np.asarray(_residuals(operator, silent, impulse)[1])


def _exact_spread(operator: Operator, silent: Gaussian, scale: Plane) -> Spread:
    """Steering matrices have no symmetry, so each pixel that is picked costs one operator use."""

    @lru_cache(maxsize=_CACHED_VALUES // scale.size + 1)
    def column(pixel: int) -> np.ndarray:
        return (_response(operator, silent, pixel) * scale * scale.flat[pixel]).ravel()

    return lambda active: lambda peak: column(active[peak])[active]


def _shifted_spread(instrument: Instrument, grid: Grid, silent: Gaussian) -> Spread:
    """One response for every offset between two pixels, from the array without its w term."""
    ny, nx = grid.shape
    narrow = Grid(grid.shape, 1 / (ny + nx), grid.pixels)  # The same fringes, with no horizon.
    positions = np.asarray(instrument.positions)[..., :2] * grid.pixel_size / narrow.pixel_size
    flat = make_operator(Instrument(positions, 1), narrow)
    half = np.hstack([_response(flat, silent, nx - 1)[:, :-1], _response(flat, silent, 0)])
    psf = np.vstack([half[:0:-1, ::-1], half]).ravel() / half[0, nx - 1]

    def on(active: Pixels) -> Callable[[int], np.ndarray]:
        places = active // nx * (2 * nx - 1) + active % nx
        return lambda peak: psf[len(psf) // 2 - places[peak] :].take(places)

    return on


def _briggs(observation: Observation, grid: Grid, natural: Gaussian, robust: float) -> Observation:
    """Weights between uniform (`robust` = −2) and natural (2), on cells one over the field wide."""
    if observation.instrument.positions is None:
        raise InputError("robust weights need antenna positions, not steering matrices")
    checks.require(abs(checks.finite(robust, "robust")) <= 5, "robust must be between -5 and 5")
    places = np.asarray(observation.instrument.positions)[..., :2] * grid.pixel_size
    cells = np.rint((places[:, :, None] - places[:, None]) * grid.shape[::-1]) @ [1, 1j]
    _, cell = np.unique(cells, return_inverse=True)
    weights = np.asarray(natural.precision)
    density = np.bincount(cell.ravel(), weights.ravel())[cell]
    softening = (5 * 10.0**-robust) ** 2 / np.average(density, weights=weights)
    return Observation(
        observation.instrument.replace(gains=None),
        unpack(checks.numbers(natural.data, "covariance")),
        weights=weights / (1 + softening * density),
    )
