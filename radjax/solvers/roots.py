"""Equations (19), (23) and (26): a safeguarded Newton root for each pixel, in ln s."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool

from radjax.operators.base import Image
from radjax.penalties.base import Mask, safe_log
from radjax.penalties.roughness import Roughness

# Sweeps end when no pixel changes by more than this fraction.
PRECISION = 1e-9
# A change this small is taken on trust: its gain can be below the rounding of the cost.
_TRUSTED = 1e-5
_LONGEST = 4.0


def descend_pixels(
    own_cost: Callable[[Image, Image], Image],
    pairs: list[tuple[Any, Roughness]],
    mask: Mask,
    free: Bool[Array, "ny nx"],
    floor: Any,
    sweeps: int,
    adjacent: bool,
    start: Image,
) -> Image:
    """ln s at a minimum of Σ own_cost(s, ln s) + Σ factor · roughness, downhill from `start`.

    Red and black pixels take turns. Those of one colour share no pair, so each sees a function
    of one variable, and keeps its Newton step only if that function falls.
    """
    coupled = adjacent and bool(pairs)
    inside = jnp.ones(start.shape, bool) if mask is None else mask
    colour = sum(np.indices(start.shape)) % 2
    filled, lowest = start > 0, jnp.log(floor)
    links = [
        # Where a pair with an empty pixel is infinitely rough, nothing can mend it: leave it out.
        _around(inside & (filled | jnp.isfinite(term.value(jnp.array([[0.0, 1.0]]), None))), False)
        for _, term in pairs
    ]

    def turn(carry: tuple) -> tuple:
        x, sky, reach, _, previous, count = carry
        moving = free & (colour == count % 2) if coupled else free
        neighbours = list(zip(_around(sky, 1.0), _around(x, 0.0), strict=True))

        def costs(x: Image) -> tuple[Image, Image]:
            sky, shared = jnp.exp(x), jnp.zeros_like(x)
            for (factor, term), linked in zip(pairs, links, strict=True):
                for link, (other, log_other) in zip(linked, neighbours, strict=True):
                    shared += jnp.where(link, factor * term.pair(sky, other, x - log_other), 0)
            return own_cost(sky, x) + shared, shared

        def slopes(x: Image) -> tuple:
            return jax.jvp(costs, (x,), (jnp.ones_like(x),))

        ((cost, _), (slope, _)), (_, (bend, shared)) = jax.jvp(slopes, (x,), (jnp.ones_like(x),))
        change = -slope / jnp.maximum(bend, abs(slope) / _LONGEST)
        if coupled:
            # Young's over-relaxation. The Jacobi rate is the neighbours' share of the curvature.
            rate = jnp.clip(shared / bend, 0, 1 - 2 / max(*x.shape, 2) ** 2)
            change *= 2 / (1 + jnp.sqrt(1 - rate**2))
        change = jnp.maximum(jnp.clip(change, -reach, reach), jnp.minimum(lowest - x, 0))
        change = jnp.where(moving & jnp.isfinite(change), change, 0)
        kept = (costs(x + change)[0] < cost) | (abs(change) < _TRUSTED)
        reach = jnp.where(
            kept, jnp.minimum(jnp.where(moving, 2, 1) * reach, _LONGEST), abs(change) / 3
        )
        x = jnp.where(kept, x + change, x)
        size = abs(change).max()
        latest = jnp.maximum(size, previous) if coupled else size
        return x, jnp.where(filled, jnp.exp(x), 0), reach, latest, size, count + 1

    turns = 2 * sweeps if coupled else sweeps
    first = safe_log(start), start, jnp.full_like(start, _LONGEST), jnp.inf, jnp.inf, 0
    return lax.while_loop(lambda carry: (carry[3] > PRECISION) & (carry[5] < turns), turn, first)[0]


def _around(image: Array, outside: Any) -> list[Array]:
    """The four neighbours of each pixel."""
    padded = jnp.pad(image, 1, constant_values=outside)
    return [padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]
