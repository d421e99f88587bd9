"""What a fit is given, what it chooses from the data, and the problem that the two make."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from radjax import checks
from radjax.compiling import compiled
from radjax.imaging.maps import Plane, fit_beam, has_grating_lobes, point_spread
from radjax.imaging.solution import Sieve
from radjax.likelihoods import Likelihood
from radjax.likelihoods.gaussian import Gaussian
from radjax.likelihoods.points import Points
from radjax.likelihoods.terms import gaussian_term
from radjax.model import Grid, Observation
from radjax.penalties import Penalty
from radjax.penalties.adaptive import Adaptive
from radjax.solvers import Problem

# Antennas closer than this many wavelengths couple.
_COUPLED = 2.0
# Where nothing measures the total flux, a pedestal would make all noise cheap to fit. So power
# costs this many nats for each standard deviation of a point source, like CLEAN's threshold.
# A bright sky can bear the higher price, and needs it against the errors of its calibration.
_PRICES = (0.25, 1.2)
# Baselines this close, in fringes across the field, measure the same thing.
_CELLS = (1 / 2, 1 / 8)


class Tuning(NamedTuple):
    """The data term is divided by `inflation`, so the α of (14) is `weight` · `inflation`.

    `excess` lists baseline lengths and, below them, factors on the variance of each.
    """

    penalty: Penalty
    weight: float
    inflation: float = 1.0
    excess: Float[np.ndarray, "2 bins"] | None = None
    points: Points | None = None


@dataclass(frozen=True)
class Setting:
    observation: Observation
    grid: Grid
    likelihood: Likelihood  # at the nominal noise, with no point sources
    gains: str | None
    sieve: Sieve | None

    @cached_property
    def lengths(self) -> Float[np.ndarray, "looks antennas antennas"]:
        """Of the baselines, in wavelengths on the plane of the sky."""
        places = np.asarray(self.observation.instrument.positions)[..., :2] @ [1, 1j]
        return abs(places[:, :, None] - places[:, None])

    @cached_property
    def uv_cells(self) -> tuple[tuple[np.ndarray, ...], np.ndarray, list[np.ndarray]]:
        """The measured baselines' entries in S, −1 for each that is mirrored into u > 0, and for
        each size of cell the number of the one that it lies in."""
        look, first, second = entries = np.nonzero(np.triu(self.precision() > 0, 1))
        places = np.asarray(self.observation.instrument.positions)[..., :2] * self.grid.width
        baselines = places[look, first] - places[look, second]
        signs = np.where(baselines[:, 0] < 0, -1, 1)
        corners = (np.floor(signs[:, None] * baselines / size) @ [1, 1j] for size in _CELLS)
        return entries, signs, [np.unique(each, return_inverse=True)[1] for each in corners]

    @cached_property
    def gaussian(self) -> Gaussian:
        return gaussian_term(self.observation)

    @cached_property
    def data_count(self) -> int:
        """Real numbers measured."""
        return int(np.count_nonzero(self.likelihood.term.measured))

    @cached_property
    def signal_level(self) -> float:
        """χ² for each datum, were the sky empty."""
        data = np.asarray(self.gaussian.data)
        cross = self.precision() * (1 - np.eye(data.shape[-1]))
        return float(np.sum(cross * data**2) / max(np.count_nonzero(cross), 1))

    @cached_property
    def measures_flux(self) -> bool:
        """Whether autocorrelations and a known noise power give the total flux."""
        own = np.asarray(self.likelihood.term.measured).diagonal(axis1=1, axis2=2)
        return bool(own.any()) and self.observation.instrument.noise_power is not None

    @cached_property
    def is_station(self) -> bool:
        """A real dense array: its antennas couple, and it sees a sky that is bright everywhere."""
        instrument = self.observation.instrument
        if instrument.positions is None or instrument.noise_power is not None:
            return False
        close = (self.lengths > 0) & (self.lengths < _COUPLED)
        return self.observation.weights is None and close.sum() > 2 * instrument.antennas

    @cached_property
    def _psf(self) -> Plane | None:
        """Of the baselines alone, with no primary beam."""
        observation, instrument = self.observation, self.observation.instrument
        if instrument.positions is None or not np.triu(self.precision(), 1).any():
            return None
        operator: Any = self.likelihood.operator
        if not (self.sieve is self.grid.mask is instrument.beam is None):
            observation = observation.replace(instrument=instrument.replace(beam=None))
            operator = None
        return np.asarray(point_spread(observation, self.grid, operator=operator))

    @property
    def is_ambiguous(self) -> bool:
        """Whether a source at one place in the field gives nearly the data of one at another."""
        return self._psf is not None and has_grating_lobes(self._psf)

    def beam_area(self, response: Plane) -> float:
        """In pixels, from F's central column. A bright source can null that, so the dirty beam
        sets a limit."""
        patterns = [response] if self._psf is None else [response, self._psf]
        return min(fit_beam(each, self.grid).area(self.grid) for each in patterns)

    def precision(self, excess: np.ndarray | None = None) -> np.ndarray:
        """Of each entry of S, taken alone, with any `excess` as in `Tuning`."""
        nominal = np.asarray(self.gaussian.precision)
        if excess is None:
            return nominal
        return nominal / np.exp(np.interp(self.lengths, excess[0], np.log(excess[1])))

    def beam_gain(self, place: np.ndarray) -> float:
        """The primary beam at (l, m), kept off zero."""
        beam = self.observation.instrument.beam
        return 1.0 if beam is None else max(float(beam(*place)), 1e-6)

    def uncounted_flicker(self, problem: Problem) -> float:
        """The relative scatter of a source's own power over all the snapshots, if the data term
        leaves it out. Visibilities with weights need not state a true N."""
        if (
            not isinstance(problem.likelihood.term, Gaussian)
            or self.observation.weights is not None
        ):
            return 0.0
        return self._snapshots**-0.5

    @property
    def _snapshots(self) -> float:
        return float(np.sum(np.asarray(self.observation.instrument.snapshots)))

    def problem(self, tuning: Tuning) -> Problem:
        term = self.likelihood.term
        if tuning.excess is not None:
            # (4) cannot weight one baseline against another, and its weak-source form can.
            term = Gaussian(term.data, checks.on_device(self.precision(tuning.excess)))
        if tuning.inflation != 1:
            term = term.scaled(1 / tuning.inflation)
        likelihood = Likelihood(term, self.likelihood.operator, self.likelihood.components)
        if tuning.points is not None:
            own = np.float64(
                0 if isinstance(term, Gaussian) else tuning.inflation / self._snapshots
            )
            points = replace(tuning.points, self_noise=checks.on_device(own))
            likelihood = likelihood.including(points)
        price = None
        if isinstance(tuning.penalty, Adaptive) and not (self.measures_flux or self.is_station):
            sigmas = np.sqrt(self.signal_level * self.data_count / tuning.inflation)
            share = np.clip(0.02 * np.sqrt(sigmas), *_PRICES)
            price = checks.on_device(share * np.sqrt(self._sensitivity / tuning.inflation))
        weight = checks.on_device(np.float64(tuning.weight))
        return Problem(likelihood, tuning.penalty, weight, price)

    @cached_property
    def _sensitivity(self) -> np.ndarray:
        return np.asarray(_sensitivity(self.likelihood.operator, self.gaussian.precision))


_sensitivity = compiled(lambda operator, weights: operator.sensitivity(weights))
