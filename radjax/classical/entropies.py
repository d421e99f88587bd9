"""Gull and Daniell's two entropies, as penalties Φ = −S."""

from abc import abstractmethod

import jax.numpy as jnp

from radjax.imaging.maps import Plane
from radjax.linear import Scalar
from radjax.operators.base import Image
from radjax.penalties.base import Curvature, Mask, Penalty, safe_log


class MapEntropy(Penalty):
    """The search for χ² = n varies a `temperature` T, which is 1 / 2λ in the paper's solution."""

    @abstractmethod
    def weight(self, temperature: Scalar, sky: Image) -> Scalar:
        """The α of −χ²/2 − αΦ."""

    @abstractmethod
    def temperature(self, pull: float, image: Plane) -> float:
        """The T at which a gradient `pull` of −χ²/2 changes a typical pixel by about a factor e."""


class H2(MapEntropy):
    """S = −Σ p ln p with p = f / Σf. Its maxima have ln f = Σ p ln f − (∂χ²/∂f) / 2T."""

    def value(self, sky: Image, mask: Mask) -> Scalar:
        share = sky / sky.sum()
        return jnp.sum(share * safe_log(share))

    def curvature(self, sky: Image, mask: Mask) -> Curvature:
        """The Hessian is indefinite. This completes its square, by adding to it only along the
        total flux; dropping the cross terms instead overshoots when that flux is not measured."""
        share = sky / sky.sum()
        lever = 1 + safe_log(share) - self.value(sky, mask)

        def product(change: Image) -> Image:
            inner = share * (change - lever * jnp.sum(share * change))
            return inner - share * jnp.sum(lever * inner)

        return Curvature(product, (share, 0.0, 0.0))

    def weight(self, temperature: Scalar, sky: Image) -> Scalar:
        # S is not concave in f: as α varies χ² can jump past n, but as T varies it cannot.
        return temperature * sky.sum()

    def temperature(self, pull: float, image: Plane) -> float:
        return pull


class H1(MapEntropy):
    """S = Σ ln f. Its maxima have 1 / f = (∂χ²/∂f) / 2T."""

    def value(self, sky: Image, mask: Mask) -> Scalar:
        logarithms = jnp.log(sky if mask is None else jnp.where(mask, sky, 1))
        return -jnp.sum(logarithms)

    def curvature(self, sky: Image, mask: Mask) -> Curvature:
        filled = jnp.where(sky > 0, 1.0, 0.0)
        return Curvature(lambda change: filled * change, (filled, 0, 0))

    def weight(self, temperature: Scalar, sky: Image) -> Scalar:
        return temperature

    def temperature(self, pull: float, image: Plane) -> float:
        return pull * float(image[image > 0].mean()) / 10


ENTROPIES = {"H2": H2(), "H1": H1()}
