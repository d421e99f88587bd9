"""Self-calibration: complex antenna gains among the unknowns."""

from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Complex, Float

from radjax import checks, hermitian
from radjax.errors import InputError
from radjax.hermitian import Packed
from radjax.likelihoods.components import Component, Values, apply_gains
from radjax.linear import Scalar
from radjax.model import Instrument, Observation

# Constant gains can mimic a shift of the sky if its phases vary less than this between looks.
_STEADY = 0.03


class UnknownGains(Component):
    """g = exp(a + jφ) on the sky's signal, on top of any known gains. Values are (2, looks, K).

    What the data cannot tell is fixed, over the antennas with data: a has mean zero (the flux
    scale), φ has mean zero in each look, and sin φ has no least-squares slope across the array
    where a slope is the same as a shift of the sky. With φ itself there, one antenna wired the
    wrong way round would move the whole image.
    """

    stage: ClassVar[int] = 1
    live: Bool[Array, "#looks antennas"]
    slopes: Float[Array, "2 #looks antennas"]  # the fixed phase patterns: orthonormal, or zero
    spread: Float[Array, "2 1 1"]  # the prior's standard deviations of a and φ
    self_noise: Bool[Array, ""]

    @classmethod
    def of(
        cls,
        observation: Observation,
        kind: str = "constant",
        *,
        amplitude_error: float = 0.2,
        phase_error: float = 0.5,
    ) -> Self:
        """One gain for each antenna ("constant"), or for each antenna and look ("look").

        The errors, as a fraction and in radians, are a prior that holds gains with little signal.
        """
        checks.one_of(kind, ("constant", "look"), "gains")
        instrument = observation.instrument
        if not checks.is_concrete(observation.mask, instrument.positions):
            raise InputError("self-calibration needs positions and a mask that are not traced")
        cross = ~np.eye(instrument.antennas, dtype=bool)
        measured = cross if observation.mask is None else np.asarray(observation.mask) & cross
        present = np.broadcast_to(measured.any(axis=-1), (instrument.looks, instrument.antennas))
        if present.sum(axis=1).max() < 3:
            raise InputError("self-calibration needs a look with at least three working antennas")
        live: Any = present.any(axis=0, keepdims=True) if kind == "constant" else present.copy()
        spread = [
            checks.positive(amplitude_error, "amplitude_error"),
            checks.positive(phase_error, "phase_error"),
        ]
        self_noise = np.asarray(observation.weights is None)
        fields = live, _slopes(instrument, live), np.reshape(spread, (2, 1, 1)), self_noise
        return cls(*map(checks.on_device, fields))

    def gains(self, values: Values) -> Complex[Array, "#looks antennas"]:
        """One for an antenna with no data."""
        amplitude, phase = _centred(values[0], self.live, None), _centred(values[1], self.live, 1)
        for measure in (jnp.asarray, jnp.sin, jnp.sin, jnp.sin):
            phase -= jnp.tensordot(jnp.tensordot(self.slopes, measure(phase)), self.slopes, 1)
        return jnp.exp(amplitude + 1j * phase)

    def apply(self, covariance: Packed, values: Values) -> Packed:
        return apply_gains(self.gains(values), covariance)

    def start(self) -> Values:
        return checks.on_device(np.zeros((2, *self.live.shape)))

    def penalty(self, values: Values) -> Scalar:
        return 0.5 * jnp.sum((values / self.spread) ** 2)

    def information(self, values: Values, model: Packed, weights: Packed) -> Values:
        cross = ~jnp.eye(model.shape[-1], dtype=bool)
        each = jnp.sum(cross * weights * (model**2 + model.mT**2), axis=2)
        # Under (4) a phase has 2N (R_kk R⁻¹_kk − 1), which is far less for a strong source.
        precision = hermitian.diagonal(hermitian.invert(model)[0])
        snapshots = hermitian.diagonal(weights) / precision**2
        exact = 2 * snapshots * (hermitian.diagonal(model) * precision - 1)
        each = jnp.where(self.self_noise & (exact > 0), jnp.minimum(each, exact), each)
        return (each if len(self.live) > 1 else each.sum(axis=0)[None]) + self.spread**-2


def _centred(values: Array, live: Array, axis: int | None) -> Array:
    count = live.sum(axis=axis, keepdims=True).clip(1)
    return live * (values - (live * values).sum(axis=axis, keepdims=True) / count)


def _slopes(instrument: Instrument, live: np.ndarray) -> Float[np.ndarray, "2 #looks antennas"]:
    """The phase patterns of the shifts of the sky that these gains could mimic."""
    if instrument.positions is None:
        return np.zeros((2, *live.shape))
    places = np.moveaxis(np.asarray(instrument.positions)[..., :2], 2, 0)
    shifts = np.reshape(_centred(places, live[None], 2), (2, -1))  # type: ignore[arg-type]
    _, sizes, rows = np.linalg.svd(shifts, full_matrices=False)
    patterns = (rows * (sizes > 1e-9 * sizes[0])[:, None]).reshape(places.shape)
    if len(live) > 1:
        return patterns
    # An array that turns between looks tells a constant slope from a shift.
    steady = patterns.mean(axis=1) * np.sqrt(instrument.looks)
    _, sizes, rows = np.linalg.svd(steady, full_matrices=False)
    return (rows * (sizes**2 > 1 - _STEADY**2)[:, None])[:, None]
