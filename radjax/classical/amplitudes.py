"""Visibilities whose phases are lost, but perhaps not their closure phases."""

from typing import Any, ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float, Int

from radjax import checks, hermitian
from radjax.classical.least_squares import LeastSquares, Residuals
from radjax.classical.measurements import Measurements, Visibilities
from radjax.hermitian import Packed
from radjax.likelihoods import Likelihood
from radjax.model import Grid, Observation
from radjax.operators import Operator

# Below this signal-to-noise ratio the error of a phase is far from Gaussian.
_USABLE_PHASE = 3.0


class Amplitudes(Measurements):
    """The moduli of an observation's entries, and with `closure_phases` the sums of their phases
    around triangles, which errors in the antennas' phases leave alone.

    Neither fixes the map's position, and moduli alone leave it free to turn by 180°.
    """

    observation: Observation
    closure_phases: bool = eqx.field(static=True, default=False)
    default_starts: ClassVar[int] = 8
    # Finer than this, the map only creeps across the field, since its position is nearly free.
    tolerance: ClassVar[float] = 0.3

    def __check_init__(self) -> None:
        checks.instance(self.observation, Observation)

    def likelihood(self, grid: Grid, operator: str | Operator | None) -> Likelihood:
        linear = Visibilities(self.observation).likelihood(grid, operator)
        data = hermitian.unpack(checks.numbers(linear.term.data, "covariance"))
        precision = np.asarray(linear.term.precision)  # type: ignore[attr-defined]
        precision = precision * np.asarray(linear.term.measured)
        own = np.eye(data.shape[-1], dtype=bool)
        sharpness = np.sqrt(precision * (2 - own))  # 1 / the standard deviation of each part
        measured, closure = np.triu(precision > 0), None
        if self.closure_phases:
            third, weight = _triangles(abs(data) * sharpness * ~own)
            checks.require(
                weight.any(), "no triangle of baselines is strong enough to have a phase"
            )
            inverse = (data != 0) / np.where(data == 0, 1, data)
            closure = _Closure(*map(checks.on_device, (third, weight, inverse)))
            measured |= weight > 0
        moduli, upper, counted = map(checks.on_device, (abs(data), np.triu(sharpness), measured))
        residuals = _Moduli(moduli, upper, closure)
        term = LeastSquares(residuals=residuals, data=linear.term.data, measured=counted)
        return Likelihood(term, linear.operator, linear.components)


def _triangles(
    strength: Float[np.ndarray, "looks antennas antennas"],
) -> tuple[
    Int[np.ndarray, "looks antennas antennas"], Float[np.ndarray, "looks antennas antennas"]
]:
    """For each baseline below the diagonal, a third antenna and 1 / the closure phase's error.

    The other two sides are the strongest on offer, and stronger than the baseline itself. Each
    triangle then brings one new baseline that rules its error, so they are nearly independent.
    """
    third = np.stack([np.minimum(look[:, None], look).argmax(axis=-1) for look in strength])
    sides = np.stack([strength, *_other_sides(strength, third, np)])
    usable = np.tril((sides[0] >= _USABLE_PHASE) & (sides[1:].min(axis=0) > sides[0]))
    return third, usable / np.sqrt(np.sum(np.where(usable, sides, 1) ** -2.0, axis=0))


def _other_sides(matrices: Any, third: Any, xp: Any) -> tuple[Any, Any]:
    """Entries (k, m) and (l, m), for each (k, l) and its third antenna m."""
    first = xp.take_along_axis(matrices, third, axis=2)
    return first, first.mT


class _Closure(eqx.Module):
    third: Int[Array, "looks antennas antennas"]
    weight: Float[Array, "looks antennas antennas"]
    inverse: Complex[Array, "looks antennas antennas"]  # 1 / the data

    def __call__(self, visibilities: Complex[Array, "looks antennas antennas"]) -> Array:
        """The chord between the model's closure phase and the data's, which has no branch cut.

        It fades with the model's amplitudes, so it stays smooth where one passes through zero.
        """
        ratio = visibilities * self.inverse
        outward, back = _other_sides(ratio, self.third, jnp)
        loop = ratio * back * outward.conj()
        size = jnp.sqrt(loop.real**2 + loop.imag**2 + 1e-12)
        chord = self.weight * (loop - size) * jnp.sqrt(2 / (size * (1 + size)))
        return jnp.stack([chord.real, chord.imag])


class _Moduli(Residuals):
    moduli: Float[Array, "looks antennas antennas"]
    sharpness: Float[Array, "looks antennas antennas"]
    closure: _Closure | None

    def __call__(self, model: Packed) -> Array:
        visibilities = hermitian.unpack(model)
        scaled = self.sharpness * visibilities
        # Noise raises the mean of a modulus to about √(|V|² + σ²), but not of an autocorrelation.
        raised = jnp.eye(model.shape[-1]) * (self.sharpness > 0) == 0
        expected = jnp.sqrt(scaled.real**2 + scaled.imag**2 + raised)
        misfits = ((expected - self.sharpness * self.moduli) * (self.sharpness > 0))[None]
        if self.closure is None:
            return misfits
        return jnp.concatenate([misfits, self.closure(visibilities)])
