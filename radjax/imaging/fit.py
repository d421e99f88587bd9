"""What `reconstruct` returns. All but the image and the history is computed on first use."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Bool, Complex, Float, PRNGKeyArray

from radjax import checks
from radjax.imaging import misfit, sources
from radjax.imaging.detection import occupied
from radjax.imaging.field import Outside, emission_outside
from radjax.imaging.maps import Maps, Plane, restore
from radjax.imaging.posterior import Posterior, image_of, render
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
from radjax.penalties.naming import describe
from radjax.solvers import History


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    run: Run

    def __repr__(self) -> str:
        return f"Fit(shape={self.grid.shape}, weight={self.weight:.4g}, converged={self.converged}, steps={self.steps})"

    @property
    def observation(self) -> Observation:
        return self.run.setting.observation

    @property
    def grid(self) -> Grid:
        return self.run.setting.grid

    @cached_property
    def image(self) -> Image:
        """All the sky's power, in power per pixel, with point sources in the pixels nearest them."""
        image = image_of(self.run.state.point.unknowns, self.run.problem.operator, self._placed)
        return checks.on_device(np.maximum(image, 0))

    @property
    def diffuse(self) -> Image:
        """The image without its point sources."""
        return render(self.run.problem.operator, self.run.state.point.unknowns.sky)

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
        return sources.table(self._placed, run.tuning.points, run.problem, run.state.point)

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
            chi_squared = np.sum(np.asarray(run.setting.gaussian.precision) * self._residual**2)
        return float(chi_squared / misfit.freedom(run.setting, self._reading))

    def flux(self, region: Bool[ArrayLike, "ny nx"] | None = None) -> tuple[float, float]:
        """The power in a region, by default the whole field, and its standard deviation.

        The value is the image's sum corrected for the penalty's bias, so it can be negative.
        """
        inside = np.ones(self.grid.shape) if region is None else 1.0 * self.grid.region(region)
        correction, deviation = self._loosened.flux_error(inside)
        return float(np.sum(inside * np.asarray(self.image))) + correction, deviation

    def uncertainty(self, draws: int = 12) -> Plane:
        """A standard deviation for each pixel. On grids of over 256 pixels it is pooled from
        posterior `draws`, and good to about 15% with the default number."""
        draws = checks.whole_number(draws, "draws")
        return self._posterior.uncertainty(draws, self._reading.resolution)

    def samples(self, key: PRNGKeyArray, count: int = 1) -> Float[np.ndarray, "count ny nx"]:
        """Skies drawn from the Laplace approximation to the posterior, cut off at zero."""
        count = checks.whole_number(count, "count")
        checks.require_memory(
            16 * count * self.image.size, "so many samples", "draw fewer at a time"
        )
        return self._posterior.samples(np.asarray(self.image), key, count)

    def maps(self) -> Maps:
        """The restored, residual and dirty maps. Point sources are restored where they lie."""
        run, observation = self.run, self.observation
        if self.gains is not None:
            known = observation.instrument.gains
            gains = self.gains * (1 if known is None else np.asarray(known))
            observation = observation.replace(
                instrument=observation.instrument.replace(gains=gains)
            )
        whole = run.setting.sieve is None and self.grid.shape == run.problem.operator.shape
        options: Any = {
            "operator": run.problem.operator if whole else None,
            "residual": self._residual,
        }
        natural = maps = restore(self.diffuse, observation, self.grid, **options)
        if run.tuning.excess is not None:  # Or the short baselines' misfit would swamp the map.
            weights = run.problem.likelihood.term.precision  # type: ignore[attr-defined]
            maps = restore(self.diffuse, observation.replace(weights=weights), self.grid, **options)
        restored, (l, m) = maps.restored.copy(), self.grid.directions
        if (placed := self._placed) is not None:
            values = np.asarray(run.state.point.unknowns.extras[0])[placed.slots, 0]
            for flux, (at_l, at_m) in zip(placed.units * values, placed.places, strict=True):
                near = np.ix_(
                    abs(m[:, 0] - at_m) < 3 * maps.beam.major,
                    abs(l[0] - at_l) < 3 * maps.beam.major,
                )
                restored[near] += flux * maps.beam.at(l[near] - at_l, m[near] - at_m)
        support = self.grid.support
        restored = (
            restored
            if support is None or observation.instrument.positions is None
            else restored * support
        )
        return replace(
            maps,
            model=np.asarray(self.image),
            restored=restored,
            dirty=natural.dirty,
            psf=natural.psf,
        )

    @cached_property
    def outside(self) -> Outside | None:
        """The brightest emission found beyond the grid."""
        precision = np.asarray(self.run.setting.gaussian.precision)
        cross = precision * (1 - np.eye(precision.shape[-1])) / self._variance_factor
        return (
            emission_outside(self.observation, self.grid, cross, self._residual)
            if cross.any()
            else None
        )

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
        return tuple(self._notes())

    def _notes(self) -> Iterator[str]:
        about, tuning = self.observation.provenance, self.run.tuning
        if dead := self.observation.dead_antennas:
            names = ", ".join(
                about.antenna_names[k] if about.antenna_names else str(k) for k in dead
            )
            yield f"Dead antennas were dropped: {names}."
        if (width := about.unsmeared_width) and max(
            self.grid.shape
        ) * self.grid.pixel_size > 1.05 * width:
            yield "The data were averaged for a narrower field, so the edges are smeared."
        if self.interrupted:
            return
        if self.observation.weights is not None:
            yield f"The weights were scaled by {1 / self.misfit:.3g} to match the residuals."
        elif self._variance_factor > 1:
            used = (
                "error bars allow" if self.run.plan.rule is None else "weight and error bars allow"
            )
            yield f"The residuals have {self.misfit:.3g} times the expected variance; the {used} for it."
        if tuning.excess is not None and tuning.excess[1, 0] > 1:
            yield f"Short baselines fit worst, and were weighted down by up to {tuning.excess[1, 0]:.2g} times."
        if (found := self.outside) is not None:
            yield f"There is emission outside the field, at (l, m) = ({found.l:.3g}, {found.m:.3g}) and {found.sigmas:.0f} sigma: widen the grid."

    def _component(self, kind: Any) -> tuple[Any, Any]:
        likelihood = self.run.problem.likelihood
        if (index := likelihood.index(kind)) is None:
            return None, None
        return likelihood.components[index], np.asarray(
            gathered(self.run.state.point.unknowns.extras[index])
        )

    @cached_property
    def _placed(self) -> Placed | None:
        points = self.run.tuning.points
        if points is None or not occupied(points).any():
            return None
        return sources.place(self.run.setting, points, self.run.state.point)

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
        return self._laplace.loosened(self._reading)

    @property
    def _posterior(self) -> Posterior:
        """With no penalty most pixels sit at zero, where the curvature would call them certain."""
        penalty = self.run.tuning.penalty
        return self._loosened if isinstance(penalty, Sum) and not penalty.terms else self._laplace
