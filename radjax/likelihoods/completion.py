"""The most probable missing entries of one sample covariance. Matrices are packed.

They minimize tr(W S) − ln det S, which is convex. Newton's method runs on the dual, whose unknown
is P = S⁻¹ and equals W on the missing entries: W itself is then always a feasible start.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool

from radjax import hermitian
from radjax.hermitian import Packed
from radjax.linear import Scalar, conjugate_gradients, dot, select

Entries = Bool[Array, "antennas antennas"]

_NEWTON_STEPS = 200
_HALVINGS = 60


class Completion(NamedTuple):
    """`value` is ln det P − tr(P S) over the measured entries, and NaN if no completion exists."""

    matrix: Packed
    inverse: Packed
    value: Scalar


def inner_tolerance(matrix: Packed, inverse: Packed) -> Array:
    """For conjugate gradients. A strong source leaves a small difference of large numbers."""
    strength = jnp.max(hermitian.diagonal(matrix) * hermitian.diagonal(inverse), axis=-1)
    return lax.stop_gradient(1e-8 / jnp.maximum(strength, 1) ** 2)


def solve_missing(outer: Packed, missing: Entries, b: Packed, tolerance: Array) -> Packed:
    """The X, zero but on the missing entries, for which `outer` X `outer` equals b on those."""
    parts, size = hermitian.parts(outer), hermitian.diagonal(outer)
    scale = missing / jnp.where(missing, size[:, None] * size, 1)

    def product(x: Packed) -> Packed:
        return missing * hermitian.sandwich(parts, missing * x)

    def solve(_: object, b: Packed) -> Packed:
        return conjugate_gradients(
            product, b, lambda r: scale * r, tolerance=tolerance, max_steps=30 * len(size)
        ).x

    return lax.custom_linear_solve(product, missing * b, solve, symmetric=True)


def without_missing(outer: Packed, missing: Entries, y: Packed, tolerance: Array) -> Packed:
    """For y = `outer` X `outer`, the same with the Schur complement of the missing entries."""
    explained = solve_missing(outer, missing, y, tolerance)
    return ~missing * (y - hermitian.sandwich(hermitian.parts(outer), explained))


@jax.custom_jvp
def complete(precision: Packed, data: Packed, missing: Entries, snapshots: Scalar) -> Completion:
    """Fill in `data`, given W = `precision`, to well within the noise of that many snapshots."""

    def evaluate(inverse: Packed) -> Completion:
        matrix, log_det = hermitian.invert(inverse)
        return Completion(matrix, inverse, log_det - dot(~missing * inverse, data))

    def step(carry: tuple) -> tuple:
        now, _, steps = carry
        slope = ~missing * (now.matrix - data)
        whole = hermitian.sandwich(hermitian.parts(now.inverse), slope)
        direction = without_missing(
            now.inverse, missing, whole, inner_tolerance(now.matrix, now.inverse)
        )
        gain = dot(slope, direction)

        def attempt(carry: tuple) -> tuple:
            length = 0.5 ** carry[0]
            trial = evaluate(now.inverse + length * direction)
            # Close to the optimum the full step is right, and its gain is lost in rounding.
            enough = jnp.where(gain < 0.01, -jnp.inf, now.value + 0.1 * length * gain)
            return carry[0] + 1, trial.value > enough, trial

        _, found, trial = lax.while_loop(
            lambda carry: ~carry[1] & (carry[0] < _HALVINGS), attempt, (0, False, now)
        )
        return select(found, trial, now), jnp.where(found, gain, jnp.nan), steps + 1

    # Convergence is quadratic, so the last step leaves about gain² · N nats.
    small = 3e-3 / jnp.sqrt(snapshots + 1)
    start = evaluate(precision), jnp.full((), jnp.inf, data.dtype), 0
    last, gain, _ = lax.while_loop(
        lambda carry: (carry[1] > small) & (carry[2] < _NEWTON_STEPS), step, start
    )
    value = jnp.where(gain <= small, last.value, jnp.nan)
    return Completion(jnp.where(missing, last.matrix, data), last.inverse, value)


@complete.defjvp
def _complete_jvp(primals: tuple, tangents: tuple) -> tuple[Completion, Completion]:
    done, missing = complete(*primals), primals[2]
    d_precision, d_data = missing * tangents[0], ~missing * tangents[1]
    parts = hermitian.parts(done.inverse)
    pull = d_precision + hermitian.sandwich(parts, d_data)
    tolerance = 1e-8 * inner_tolerance(done.matrix, done.inverse)
    d_matrix = d_data - solve_missing(done.inverse, missing, pull, tolerance)
    d_value = dot(done.matrix, d_precision) - dot(done.inverse, d_data)
    return done, Completion(d_matrix, -hermitian.sandwich(parts, d_matrix), d_value)
