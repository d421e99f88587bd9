"""Roughness penalties: sums over pairs of neighbouring pixels."""

from abc import abstractmethod
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array

from radjax.errors import InputError
from radjax.linear import Scalar
from radjax.operators.base import Image
from radjax.penalties.base import Curvature, Mask, Penalty, safe_log
from radjax.penalties.neighbours import AXES, laplacian, laplacian_draw, linked, mean_weight, pairs


class Roughness(Penalty):
    """Σ over pairs of e^(power / 2), where e is a squared difference of the two pixels.

    A power below two keeps edges sharp (§4.2.4). Its cusp at e = 0 is rounded off where
    neighbours differ by less than the fraction `rounding`, so no unit enters.
    """

    power: float = eqx.field(static=True, default=2.0)
    rounding: float = eqx.field(static=True, default=0.01)

    def __check_init__(self) -> None:
        if not 0 < self.power <= 2:
            raise InputError(f"a roughness penalty's power must be in (0, 2], not {self.power}")
        if not 0 < self.rounding < 1:
            raise InputError(f"rounding must be in (0, 1), not {self.rounding}")

    @abstractmethod
    def squared(self, a: Array, b: Array, log_ratio: Array) -> Array:
        """e for a pair with ln(a / b) = `log_ratio`."""

    @abstractmethod
    def size(self, a: Array, b: Array) -> Any:
        """e / log_ratio², for nearly equal pixels."""

    def pair(self, a: Array, b: Array, log_ratio: Array) -> Array:
        """One pair's share of Φ."""
        squared = self.squared(a, b, log_ratio)
        return squared * self._softening(squared, self.size(a, b))

    @property
    def degree(self) -> float:
        return self.power

    def value(self, sky: Image, mask: Mask) -> Scalar:
        total = jnp.zeros(())
        for axis, (a, b, log_ratio) in enumerate(_neighbours(sky)):
            share = self.pair(a, b, log_ratio)
            total += jnp.sum(jnp.where(linked(mask, axis), self._at_empty(share, a, b), 0))
        return total

    def curvature(self, sky: Image, mask: Mask) -> Curvature:
        return self._weighted_laplacian(self._stiffness(sky, mask, self.size), 1.0)

    def _weighted_laplacian(self, weights: list[Array], scale: Image | float) -> Curvature:
        return Curvature(
            lambda change: scale * laplacian(scale * change, weights),
            (0.0, scale**2 * mean_weight(weights), 0.0),
            lambda key: scale * laplacian_draw(key, weights),
            (2 / self.power) ** 2,
        )

    def _stiffness(self, sky: Image, mask: Mask, size: Any) -> list[Array]:
        """Twice `size` times dΦ/de: the curvature of a quadratic bound on each pair's share."""
        weights = []
        for axis, (a, b, log_ratio) in enumerate(_neighbours(sky)):
            squared, scale = self.squared(a, b, log_ratio), self.size(a, b)
            slope = self._softening(squared, scale)
            if self.power != 2:
                slope *= 1 + (self.power / 2 - 1) * squared / self._rounded(squared, scale)
            weights.append(jnp.where(linked(mask, axis), 2 * size(a, b) * slope, 0 * a))
        return weights

    def _rounded(self, squared: Array, size: Any) -> Array:
        total = squared + self.rounding**2 * size
        return jnp.where(total > 0, total, 1)

    def _softening(self, squared: Array, size: Any) -> Any:
        return 1.0 if self.power == 2 else self._rounded(squared, size) ** (self.power / 2 - 1)

    def _at_empty(self, share: Array, a: Array, b: Array) -> Array:
        """The logarithm makes an empty pixel beside a bright one infinitely rough."""
        return jnp.where((a > 0) != (b > 0), jnp.inf, share)


def _neighbours(sky: Image) -> list[tuple[Array, Array, Array]]:
    log = safe_log(sky)
    return [(*pairs(sky, axis), -jnp.diff(log, axis=axis)) for axis in AXES]


class Good(Roughness):
    """Equation (22): Σ (s_a − s_b)(ln s_a − ln s_b), which is close to 4‖∇√s‖²."""

    def squared(self, a: Array, b: Array, log_ratio: Array) -> Array:
        return (a - b) * log_ratio

    def size(self, a: Array, b: Array) -> Array:
        return (a + b) / 2


class Silverman(Roughness):
    """Equation (25): Σ (ln s_a − ln s_b)²."""

    def squared(self, a: Array, b: Array, log_ratio: Array) -> Array:
        return log_ratio**2

    def size(self, a: Array, b: Array) -> float:
        return 1.0


class GeneralizedGaussian(Roughness):
    """Σ |s_a − s_b|^power (§4.2.4). A power of one is total variation along the axes."""

    def squared(self, a: Array, b: Array, log_ratio: Array) -> Array:
        return (a - b) ** 2

    def size(self, a: Array, b: Array) -> Array:
        return (a**2 + b**2) / 2

    def curvature(self, sky: Image, mask: Mask) -> Curvature:
        return self._weighted_laplacian(self._stiffness(sky, mask, lambda a, b: 1.0), sky)

    def _at_empty(self, share: Array, a: Array, b: Array) -> Array:
        return share
