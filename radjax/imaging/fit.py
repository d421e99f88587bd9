"""What `reconstruct` returns. All but the image and the history is computed on first use."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Bool, Complex, Float, PRNGKeyArray

from radjax import checks
from radjax.imaging import misfit, notes, sources
from radjax.imaging.detection import occupied
from radjax.imaging.field import Outside, emission_outside
from radjax.imaging.hedging import reshaping
from radjax.imaging.maps import Maps, Plane, restore
from radjax.imaging.posterior import Posterior, image_of
from radjax.imaging.probes import Reading, misfits, read
from radjax.imaging.running import Run
from radjax.imaging.search import FINAL
from radjax.imaging.sources import Placed, PointSource
from radjax.likelihoods import UnknownGains
from radjax.likelihoods.components import UnknownNoise
from radjax.model import Grid, Observation
from radjax.operators.base import Image
from radjax.operators.sharded import gathered
from radjax.penalties import Sum
from radjax.penalties.adaptive import Adaptive
from radjax.penalties.naming import describe
from radjax.solvers import History


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    run: Run

    def __repr__(self) -> str:
        state = f"converged={self.converged}, steps={self.steps}"
        return f"Fit(shape={self.grid.shape}, weight={self.weight:.4g}, {state})"

    @property
    def observation(self) -> Observation:
        return self.run.setting.observation

    @property
    def grid(self) -> Grid:
        return self.run.setting.grid

    @cached_property
    def image(self) -> Image:
        """All the sky's power, in power per pixel, point sources included."""
        return checks.on_device(self._fitted + self._reshaping[0])

    @property
    def diffuse(self) -> Image:
        """The image without its point sources."""
        return checks.on_device(self._sky + self._reshaping[0])

    @property
    def weight(self) -> float:
        """The α of (14), at the stated N."""
        return self.run.tuning.weight * self.run.tuning.inflation

    @property
    def converged(self) -> bool:
        return self.run.plan.stage == FINAL and bool(self.run.state.converged)

    @property
    def interrupted(self) -> bool:
        return self.run.interrupted

    @property
    def steps(self) -> int:
        return len(self.history.objective)

    @property
    def history(self) -> History:
        """While a rule revises the weight, the objective is that of the weight then in force."""
        return self.run.history

    @cached_property
    def points(self) -> tuple[PointSource, ...]:
        """The point sources, brightest first. Only the default estimator looks for them."""
        run = self.run
        if self._placed is None or run.tuning.points is None:
            return ()
        return sources.table(
            run.setting, self._placed, run.tuning.points, run.problem, run.state.point
        )

    @property
    def noise_power(self) -> Float[np.ndarray, "looks antennas"] | None:
        """As given or as fitted; NaN for a dead antenna, and None with no autocorrelations."""
        instrument, (noise, values) = self.observation.instrument, self._component(UnknownNoise)
        if noise is None:
            return None if instrument.noise_power is None else np.asarray(instrument.noise_power)
        measured = np.asarray(self.run.setting.likelihood.term.measured).diagonal(axis1=1, axis2=2)
        return np.where(measured, np.asarray(noise.guess) * np.exp(values), np.nan)

    @property
    def gains(self) -> Complex[np.ndarray, "#looks antennas"] | None:
        """From self-calibration, on top of the instrument's own."""
        component, values = self._component(UnknownGains)
        return None if component is None else np.asarray(component.gains(values))

    @property
    def misfit(self) -> float:
        """χ² for each degree of freedom, at the stated N or weights: near one for a good fit."""
        run, tuning = self.run, self.run.tuning
        chi_squared = self._reading.chi_squared * tuning.inflation
        if tuning.excess is not None:
            chi_squared = np.sum(run.setting.precision() * self._residual**2)
        return float(chi_squared / misfit.freedom(run.setting, self._reading))

    def flux(self, region: Bool[ArrayLike, "ny nx"] | None = None) -> tuple[float, float]:
        """The power in a region, by default the whole field, and its standard deviation.

        The value is the image's sum corrected for the penalty's bias, so it can be negative.
        """
        inside = (
            np.ones(self.grid.shape)
            if region is None
            else 1.0 * np.asarray(self.grid.region(region))
        )
        correction, deviation = self._loosened.flux_error(inside)
        if (placed := self._placed) is not None:
            run = self.run
            fluxes = placed.counted(inside) * placed.fluxes(run.state.point.unknowns.extras[0])
            deviation = math.hypot(deviation, *run.setting.uncounted_flicker(run.problem) * fluxes)
        return float(np.sum(inside * self._fitted)) + correction, deviation

    def uncertainty(self, draws: int = 12) -> Plane:
        """A standard deviation for each pixel. On grids of over 256 pixels it is pooled from
        posterior `draws`, and good to about 15% with the default number."""
        draws = checks.whole_number(draws, "draws")
        rooted = isinstance(self.run.tuning.penalty, Adaptive)
        deviation = self._posterior.uncertainty(draws, self._reading.resolution, rooted)
        return np.sqrt(deviation**2 + self._reshaping[1])

    def samples(self, key: PRNGKeyArray, count: int = 1) -> Float[np.ndarray, "count ny nx"]:
        """Skies drawn from the Laplace approximation to the posterior, cut off at zero."""
        count = checks.whole_number(count, "count")
        checks.require_memory(
            16 * count * self.image.size, "so many samples", "draw fewer at a time"
        )
        return self._posterior.samples(np.asarray(self.image), checks.random_key(key), count)

    def maps(self) -> Maps:
        """The restored, residual and dirty maps. Point sources are restored where they lie."""
        run, observation, instrument = self.run, self.observation, self.observation.instrument
        if self.gains is not None:
            gains = self.gains * (1 if instrument.gains is None else np.asarray(instrument.gains))
            observation = observation.replace(instrument=instrument.replace(gains=gains))
        operator = run.problem.operator if run.setting.sieve is None else None
        options: Any = {"operator": operator, "residual": self._residual}
        natural = maps = restore(self._sky, observation, self.grid, **options)
        if run.tuning.excess is not None:  # Or the short baselines' misfit would swamp the map.
            reweighted = observation.replace(weights=run.setting.precision(run.tuning.excess))
            maps = restore(self._sky, reweighted, self.grid, **options)
        restored = maps.restored
        if self._placed is not None:
            values = run.state.point.unknowns.extras[0]
            restored = restored + self._placed.restored(values, maps.beam, self.grid)
        return Maps(
            np.asarray(self.image), restored, maps.residual, natural.dirty, natural.psf, maps.beam
        )

    @cached_property
    def outside(self) -> Outside | None:
        """The brightest emission found beyond the grid."""
        weights = self.run.setting.precision(self.run.tuning.excess) / self._variance_factor
        return emission_outside(self.observation, self.grid, weights, self._residual)

    @property
    def settings(self) -> dict[str, Any]:
        """What a header should record."""
        run = self.run
        return {
            "penalty": describe(run.tuning.penalty),
            "weight": self.weight,
            "rule": run.plan.rule or "given",
            "solver": run.solver_name,
            "gains": run.setting.gains or "fixed",
            "inflate": run.tuning.inflation,
        }

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What the user should know about this fit."""
        said = tuple(notes.on_the_data(self.run))
        if self.interrupted:
            return said
        inflated = self._variance_factor > 1 and self.misfit > 1
        repetition = 1.0
        if self._variance_factor != 1:
            repetition = misfit.repetition(self.run.setting, self.run.tuning, self._reading)
        found = self.misfit, inflated, repetition, self.outside
        beyond = notes.on_the_points(self._placed, self.grid)
        noise = notes.on_the_noise(self.run) if self.converged and self.outside is None else ()
        return (*said, *notes.on_the_residuals(self.run, *found), *noise, *beyond)

    def _component(self, kind: Any) -> tuple[Any, Any]:
        likelihood = self.run.problem.likelihood
        if (index := likelihood.index(kind)) is None:
            return None, None
        return likelihood.components[index], np.asarray(
            gathered(self.run.state.point.unknowns.extras[index])
        )

    @property
    def _sky(self) -> Plane:
        return image_of(self.run.state.point.unknowns, self.run.problem.operator)

    @cached_property
    def _fitted(self) -> Plane:
        unknowns, operator = self.run.state.point.unknowns, self.run.problem.operator
        return np.maximum(image_of(unknowns, operator, self._placed), 0)

    @cached_property
    def _reshaping(self) -> tuple[Plane, Plane]:
        return reshaping(self._sky, self.grid, self.run.plan.hedges)

    @cached_property
    def _placed(self) -> Placed | None:
        points = self.run.tuning.points
        if points is None or not occupied(points).any():
            return None
        return sources.place(self.run.setting, points, self.run.problem, self.run.state.point)

    @cached_property
    def _reading(self) -> Reading:
        return read(self.run.problem, self.run.state.point)

    @cached_property
    def _residual(self) -> np.ndarray:
        return np.asarray(gathered(misfits(self.run.problem, self.run.state.point)[2]))

    @property
    def _variance_factor(self) -> float:
        return misfit.inflation(self.run.setting, self.run.tuning, self._reading)

    @cached_property
    def _laplace(self) -> Posterior:
        run, point = self.run, self.run.state.point
        extra = self._variance_factor / run.tuning.inflation
        return Posterior(run.problem, point, point, self.grid, self._placed, extra)

    @cached_property
    def _loosened(self) -> Posterior:
        return self._laplace.loosened(self._reading, self.run.setting)

    @property
    def _posterior(self) -> Posterior:
        """With no penalty most pixels sit at zero, where the curvature would call them certain."""
        penalty = self.run.tuning.penalty
        return self._loosened if isinstance(penalty, Sum) and not penalty.terms else self._laplace
