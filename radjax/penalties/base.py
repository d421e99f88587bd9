"""What every penalty offers, sums of penalties, and users' own."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import ArrayLike, Float, PRNGKeyArray

from radjax import checks
from radjax.errors import InputError
from radjax.linear import Scalar
from radjax.operators.base import Image
from radjax.penalties.neighbours import AXES, Mask, laplacian_draw, pairs


class Curvature(NamedTuple):
    """A penalty's Hessian for relative changes δs / s, or a positive stand-in for it.

    Near each pixel it acts like orders[0] + orders[1] · (−∇²) + orders[2] · ∇⁴. `draw` makes
    a Gaussian image with it as covariance; without one, posterior samples go by the orders.
    """

    product: Callable[[Image], Image]
    orders: tuple[Image | float, Image | float, Image | float]
    draw: Callable[[PRNGKeyArray], Image] | None = None
    slack: float = 1.0  # how many times the stand-in may exceed the Hessian

    def sample(self, key: PRNGKeyArray, like: Image) -> Image:
        if self.draw is not None:
            return self.draw(key)
        keys = jax.random.split(key)
        pixelwise, rough = (jnp.zeros_like(like) + order for order in self.orders[:2])
        weights = [jnp.minimum(*pairs(rough, axis)) for axis in AXES]
        white = jax.random.normal(keys[0], like.shape, like.dtype)
        return jnp.sqrt(pixelwise) * white + laplacian_draw(keys[1], weights)


class Penalty(eqx.Module):
    """Subclasses give `value`. All else has a default by automatic differentiation."""

    @abstractmethod
    def value(self, sky: Image, mask: Mask) -> Scalar:
        """Φ, unchecked. Pixels outside `mask` are zero, and must not count."""

    def __call__(self, sky: Float[ArrayLike, "ny nx"], mask: Mask = None) -> Scalar:
        image = checks.positive(sky, "sky", or_zero=True)
        if image.ndim != 2:
            raise InputError(f"a sky is an image with two axes, not of shape {image.shape}")
        return self.value(jnp.asarray(image), mask)

    @property
    def degree(self) -> float | None:
        """p, if Φ ≥ 0 grows as the pth power of the roughness: the evidence rule needs it."""
        return None

    def curvature(self, sky: Image, mask: Mask) -> Curvature:
        _, hessian = jax.linearize(jax.grad(lambda image: self.value(image, mask)), sky)

        def product(change: Image) -> Image:
            return jnp.where(sky > 0, sky * hessian(sky * change), 0)

        # A flat and a checkered image tell the pixelwise part from the roughness.
        checkered = 1.0 - 2 * (jnp.indices(sky.shape).sum(axis=0) % 2)
        flat, rough = product(jnp.ones_like(sky)), abs(product(checkered))
        pixelwise = jnp.clip(flat, 0, rough)
        return Curvature(product, (pixelwise, (rough - pixelwise) / 8, 0.0))

    def __add__(self, other: Any) -> "Sum":
        return Sum((self, as_penalty(other)), (1.0, 1.0))

    __radd__ = __add__

    def __mul__(self, factor: ArrayLike) -> "Sum":
        return Sum((self,), (checks.positive(factor, "a penalty's factor", or_zero=True),))

    __rmul__ = __mul__


class Sum(Penalty):
    """Σ factor · term, as `Good() + 0.1 * L1()` makes."""

    terms: tuple[Penalty, ...]
    factors: tuple[Any, ...]

    def value(self, sky: Image, mask: Mask) -> Scalar:
        return jnp.asarray(self.combine([term.value(sky, mask) for term in self.terms]))

    @property
    def degree(self) -> float | None:
        degrees = {term.degree for term in self.terms}
        return degrees.pop() if len(degrees) == 1 else None

    def curvature(self, sky: Image, mask: Mask) -> Curvature:
        parts = [term.curvature(sky, mask) for term in self.terms]
        orders: Any = tuple(self.combine([part.orders[k] for part in parts]) for k in range(3))

        def product(change: Image) -> Image:
            return 0 * change + self.combine([part.product(change) for part in parts])

        def draw(key: PRNGKeyArray) -> Image:
            each = zip(self.factors, parts, jax.random.split(key, len(parts)), strict=True)
            return sum((factor**0.5 * part.sample(k, sky) for factor, part, k in each), 0 * sky)

        return Curvature(product, orders, draw, max((part.slack for part in parts), default=1.0))

    def combine(self, values: list[Any]) -> Any:
        return sum((factor * x for factor, x in zip(self.factors, values, strict=True)), 0.0)


class Custom(Penalty):
    """Any twice-differentiable JAX function from an image to a number."""

    function: Callable[[Image], Scalar] = eqx.field(static=True)

    def value(self, sky: Image, mask: Mask) -> Scalar:
        result = jnp.asarray(self.function(sky))
        if result.shape:
            raise InputError(f"a penalty must return one number, not shape {result.shape}")
        return result


def as_penalty(penalty: Any) -> Penalty:
    """None is the empty sum, and a plain function is wrapped."""
    if penalty is None:
        return Sum((), ())
    if isinstance(penalty, Penalty):
        return penalty
    if isinstance(penalty, type) or not callable(penalty):
        raise InputError(
            f"a penalty is an object such as Good(), a function of the image, or None; "
            f"not {penalty!r}"
        )
    return Custom(penalty)


def safe_log(sky: Image) -> Image:
    """ln s, but 0 at an empty pixel, with finite derivatives there."""
    return jnp.log(jnp.where(sky > 0, sky, 1))
