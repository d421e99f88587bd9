"""EM with a smoothing step (§4.3), and the paper's three filters."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float

from radjax import checks
from radjax.errors import InputError
from radjax.linear import Scalar, dot
from radjax.operators.base import Image
from radjax.penalties.base import Mask
from radjax.solvers.base import Step
from radjax.solvers.em import EM
from radjax.solvers.fixed_point import FixedPoint, ranked
from radjax.solvers.problem import Point, Problem

# The distance to the fixed point is judged from two runs of this many steps.
_PROBE_STEPS = 16


class Filter(eqx.Module):
    """A 3×3 filter. Edges reflect, and a neighbour outside `mask` counts as the pixel itself."""

    @abstractmethod
    def combine(self, block: list[list[Image]]) -> Image:
        """The new image, from the nine shifted copies of the old."""

    @eqx.filter_jit
    def __call__(self, image: Float[ArrayLike, "ny nx"], mask: Mask = None) -> Image:
        block = _block(jnp.asarray(image, float))
        if mask is not None:
            block = [
                [jnp.where(inside, x, image) for inside, x in zip(*rows, strict=True)]
                for rows in zip(_block(mask), block, strict=True)
            ]
        return self.combine(block)


def _block(image: Array) -> list[list[Array]]:
    (ny, nx), padded = image.shape, jnp.pad(image, 1, mode="edge")
    return [[padded[y : y + ny, x : x + nx] for x in range(3)] for y in range(3)]


def _strength(value: ArrayLike) -> Scalar:
    strength = checks.positive(value, "a filter's strength", or_zero=True)
    if strength.ndim:
        raise InputError(f"a filter's strength must be one number, not of shape {strength.shape}")
    return checks.on_device(strength)


def _weighted_mean(block: list[list[Image]], strength: Scalar) -> Image:
    (a, b, c), (d, centre, e), (f, g, h) = block
    around = b + d + e + g + (a + c + f + h) / 2**0.5
    return (centre + strength * around) / (1 + strength * (4 + 4 / 2**0.5))


class LinearFilter(Filter):
    """Equation (27) with α = `strength`, divided by its sum so that it keeps the flux."""

    strength: Scalar = eqx.field(converter=_strength, default=0.002)

    def combine(self, block: list[list[Image]]) -> Image:
        return _weighted_mean(block, self.strength)


class LogFilter(Filter):
    """Eggermont and LaRiccia's exp(L ln f), where L is `LinearFilter(strength)`."""

    strength: Scalar = eqx.field(converter=_strength, default=0.002)

    def combine(self, block: list[list[Image]]) -> Image:
        return _weighted_mean(block, self.strength)

    @eqx.filter_jit
    def __call__(self, image: Float[ArrayLike, "ny nx"], mask: Mask = None) -> Image:
        return jnp.exp(super().__call__(jnp.log(jnp.asarray(image, float)), mask))


class MedianFilter(Filter):
    """The median of each 3×3 block."""

    def combine(self, block: list[list[Image]]) -> Image:
        # With each row in order, the median is on the anti-diagonal of the sorted columns.
        lows, middles, highs = zip(*(_ordered(*row) for row in block), strict=True)
        return _ordered(_ordered(*lows)[2], _ordered(*middles)[1], _ordered(*highs)[0])[1]


def _ordered(a: Image, b: Image, c: Image) -> tuple[Image, Image, Image]:
    low, high = jnp.minimum(a, b), jnp.maximum(a, b)
    return jnp.minimum(low, c), jnp.clip(c, low, high), jnp.maximum(high, c)


class SmoothedEM(FixedPoint):
    """The EM map, then `smoother`: a `Filter`, or any JAX function from an image to an image.

    It maximizes nothing, so its objective may fall, and it may never settle. It has converged
    when its estimated distance to a fixed point, ½ δᵀFδ, is within the tolerance in nats.
    """

    smoother: Callable[[Image], Image]
    default_steps: ClassVar[int] = 5000
    monotone: ClassVar[bool] = False

    def __check_init__(self) -> None:
        if isinstance(self.smoother, type) or not callable(self.smoother):
            raise InputError(
                f"a smoother is an object such as MedianFilter(), or a function of the image; "
                f"not {self.smoother!r}"
            )

    def init(self, problem: Problem, point: Point) -> Scalar:
        return EM().init(problem, point)

    def step(self, problem: Problem, point: Point, memory: Scalar, tolerance: Any) -> Step:
        (unknowns, valid), operator = EM().update(problem, point, memory), problem.operator
        if isinstance(self.smoother, Filter):
            sky = self.smoother(unknowns.sky, operator.mask)
        else:
            sky = jnp.asarray(self.smoother(unknowns.sky), float)
        if sky.shape != operator.shape:
            raise InputError(f"the smoother turned shape {operator.shape} into {sky.shape}")
        sky = operator.inside(jnp.maximum(sky, 0))
        return ranked(problem, point, problem.evaluate(unknowns._replace(sky=sky)), valid, memory)

    def gap(self, problem: Problem, point: Point, memory: Scalar) -> tuple[Scalar, ArrayLike]:
        def model(at: Point) -> Array:
            return problem.likelihood.assemble(at.covariance, at.unknowns.extras)

        def probe(before: Point, _: None) -> tuple[Point, Scalar]:
            after = lax.fori_loop(
                0, _PROBE_STEPS, lambda _, at: self.step(problem, at, memory, 0.0).point, before
            )
            change = model(after) - model(before)
            return after, dot(change, point.expansion.metric(change)) / 2

        first, second = lax.scan(probe, point, length=2)[1]
        # Moves that shrink by a steady factor add up to the first over one minus that factor.
        remaining = first / jnp.maximum(1 - jnp.sqrt(second / first), 1e-6) ** 2
        return jnp.where(first > 0, remaining, 0), 2 * _PROBE_STEPS
