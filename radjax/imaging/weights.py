"""Rules that choose the weight. Each looks at the fits so far and names the next weight to try."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from radjax import checks
from radjax.errors import InputError
from radjax.linear import Scalar
from radjax.operators.base import Image
from radjax.penalties import Penalty, Silverman
from radjax.solvers import Problem

_LONGEST_STEP = np.log(10)
_LADDER = np.log(3)
# Plain cross-validation is flat, and often far too rough. Counting more parameters helps.
_CAUTION = 1.4
# With this few parameters the image is flat, and more weight changes nothing.
FLAT = 1.5


class Trial(NamedTuple):
    """One fit. The weight and χ² are at the nominal noise, whatever the inflation was."""

    log_weight: float
    evidence: float  # ln of (parameters that the data fix) / (degree · αΦ): zero at the best α
    chi_squared: float
    parameters: float
    sky_parameters: float
    data_count: float

    @property
    def cross_validation(self) -> float:
        """The generalized cross-validation score: about the χ² of each datum, were it left out."""
        left = max(self.data_count - _CAUTION * self.parameters, 0.01 * self.data_count)
        return self.data_count * self.chi_squared / left**2


class Move(NamedTuple):
    step: float  # in ln α, from the latest trial
    settled: bool


def evidence(trials: Sequence[Trial]) -> Move:
    """MacKay's fixed point α = γ / (degree · Φ), hastened by a secant."""
    last, gain = trials[-1], 1.3
    if last.sky_parameters < FLAT and last.evidence > 0:
        return Move(0.0, True)
    if len(trials) > 1 and (fall := trials[-2].evidence - last.evidence):
        secant = (last.log_weight - trials[-2].log_weight) / fall
        gain = float(np.clip(secant, 1, 3)) if secant > 0 else 2.0
    step = float(np.clip(gain * last.evidence, -_LONGEST_STEP, _LONGEST_STEP))
    return Move(step, abs(step) < 0.25)


def discrepancy(trials: Sequence[Trial]) -> Move:
    """χ² equal to the number of data. If no weight gets there, the noise is larger than stated,
    and the closest fit tells by how much."""
    last, (closest, *rest) = trials[-1], sorted(trials)
    target = closest.data_count
    if rest and 0 <= rest[0].chi_squared - closest.chi_squared < 0.1 * (
        closest.chi_squared - target
    ):
        target *= closest.chi_squared / max(target - closest.parameters, 0.1 * target)

    def miss(trial: Trial) -> float:
        return float(np.log(trial.chi_squared / target + 1e-300))

    low, high = ([t for t in trials if (miss(t) > 0) == side] for side in (False, True))
    if low and high:
        a, b = max(low), min(high)
        # The excess over the closest fit grows about as a power of the weight.
        share = np.clip(np.sqrt(miss(a) / (miss(a) - miss(b))), 0.15, 0.85)
        close = abs(miss(last)) < 1e-3 or b.log_weight - a.log_weight < 0.03
        between = a.log_weight + share * (b.log_weight - a.log_weight)
        return Move(0.0 if close else between - last.log_weight, close)
    if low and last.sky_parameters < FLAT:
        return Move(0.0, True)
    further = max(low).log_weight + _LADDER if low else closest.log_weight - _LADDER
    return Move(further - last.log_weight, False)


def cross_validation(trials: Sequence[Trial]) -> Move:
    """Walk a ladder of weights until the least score is bracketed, then fit a parabola."""
    ladder = sorted(trials)
    places, scores = np.transpose([(t.log_weight, t.cross_validation) for t in ladder])
    best, here = int(scores.argmin()), trials[-1].log_weight
    if best == len(ladder) - 1:
        flat = len(ladder) > 1 and ladder[best].sky_parameters < FLAT
        return Move(places[best] + _LADDER * (not flat) - here, flat)
    if best == 0:
        level = scores[1] - scores[0] < 1e-5 * scores[0]
        return Move(places[0] - _LADDER * (not level) - here, level)
    a, b, _ = np.polyfit(places[best - 1 : best + 2] - here, scores[best - 1 : best + 2], 2)
    return Move(-b / (2 * a), True)


RULES: dict[str, Callable[[Sequence[Trial]], Move]] = {
    "evidence": evidence,
    "discrepancy": discrepancy,
    "cross-validation": cross_validation,
}


def rule_for(name: str | None, penalty: Penalty, noise_stated: bool) -> str:
    """The evidence needs a roughness penalty, since (18) can be negative, and it leaves
    Silverman's too rough. The discrepancy rule needs the noise to be stated."""
    if name is None:
        if penalty.degree is None:
            return "discrepancy" if noise_stated else "cross-validation"
        return "cross-validation" if isinstance(penalty, Silverman) else "evidence"
    checks.one_of(name, RULES, "a weight that is not a number")
    if name == "evidence" and penalty.degree is None:
        raise InputError("the evidence rule needs a roughness penalty; use 'cross-validation'")
    return name


def first_weight(problem: Problem, sky: Image) -> float:
    """A weight that lets a pixel differ from its neighbours by about its own brightness."""
    size = float(_size(problem.penalty, sky, problem.operator.mask))
    return 0.2 / size if 0 < size < np.inf else 1.0


@jax.jit
def _size(penalty: Penalty, sky: Image, mask: jax.Array | None) -> Scalar:
    """Of the penalty's curvature in ln s, or of its slope if it is linear."""
    ripple = 1 + 0.05 * jnp.sin(jnp.arange(sky.size) ** 2).reshape(sky.shape)
    orders = penalty.curvature(sky * ripple, mask).orders
    curvature = jnp.mean(0 * sky + orders[0] + orders[1], where=mask)
    slope = jnp.mean(abs(sky * jax.grad(penalty.value)(sky, mask)), where=mask)
    return jnp.where(curvature > 0, curvature, slope)
