"""Point sources beside the diffuse image, at any position."""

from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from radjax import checks
from radjax.hermitian import Packed
from radjax.likelihoods.components import Component, Values
from radjax.linear import Scalar
from radjax.operators.dense import steering_vectors

FLUX, SIZE = 0, 3  # Columns of the values; l and m lie between them.
HELD, FREE = 1e14, 4.0  # Prior precisions of the sizes.
HALO = 0.15  # The squared size at which a source is a Gaussian. Others mix that and a point.


class Points(Component):
    """Each slot has four values: the apparent flux over `scale`, the offset from `anchor` in l and
    m over `width`, and a squared size over `width`², which enters linearly. Sizes are held at
    zero, except to test whether a source is resolved. A slot whose scale is zero is empty, so
    that a source can come and go without compiling anything.
    """

    stage: ClassVar[int] = 0
    positions: Float[Array, "looks antennas axes"]
    anchor: Float[Array, "slots 2"]
    scale: Float[Array, " slots"]
    width: Scalar  # the beam's standard deviation, in direction cosines
    size_precision: Scalar
    self_noise: Scalar  # a bright source's relative variance: 1 / ΣN, or 0 for the Gaussian term
    phase_tracked: bool = eqx.field(static=True)

    def fluxes(self, values: Values) -> Float[Array, " slots"]:
        return self.scale * values[:, FLUX]

    def directions(self, values: Values) -> Float[Array, "slots 2"]:
        return self.anchor + self.width * values[:, FLUX + 1 : SIZE]

    def apply(self, covariance: Packed, values: Values) -> Packed:
        a = steering_vectors(self.positions, self.directions(values).T, self.phase_tracked)
        left = jnp.concatenate([a.real, a.imag], axis=-1)
        right = jnp.concatenate([a.real - a.imag, a.real + a.imag], axis=-1).mT
        flux = self.fluxes(values)
        whole, spread = ((left * jnp.tile(x, 2)) @ right for x in (flux, flux * values[:, SIZE]))
        return covariance + whole - self._fading() * spread

    def start(self) -> Values:
        return checks.on_device(np.zeros((len(self.scale), 4)))

    def penalty(self, values: Values) -> Scalar:
        return 0.5 * jnp.sum(self._precisions() * values**2)

    def information(self, values: Values, model: Packed, weights: Packed) -> Values:
        """Only how a source differs from its neighbourhood counts: the sky can mimic the rest."""
        phase, total = self._squared_phase(), weights.sum()
        mean = jnp.sum(weights * phase) / total
        fading = self._fading()
        shape = jnp.sum(weights * (fading - jnp.sum(weights * fading) / total) ** 2)
        flux = self.fluxes(values)[:, None]
        each = jnp.stack([total, total * mean / 2, total * mean / 2, shape]) / 4
        # The entrywise weights do not show a source's own noise, which hides its flux and place.
        each /= (1 + abs(flux) * jnp.sqrt(total * self.self_noise)) ** jnp.array([2, 1, 1, 0])
        return (
            each * jnp.where(jnp.arange(4) == FLUX, self.scale[:, None], flux) ** 2
            + self._precisions()
        )

    def _precisions(self) -> Float[Array, " 4"]:
        """Offsets of more than a few beams are no longer the same source."""
        return jnp.array([0.0, 0.1, 0.1, self.size_precision])

    def _fading(self) -> Packed:
        """The fall in visibility for each unit of squared size. Its first order alone would not
        leave a bright source's R a covariance."""
        return -jnp.expm1(-HALO / 2 * self._squared_phase()) / HALO

    def _squared_phase(self) -> Packed:
        """(2π |baseline| width)²."""
        x, y = jnp.moveaxis(2 * jnp.pi * self.width * self.positions[..., :2], -1, 0)
        return (x[:, :, None] - x[:, None]) ** 2 + (y[:, :, None] - y[:, None]) ** 2
