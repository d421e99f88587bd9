"""Penalties that treat each pixel alone."""

import jax.numpy as jnp

from radjax.linear import Scalar
from radjax.operators.base import Image
from radjax.penalties.base import Curvature, Mask, Penalty, safe_log


class Entropy(Penalty):
    """Equation (18), Σ s ln s, with 0 ln 0 = 0. It pulls each pixel to 1/e in the data's units.

    This is not Gull and Daniell's entropy, which is free of units: see `maximum_entropy`.
    """

    def value(self, sky: Image, mask: Mask) -> Scalar:
        return jnp.sum(sky * safe_log(sky), where=mask)

    def curvature(self, sky: Image, mask: Mask) -> Curvature:
        return Curvature(lambda change: sky * change, (sky, 0.0, 0.0))


class L1(Penalty):
    """Σ s: the total flux, since no pixel is negative."""

    def value(self, sky: Image, mask: Mask) -> Scalar:
        return jnp.sum(sky, where=mask)

    def curvature(self, sky: Image, mask: Mask) -> Curvature:
        return Curvature(jnp.zeros_like, (0.0, 0.0, 0.0))
