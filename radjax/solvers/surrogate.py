"""The M-step: one maximizer for the pixelwise lower bounds of EM, SAGE and `Multiplicative`."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.sparse.linalg import cg
from jaxtyping import Array, Bool

from radjax.linear import Scalar, conjugate_gradients, dot
from radjax.operators.base import Image
from radjax.penalties import L1, Entropy, Penalty, Sum
from radjax.penalties.base import Mask, safe_log
from radjax.penalties.roughness import Roughness
from radjax.solvers.roots import PRECISION, descend_pixels

Terms = list[tuple[Any, Penalty]]


class Surrogate(NamedTuple):
    """L ≥ constant − Σ (log · ln t + inverse / t + linear · t), where t = s + shift.

    None stands for zero, and keeps a term out of the compiled code.
    """

    log: Any
    inverse: Image
    linear: Any = None
    shift: Any = None

    def cost(self, sky: Image, log_sky: Image) -> Image:
        total = sky if self.shift is None else sky + self.shift
        cost = self.inverse / total
        if self.log is not None:
            cost += self.log * (log_sky if self.shift is None else jnp.log(total))
        return cost if self.linear is None else cost + self.linear * sky

    def best(self) -> Image:
        if self.linear is None:
            total = self.inverse / self.log
        elif self.log is None:
            total = jnp.sqrt(self.inverse / self.linear)
        else:
            root = jnp.sqrt(self.log**2 + 4 * self.inverse * self.linear)
            total = 2 * self.inverse / (self.log + root)
        return total if self.shift is None else total - self.shift


class MStep(NamedTuple):
    """Maximize surrogate − weight · Φ over the `free` pixels, none of which goes below `floor`."""

    surrogate: Surrogate
    penalty: Penalty
    weight: Scalar
    mask: Mask
    start: Image
    free: Bool[Array, "ny nx"]
    floor: Any = 0.0

    def sky(self, log_sky: Image) -> Image:
        return jnp.where(self.free, jnp.exp(log_sky), self.start)

    def data_cost(self, log_sky: Image) -> Image:
        return jnp.where(self.free, self.surrogate.cost(jnp.exp(log_sky), log_sky), 0)

    def cost(self, log_sky: Image) -> Scalar:
        penalty = self.penalty.value(self.sky(log_sky), self.mask)
        return self.data_cost(log_sky).sum() + self.weight * penalty


def maximize(step: MStep, sweeps: int, *, adjacent: bool = True) -> Image:
    """The M-step's sky, no worse than its start however few the `sweeps`. It is differentiable.

    `adjacent` is false if no two free pixels are neighbours.
    """
    surrogate, terms = step.surrogate, _terms(step.penalty, step.weight)
    if all(isinstance(term, L1) for _, term in terms):
        for factor, _ in terms:
            linear = factor if surrogate.linear is None else surrogate.linear + factor
            surrogate = surrogate._replace(linear=linear)
        return jnp.where(step.free, jnp.maximum(surrogate.best(), step.floor), step.start)
    return step.sky(_log_solution(step, sweeps, adjacent))


def _terms(penalty: Penalty, factor: Any) -> Terms:
    if not isinstance(penalty, Sum):
        return [(factor, penalty)]
    parts = zip(penalty.terms, penalty.factors, strict=True)
    return [each for term, more in parts for each in _terms(term, factor * more)]


@partial(jax.custom_jvp, nondiff_argnums=(1, 2))
def _log_solution(step: MStep, sweeps: int, adjacent: bool) -> Image:
    terms = _terms(step.penalty, step.weight)
    if not all(isinstance(term, L1 | Entropy | Roughness) for _, term in terms):
        return _descend_jointly(step, sweeps)

    def own_cost(sky: Image, log_sky: Image) -> Image:
        cost = step.surrogate.cost(sky, log_sky)
        for factor, term in terms:
            if not isinstance(term, Roughness):
                cost += factor * sky * (log_sky if isinstance(term, Entropy) else 1)
        return cost

    pairs = [(factor, term) for factor, term in terms if isinstance(term, Roughness)]
    descend = partial(
        descend_pixels, own_cost, pairs, step.mask, step.free, step.floor, sweeps, adjacent
    )
    if pairs:
        return descend(step.start)
    # (19) can have two maxima. One lies nearest to the data's choice and one to entropy's, 1/e.
    data_choice = jnp.maximum(step.surrogate.best(), step.floor)
    found = jax.vmap(descend)(jnp.stack([data_choice, jnp.full_like(data_choice, 1 / jnp.e)]))
    best = safe_log(step.start)
    for other in found:
        costs = [own_cost(jnp.exp(x), x) for x in (other, best)]
        tie = 16 * jnp.finfo(best.dtype).eps * abs(costs[1])
        better = (costs[0] <= costs[1] + tie) & step.free
        best = jnp.where(better, other, best)
    return best


@_log_solution.defjvp
def _implicit_derivative(sweeps: int, adjacent: bool, primals: tuple, tangents: tuple) -> tuple:
    """The solution keeps (17) true, so its derivative needs no record of the sweeps."""
    (step,), solution = primals, _log_solution(*primals, sweeps, adjacent)
    _, shift = jax.jvp(lambda varied: jax.grad(varied.cost)(solution), primals, tangents)
    _, hessian = jax.linearize(jax.grad(step.cost), solution)

    def solve(product: Any, b: Image) -> Image:
        return cg(product, b, tol=100 * jnp.finfo(b.dtype).eps)[0]

    return solution, lax.custom_linear_solve(hessian, -shift, solve, symmetric=True)


def _descend_jointly(step: MStep, sweeps: int) -> Image:
    """Backtracked Newton steps in ln s, for a penalty whose structure is unknown."""
    ones = jnp.ones_like(step.start)
    data_slope = jax.grad(lambda x: step.data_cost(x).sum())
    orders: Any = step.penalty.curvature(step.start, step.mask).orders
    stiffness = step.weight * (orders[0] + 4 * orders[1] + 20 * orders[2])
    lowest = jnp.log(step.floor)

    def sweep(carry: tuple) -> tuple:
        x, cost, _, count = carry
        slope, hessian = jax.linearize(jax.grad(step.cost), x)
        own_slope, own = jax.jvp(data_slope, (x,), (ones,))
        own += slope - own_slope
        moving = step.free & ((x > lowest) | (slope < 0))
        # Damping keeps the diagonal positive, and vanishes with the slope.
        damping = jnp.maximum(abs(slope) - own, 0)
        diagonal = own + damping + stiffness
        direction = conjugate_gradients(
            lambda v: hessian(v) + damping * v,
            jnp.where(moving, -slope, 0),
            lambda r: jnp.where(moving & (diagonal > 0), r / diagonal, 0),
            tolerance=1e-3,
            max_steps=50,
        ).x
        # Gains near the root are below the rounding of the cost, which must not veto them.
        rounding = 4 * jnp.finfo(x.dtype).eps * (abs(cost) + abs(step.data_cost(x)).sum())

        def attempt(carry: tuple) -> tuple:
            trial = jnp.maximum(x + carry[0] * jnp.clip(direction, -3, 3), lowest)
            trial = jnp.where(moving, trial, x)
            value = step.cost(trial)
            enough = value <= cost + 0.1 * jnp.minimum(dot(slope, trial - x), 0) + rounding
            return carry[0] / 3, enough, trial, value

        _, found, trial, value = lax.while_loop(
            lambda carry: ~carry[1] & (carry[0] > 1e-9), attempt, (1.0, False, x, cost)
        )
        trial = jnp.where(found, trial, x)
        return trial, jnp.where(found, value, cost), abs(trial - x).max(), count + 1

    start = safe_log(step.start)
    return lax.while_loop(
        lambda carry: (carry[2] > PRECISION) & (carry[3] < sweeps),
        sweep,
        (start, step.cost(start), jnp.inf, 0),
    )[0]
