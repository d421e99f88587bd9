"""Questions put to the curvature H at a fit. They share one compiled solve."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int, PRNGKeyArray

from radjax.compiling import compiled
from radjax.hermitian import Packed
from radjax.likelihoods.likelihood import Unknowns
from radjax.linear import Scalar, add, scale
from radjax.operators.base import Image
from radjax.operators.sharded import gathered
from radjax.solvers import Point, Problem
from radjax.solvers.newton import Newton

MAX_STEPS = 400


class Answer(NamedTuple):
    x: Unknowns  # H⁻¹b, in absolute changes
    value: Scalar  # bᵀH⁻¹b
    sky_value: Scalar  # the sky's part of that sum
    converged: Bool[Array, ""]
    uses: Int[Array, ""]
    information: Image  # about the diagonal of F
    response: Image  # F's central column
    stiffness: Image  # about the diagonal of H, for relative changes

    @property
    def typical_information(self) -> float:
        """Of the pixels that are well seen, which a primary beam may leave few of."""
        information = np.asarray(self.information)
        return float(np.median(information[information >= 0.01 * information.max()]))


def ask(
    problem: Problem,
    point: Point,
    b: Unknowns | None = None,
    *,
    tolerance: float,
    key: PRNGKeyArray | None = None,
    prior: bool = False,
) -> Answer:
    """Solve for the sum of `b` and, with a `key`, a draw whose covariance is F,
    or H if the `prior` is drawn too."""
    b = zeros_like(point.unknowns) if b is None else b
    flags = np.array([key is not None, prior])
    bits = np.zeros(2, np.uint32) if key is None else key
    return jax.device_get(gathered(_ask(problem, point, b, bits, flags, np.asarray(tolerance))))


def zeros_like(unknowns: Unknowns) -> Unknowns:
    return jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), unknowns)


def seed(number: int) -> PRNGKeyArray:
    """A raw threefry key, made without compiling anything."""
    return np.array([0x5EED, number], np.uint32)  # type: ignore[return-value]


@compiled
def _ask(
    problem: Problem, point: Point, b: Unknowns, bits: Array, flags: Array, tolerance: ArrayLike
) -> Answer:
    newton, zero = Newton(problem, point), scale(b, 0.0)
    keys = jax.random.split(jax.random.wrap_key_data(bits, impl="threefry2x32"))
    noise = lax.cond(
        flags[0], lambda: newton.transpose(point.expansion.draw(keys[0])), lambda: zero
    )
    prior = lax.cond(flags[1], lambda: newton.prior_draw(keys[1]), lambda: zero)
    b = add(newton.relative(b), add(noise, prior))
    solved = newton.solve(b, tolerance=tolerance, max_steps=MAX_STEPS)
    orders = newton.curvature.orders
    return Answer(
        newton.relative(solved.x),
        solved.value,
        jnp.sum(b.sky * solved.x.sky),
        solved.converged,
        solved.steps + Newton.USES + flags[0],
        newton.information,
        newton.response,
        problem.weight * (orders[0] + orders[1])
        + newton.damping.sky
        + 1e-6 * newton.sky**2 * newton.information,
    )


class Reading(NamedTuple):
    """What the rules that tune a fit go by."""

    parameters: float  # tr(H⁻¹F): how many numbers the data determine
    sky_parameters: float
    chi_squared: float
    penalty: float  # Φ
    residual: Packed  # S − R
    resolution: float  # of the noise in the image, in pixels per radian
    uses: int
    answer: Answer


def read(problem: Problem, point: Point, accuracy: float = 0.15) -> Reading:
    """Trace estimates from fixed random probes, so that they vary smoothly with the weight."""
    answers = [ask(problem, point, key=seed(0), tolerance=accuracy)]
    # One probe counts γ parameters to within √(2γ). Few parameters are also quick to solve for.
    while len(answers) < 4 and sum(answer.value for answer in answers) < 40:
        answers.append(ask(problem, point, key=seed(len(answers)), tolerance=accuracy))
    noise = np.array([answer.x.sky for answer in answers])
    noise /= abs(noise).max() or 1
    rough = sum(np.sum(np.diff(noise, axis=axis) ** 2) for axis in (1, 2))
    chi_squared, penalty, residual = misfits(problem, point)
    return Reading(
        float(np.mean([answer.value for answer in answers])),
        float(np.mean([answer.sky_value for answer in answers])),
        float(chi_squared),
        float(penalty),
        residual,
        float(np.sqrt(np.sum(noise**2) / rough)) if rough > 0 else 1.0,
        int(sum(answer.uses for answer in answers)),
        answers[0],
    )


@compiled
def roughness(problem: Problem, sky: Image) -> Scalar:
    """Φ."""
    return problem.penalty.value(sky, problem.operator.mask)


@compiled
def pull(point: Point, change: Packed) -> Scalar:
    """How strongly the data ask for this `change` in R, in standard deviations."""
    information = jnp.sum(change * point.expansion.metric(change))
    return jnp.sum(change * point.expansion.slope) / jnp.sqrt(information)


@compiled
def misfits(problem: Problem, point: Point) -> tuple[Scalar, Scalar, Packed]:
    """χ² in the data term's own metric, Φ, and S − R."""
    term, (sky, extras) = problem.likelihood.term, point.unknowns
    model = problem.likelihood.assemble(point.covariance, extras)
    residual = jnp.where(term.measured, term.data - model, 0)
    chi_squared = jnp.sum(residual * point.expansion.metric(residual))
    return chi_squared, roughness(problem, sky), residual
