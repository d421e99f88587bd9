"""𝒜 from steering matrices: the tests' reference, and the form for users' own models."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Complex, Float

from radjax.hermitian import Packed, pack, unpack
from radjax.operators.base import CHUNK_VALUES, Image, Operator, map_chunks, sum_chunks


def height(l: Any, m: Any, phase_tracked: bool) -> Any:
    """What multiplies z in the phase: n, or n − 1 if phase-tracked. Flat below the horizon."""
    xp: Any = np if isinstance(l, np.ndarray) else jnp
    radius = l**2 + m**2
    above = radius < 1
    n = xp.where(above, xp.sqrt(xp.where(above, 1 - radius, 1)), 0)
    return -xp.minimum(radius, 1) / (1 + n) if phase_tracked else n


def steering_vectors(
    positions: Float[Array, "*looks antennas axes"],
    directions: Float[Array, "2 sources"],
    phase_tracked: bool,
) -> Complex[Array, "*looks antennas sources"]:
    """a = exp(+2πj (x l + y m + z n)), differentiable in positions and directions."""
    turns = positions[..., :2] @ directions
    if positions.shape[-1] == 3:
        turns += positions[..., 2:] * height(directions[0], directions[1], phase_tracked)
    return jnp.exp(2j * jnp.pi * turns)


@jax.jit
def square_pixel_taper(baselines: Float[Array, "*rows axes"], size: float) -> Float[Array, "*rows"]:
    """The transform of a uniformly bright square."""
    x = baselines[..., :2] * size
    # Near zero the derivative of jnp.sinc is rounding noise, and its series is not.
    small, t = abs(x) < 1e-2, (jnp.pi * x) ** 2
    series = 1 - t / 6 * (1 - t / 20 * (1 - t / 42))
    along = jnp.where(small, series, jnp.sinc(jnp.where(small, 1, x)))
    return along[..., 0] * along[..., 1]


class Dense(Operator):
    """`geometry` is steering matrices, or positions if there are `directions` to steer to."""

    geometry: Array
    directions: Float[Array, "2 pixels"] | None
    taper: Packed | float
    beam: Image | float
    mask: Bool[Array, "ny nx"] | None
    shape: tuple[int, int] = eqx.field(static=True)
    phase_tracked: bool = eqx.field(static=True)

    def forward(self, sky: Image) -> Packed:
        power = (self.beam * self.inside(sky)).ravel()

        def looks(geometry: Array) -> Packed:
            a = self._steering(geometry)
            return pack((a * power) @ a.conj().mT)

        return self.taper * map_chunks(looks, self.geometry, self._chunk)

    def adjoint(self, matrices: Packed) -> Image:
        def looks(rows: tuple[Array, Packed]) -> Array:
            a = self._steering(rows[0])
            return jnp.sum((a.conj() * (unpack(rows[1]) @ a)).real, axis=(0, 1))

        total = sum_chunks(looks, (self.geometry, self.taper * matrices), self._chunk)
        return self.inside(self.beam * total.reshape(self.shape))

    def sensitivity(self, weights: Packed) -> Image:
        def looks(rows: tuple[Array, Packed]) -> Array:
            power = abs(self._steering(rows[0])) ** 2
            return jnp.sum(power * (rows[1] @ power), axis=(0, 1))

        total = sum_chunks(looks, (self.geometry, self.taper**2 * weights), self._chunk)
        return self.inside(self.beam**2 * total.reshape(self.shape))

    @property
    def _chunk(self) -> int:
        return max(1, CHUNK_VALUES // (self.geometry.shape[1] * self.shape[0] * self.shape[1]))

    def _steering(self, geometry: Array) -> Complex[Array, "looks antennas pixels"]:
        if self.directions is None:
            return geometry
        return steering_vectors(geometry, self.directions, self.phase_tracked)
