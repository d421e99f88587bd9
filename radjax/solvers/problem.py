"""The penalized likelihood (14), P = L − αΦ, as solvers see it."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import ArrayLike, Float

from radjax import checks
from radjax.errors import InputError
from radjax.hermitian import Packed
from radjax.likelihoods import Likelihood
from radjax.likelihoods.base import Expansion
from radjax.likelihoods.likelihood import Unknowns, fully_known
from radjax.linear import Scalar, add
from radjax.model import Grid, Observation
from radjax.operators import Operator
from radjax.operators.base import Image
from radjax.penalties import Penalty
from radjax.penalties.base import as_penalty


class Point(eqx.Module):
    """A problem evaluated at some unknowns: one use of 𝒜 and of 𝒜*."""

    unknowns: Unknowns
    objective: Scalar  # NaN where the model is not a covariance
    score: Unknowns  # the gradient of L alone, without any penalty
    covariance: Packed  # 𝒜(sky)
    expansion: Expansion


def resolution(point: Point) -> Scalar:
    """The objective's own rounding: no smaller gap can be seen, or closed."""
    return 16 * jnp.finfo(point.objective.dtype).eps * abs(point.objective)


class Problem(eqx.Module):
    likelihood: Likelihood
    penalty: Penalty
    weight: Scalar
    price: Image | None = None  # of each pixel's power, in nats, on top of αΦ

    @classmethod
    def of(cls, likelihood: Likelihood, penalty: Any, weight: ArrayLike | None) -> "Problem":
        """From a user's penalty (None, a function or a Penalty) and weight, both checked."""
        if weight is None and penalty is not None:
            raise InputError("a penalty needs a weight here; `reconstruct` can choose one")
        alpha = checks.positive(0.0 if weight is None else weight, "weight", or_zero=True)
        if alpha.ndim:
            raise InputError(f"weight must be one number, not of shape {alpha.shape}")
        if checks.is_concrete(alpha) and alpha == 0:
            penalty = None  # 0 · Φ is 0 even where Φ is infinite.
        return cls(likelihood, as_penalty(penalty), checks.on_device(alpha))

    @property
    def operator(self) -> Operator:
        return self.likelihood.operator

    def cost(self, unknowns: Unknowns) -> Scalar:
        """αΦ, and the components' priors."""
        stages = zip(self.likelihood.components, unknowns.extras, strict=True)
        priors: Any = sum(component.penalty(values) for component, values in stages)
        priors += 0 if self.price is None else jnp.sum(self.price * unknowns.sky)
        return self.weight * self.penalty.value(unknowns.sky, self.operator.mask) + priors

    def value(self, unknowns: Unknowns) -> Scalar:
        model = self.likelihood.model(unknowns)
        return self.likelihood.term.expand(model).value - self.cost(unknowns)

    @jax.jit  # So that it is traced once, however often a solver calls it.
    def evaluate(self, unknowns: Unknowns) -> Point:
        covariance = self.operator.forward(unknowns.sky)
        model, _, transpose = self.likelihood.linearize(covariance, unknowns.extras)
        expansion = self.likelihood.term.expand(model)
        objective = expansion.value - self.cost(unknowns)
        return Point(unknowns, objective, transpose(expansion.slope), covariance, expansion)

    def gradient(self, point: Point) -> Unknowns:
        """The gradient of P in the sky and the extras. It needs no use of the operator."""
        total = add(point.score, jax.grad(self.cost)(point.unknowns), -1.0)
        return total._replace(sky=self.operator.inside(total.sky))


def objective(
    sky: Float[ArrayLike, "ny nx"],
    observation: Observation,
    grid: Grid,
    penalty: Any = None,
    weight: ArrayLike | None = None,
    *,
    operator: str | Operator | None = None,
) -> Scalar:
    """Equation (14), P = L − αΦ, with α = `weight`."""
    problem = Problem.of(fully_known(observation, grid, operator, "objective"), penalty, weight)
    return _objective(problem, jnp.asarray(grid.image(sky)))


@jax.jit
def _objective(problem: Problem, sky: Image) -> Scalar:
    return problem.value(problem.likelihood.start(sky))
