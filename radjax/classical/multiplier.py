"""The search for the multiplier that gives a stated χ². Fisher scoring does each maximization."""

from dataclasses import replace
from typing import ClassVar, NamedTuple, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import PyTree

from radjax import checks
from radjax.classical.entropies import MapEntropy
from radjax.imaging.maps import Plane
from radjax.likelihoods import Likelihood
from radjax.linear import Scalar
from radjax.operators.base import Image
from radjax.solvers import FisherScoring, Point, Problem, Solver, State, Step
from radjax.solvers.loop import begin, run

FITTED, FLAT, OUT_OF_REACH, UNFINISHED = "fitted", "flat", "out of reach", "unfinished"

_LONGEST_STRIDE = np.log(8)  # in ln T
_COLDEST = 1e-20  # relative to the first temperature
_POLISHES = 4


class Trial(NamedTuple):
    image: Plane
    chi_squared: float
    score: Plane  # the gradient of −χ²/2
    entropy: float
    temperature: float = np.inf

    @property
    def least_chi_squared(self) -> float:
        """A convex χ² lies above its tangent, so no map of at most this flux fits better."""
        best = self.image.sum() * max(self.score.max(), 0) - np.sum(self.score * self.image)
        return self.chi_squared - 2 * best


@eqx.filter_jit
def _best_scale(likelihood: Likelihood, image: Image) -> Scalar:
    """The multiple of an image with the least χ², from 1e-50 to 1e50, on ever finer ladders."""
    unit, extras = likelihood.operator.forward(image), likelihood.start(image).extras

    def value(exponent: Scalar) -> Scalar:
        return likelihood.term.expand(likelihood.assemble(10**exponent * unit, extras)).value

    def refine(rung: int, middle: Scalar) -> Scalar:
        ladder = middle + 50 / 16.0**rung * jnp.linspace(-1, 1, 33)
        return ladder[jnp.nanargmax(lax.map(value, ladder))]

    return 10 ** lax.fori_loop(0, 8, refine, 0.0)


class _AtTemperature(Solver):
    """Fisher scoring on a problem whose weight is a temperature, turned into α at each step."""

    scoring: FisherScoring = FisherScoring()
    knows_gap: ClassVar[bool] = True

    def init(self, problem: Problem, point: Point) -> PyTree:
        return self.scoring.init(*self._weighted(problem, point))

    def step(self, problem: Problem, point: Point, memory: PyTree, tolerance: Scalar) -> Step:
        return self.scoring.step(*self._weighted(problem, point), memory, tolerance)

    def _weighted(self, problem: Problem, point: Point) -> tuple[Problem, Point]:
        entropy = cast(MapEntropy, problem.penalty)
        problem = replace(problem, weight=entropy.weight(problem.weight, point.unknowns.sky))
        objective = point.expansion.value - problem.cost(point.unknowns)
        return problem, replace(point, objective=objective)


class Search:
    """One path of maximum-entropy maps, from hot and flat to cold and sharp."""

    def __init__(
        self, likelihood: Likelihood, entropy: MapEntropy, target: float, max_steps: int, gap: float
    ) -> None:
        self.likelihood, self.entropy, self.solver = likelihood, entropy, _AtTemperature()
        self.target, self.max_steps = target, max_steps
        self.final_gap = gap  # in nats
        self.aim = np.clip(gap / 100, 5e-4, 2e-3)  # the relative error allowed in χ²
        count = np.count_nonzero(likelihood.term.measured)
        self.scatter = np.sqrt(2 / count)  # the relative standard deviation of χ²
        self.steps = self.uses = 0

    def run(self, inside: Plane, guess: Plane | None) -> tuple[Trial, str]:
        """The map on the pixels where `inside` is one, and its status, from a guess or none."""
        flat = self._scaled(inside)
        checks.require(np.isfinite(flat.chi_squared), "χ² is not finite for any flat map")
        if flat.chi_squared <= self.target:
            return flat, FLAT
        start = self._tilted(flat) if guess is None else self._warmed(guess * inside)
        return (flat, OUT_OF_REACH) if start is None else self._follow(start)

    def _scaled(self, image: Plane) -> Trial:
        """The multiple of `image` that fits best."""
        image = image / image.max()
        return self._trial(self._begin(float(_best_scale(self.likelihood, image)) * image, 0)[1])

    def _warmed(self, image: Plane) -> Trial:
        """A start from a given map, at a temperature low enough to keep its shape."""
        start = self._scaled(image)
        pull = abs(start.score).max() / 8
        return start._replace(temperature=self.entropy.temperature(pull, start.image))

    def _tilted(self, flat: Trial) -> Trial | None:
        """A start: the flat map, raised where χ² asks for power, as the paper's solution has it."""
        inside, pull = flat.image > 0, flat.score.max()
        empty = self._trial(self._begin(1e-30 * flat.image, 0)[1])
        for tilt in (2, 4, 8, 16) if pull > 0 else ():
            start = self._scaled(inside * np.exp(np.maximum(tilt * flat.score / pull, -tilt)))
            # Without autocorrelations, a map that is too flat can fit worse than no map at all.
            if start.chi_squared < (1 - 1e-6) * empty.chi_squared:
                return start._replace(
                    temperature=self.entropy.temperature(pull / tilt, start.image)
                )
        return None

    def _follow(self, last: Trial) -> tuple[Trial, str]:
        """Cool by the secant rule on ln χ² against ln T, solving finely only near the target."""
        path: list[Trial] = []
        temperature, slope = last.temperature, 1.0
        closeness = abs(np.log(last.chi_squared / self.target))
        while self.steps < self.max_steps:
            gap = max(0.1 * min(closeness, 0.5) ** 2 * last.chi_squared, self.final_gap)
            trial, solved = self._maximize(last.image, temperature, gap)
            miss = np.log(trial.chi_squared / self.target)
            if abs(miss) < self.aim and solved and gap == self.final_gap:
                return self._polished(trial, slope), FITTED
            closeness = 0.0 if abs(miss) < 4 * self.aim else abs(miss)
            if path and abs(stride := np.log(temperature / last.temperature)) > 6 * self.aim:
                fall = np.log(trial.chi_squared / last.chi_squared) / stride
                slope = max(fall, slope / 10) if fall > 0 else slope
                if miss > 0 and stride < -1:
                    closeness = min(closeness, max(fall, 0))
                    frozen = temperature < _COLDEST * path[0].temperature
                    if fall < self.scatter and (frozen or trial.least_chi_squared > self.target):
                        trial = self._closest([*path, trial])
                        if trial.chi_squared > self.target:
                            return trial, OUT_OF_REACH
                        # The last steps found a deeper minimum of a χ² that is not convex.
                        path, slope, miss, temperature = [], 1.0, 0.0, trial.temperature
            path.append(last := trial)
            temperature *= np.exp(np.clip(-miss / slope, -_LONGEST_STRIDE, _LONGEST_STRIDE))
        return last, UNFINISHED

    def _polished(self, best: Trial, slope: float) -> Trial:
        """A few fine steps more, so that the map keeps no trace of the path that led to it."""
        miss = np.log(best.chi_squared / self.target)
        for _ in range(_POLISHES):
            stride = np.clip(-miss / slope, -0.1, 0.1)
            trial, solved = self._maximize(best.image, best.temperature * np.exp(stride), 1e-7, 8)
            before, miss = miss, np.log(trial.chi_squared / self.target)
            if abs(miss) >= self.aim:
                break
            best = trial
            if abs(miss) < 1e-6 or not solved:
                break
            if (miss - before) * stride > 0:
                slope = np.clip((miss - before) / stride, slope / 3, 3 * slope)
        return best

    def _closest(self, path: list[Trial]) -> Trial:
        """The flattest map whose χ² is within a standard deviation of the lowest."""
        enough = (1 + self.scatter) * min(trial.chi_squared for trial in path)
        best = next(trial for trial in path if trial.chi_squared <= enough)
        gap = max(1e-6 * best.chi_squared, self.final_gap)
        return self._maximize(best.image, best.temperature, gap)[0]

    def _maximize(
        self, image: Plane, temperature: float, gap: float, steps: int = 15
    ) -> tuple[Trial, bool]:
        problem, state = self._begin(image, temperature)
        most = min(steps, self.max_steps - self.steps)
        state, _ = run(problem, self.solver, state, most, gap)
        self.steps, self.uses = (
            self.steps + max(int(state.steps), min(most, 1)),
            self.uses + int(state.uses),
        )
        trial = self._trial(state)._replace(temperature=temperature)
        return trial, bool(state.converged) or bool(state.stuck)

    def _begin(self, image: Plane, weight: float) -> tuple[Problem, State]:
        problem = Problem(self.likelihood, self.entropy, checks.on_device(np.float64(weight)))
        return problem, begin(problem, self.solver, checks.on_device(image))

    def _trial(self, state: State) -> Trial:
        image, value, score, cost = jax.device_get(_summary(self.entropy, self.likelihood, state))
        return Trial(image, -2 * float(value), score, -float(cost))


@eqx.filter_jit
def _summary(entropy: MapEntropy, likelihood: Likelihood, state: State) -> tuple:
    sky, point = state.point.unknowns.sky, state.point
    return sky, point.expansion.value, point.score.sky, entropy.value(sky, likelihood.operator.mask)
