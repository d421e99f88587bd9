"""What the solvers that derive from (4) share."""

from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from radjax.errors import InputError
from radjax.likelihoods.components import KnownGains, KnownNoise, UnknownNoise, Values
from radjax.likelihoods.wishart import Wishart
from radjax.linear import Scalar, select
from radjax.operators.dense import Dense
from radjax.operators.fourier import Fourier
from radjax.solvers.base import Solver, Step
from radjax.solvers.problem import Point, Problem, resolution


class FixedPoint(Solver):
    """A solver that repeats one map, so that `SQUAREM` and `Anderson` can extrapolate it."""

    monotone: ClassVar[bool] = True  # false if the map does not maximize the objective

    def check(self, problem: Problem) -> None:
        name, likelihood = type(self).__name__, problem.likelihood
        advice = "use FisherScoring() or Gradient() (--method scoring or lbfgs)"
        if not isinstance(likelihood.term, Wishart):
            raise InputError(
                f"{name} derives from the likelihood (4) of whole covariance matrices, but these "
                f"data have weights, missing entries or a quantizer; {advice}"
            )
        for component in likelihood.components:
            if not isinstance(component, KnownGains | KnownNoise | UnknownNoise):
                raise InputError(
                    f"{name} fits the sky and the noise power, not {type(component).__name__}; "
                    f"{advice}"
                )


def wishart(problem: Problem) -> Any:
    """The data term, which `FixedPoint.check` has found to be (4)."""
    return problem.likelihood.term


def noise_update(problem: Problem, point: Point) -> tuple[Values, ...]:
    """The extras after (10), with each antenna's noise as one more source that only it sees."""
    extras, term = list(point.unknowns.extras), wishart(problem)
    if (index := problem.likelihood.index(UnknownNoise)) is not None:
        samples = term.snapshots[:, None] * term.measured.diagonal(axis1=1, axis2=2)
        samples = samples.sum(axis=0, keepdims=True) if len(extras[index]) == 1 else samples
        extras[index] += jnp.log1p(point.score.extras[index] / jnp.where(samples > 0, samples, 1))
    return tuple(extras)


def ranked(problem: Problem, before: Point, after: Point, held: ArrayLike, rank: Scalar) -> Step:
    """Keep an EM step that `held`, or else double the `rank` of the hidden data for the next.

    Equation (10) gives each pixel one hidden signal, which is exact for a point. A square pixel or
    a sieve's basis function needs up to K, and K times shorter steps. It seldom needs them all.
    """
    operator = problem.operator
    if isinstance(operator, Dense | Fourier) and np.ndim(operator.taper) == 0:  # type: ignore[arg-type]
        return Step(after, rank, 1)
    kept = held | (rank >= wishart(problem).data.shape[-1])
    return Step(select(kept, after, before), jnp.where(kept, rank, 2 * rank), 1)


def rose(before: Point, after: Point) -> Array:
    return after.objective >= before.objective - 64 * resolution(before)
