"""What a fit is given, what it chooses from the data, and the problem that the two make."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from radjax import checks
from radjax.imaging.solution import Sieve
from radjax.likelihoods import Likelihood
from radjax.likelihoods.gaussian import Gaussian
from radjax.likelihoods.points import Points
from radjax.likelihoods.terms import gaussian_term
from radjax.model import Grid, Observation
from radjax.penalties import Penalty
from radjax.solvers import Problem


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
    def gaussian(self) -> Gaussian:
        return gaussian_term(self.observation)

    @cached_property
    def data_count(self) -> int:
        """Real numbers measured."""
        return int(np.count_nonzero(self.likelihood.term.measured))

    def beam_gain(self, place: np.ndarray) -> float:
        """The primary beam at (l, m), kept off zero."""
        beam = self.observation.instrument.beam
        return 1.0 if beam is None else max(float(beam(*place)), 1e-6)

    def problem(self, tuning: Tuning) -> Problem:
        term = self.likelihood.term
        if tuning.excess is not None:
            # (4) cannot weight one baseline against another, and its weak-source form can.
            factor = np.exp(np.interp(self.lengths, tuning.excess[0], np.log(tuning.excess[1])))
            term = Gaussian(
                term.data, checks.on_device(np.asarray(self.gaussian.precision) / factor)
            )
        if tuning.inflation != 1:
            term = term.scaled(1 / tuning.inflation)
        likelihood = Likelihood(term, self.likelihood.operator, self.likelihood.components)
        if tuning.points is not None:
            likelihood = likelihood.including(tuning.points)
        return Problem(likelihood, tuning.penalty, checks.on_device(np.float64(tuning.weight)))
