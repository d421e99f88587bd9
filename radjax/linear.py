"""Vector arithmetic on pytrees, and preconditioned conjugate gradients."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PyTree

Scalar = Float[Array, ""]


def dot(a: PyTree, b: PyTree) -> Scalar:
    return sum(jnp.sum(x * y) for x, y in zip(*map(jax.tree.leaves, (a, b)), strict=True))  # type: ignore[return-value]


def add(a: PyTree, b: PyTree, times: ArrayLike = 1.0) -> PyTree:
    """a + times · b."""
    return jax.tree.map(lambda x, y: x + times * y, a, b)


def scale(a: PyTree, times: ArrayLike) -> PyTree:
    return jax.tree.map(lambda x: times * x, a)


def select(condition: ArrayLike, a: PyTree, b: PyTree) -> PyTree:
    return jax.tree.map(lambda x, y: jnp.where(condition, x, y), a, b)


class Solved(NamedTuple):
    """`value` is 2 bᵀx − xᵀHx, which rises to bᵀH⁻¹b: a lower bound at every step."""

    x: PyTree
    value: Scalar
    steps: Int[Array, ""]
    converged: Bool[Array, ""]


def conjugate_gradients(
    product: Callable[[Any], Any],
    b: PyTree,
    precondition: Callable[[Any], Any] = lambda r: r,
    *,
    tolerance: ArrayLike,
    max_steps: ArrayLike,
    start: PyTree | None = None,
    floor: ArrayLike = 0.0,
) -> Solved:
    """Solve H x = b, where `product` applies the positive semidefinite H.

    It stops when the recent gain in `value` for each step, kept up for as many steps again, would
    add less than `tolerance` · value + `floor` (Nash and Sofer's rule). That judges what callers
    use, a variance or a gain in nats, where a residual norm would depend on the units.
    """
    zero = scale(b, 0.0)
    if start is None:
        x, residual, value = zero, b, jnp.zeros(())
    else:
        # The best multiple of a stale start is never worse than starting from nothing.
        image = product(start)
        curvature, slope = dot(start, image), dot(start, b)
        length = jnp.where(curvature > 0, slope / curvature, 0)
        x, residual, value = scale(start, length), add(b, image, -length), length * slope

    def step(carry: tuple) -> tuple:
        solved, residual, direction, last_size, last_gain = carry
        smoothed = precondition(residual)
        size = dot(residual, smoothed)
        direction = add(smoothed, direction, size / last_size)
        image = product(direction)
        curvature = dot(direction, image)
        usable = curvature > 0
        slope = dot(residual, direction)
        # Where H is not positive, the first direction is still uphill, so it is kept.
        length = jnp.where(usable, slope / curvature, (solved.value == 0) * 1.0)
        gain = length * slope
        value, steps = solved.value + gain, solved.steps + 1
        recent = jnp.where(steps == 1, gain, (gain + last_gain) / 2)
        done = ~usable | ((steps > 1) & (steps * recent <= tolerance * value + floor))
        solved = Solved(add(solved.x, direction, length), value, steps, done)
        return solved, add(residual, image, -length), direction, size, recent

    def unfinished(carry: tuple) -> Array:
        return ~carry[0].converged & (carry[0].steps < max_steps)

    first = Solved(x, value, jnp.zeros((), int), jnp.zeros((), bool))
    return lax.while_loop(unfinished, step, (first, residual, zero, jnp.ones(()), jnp.zeros(())))[0]
