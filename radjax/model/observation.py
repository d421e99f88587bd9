"""The data: a sample covariance matrix for each look."""

from dataclasses import dataclass, replace
from typing import Any, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Complex, Float

from radjax import checks
from radjax.errors import InputError
from radjax.model.grid import Pointing
from radjax.model.instrument import Instrument
from radjax.model.screening import check_matrices, without_dead

_SCALE = "The quantizer lost the powers, so the image is in units of the system power."


@dataclass(frozen=True)
class Provenance:
    """What a file says about its data. No estimate depends on it, but the default grid does."""

    pointing: Pointing | None = None
    telescope: str = ""
    time: str = ""  # UTC, ISO 8601
    frequency: float | None = None  # hertz
    unit: str = ""  # of power, such as "Jy"; empty if uncalibrated
    antenna_names: tuple[str, ...] = ()
    field_of_view: float | None = None  # full width in direction cosines; 2 for all-sky
    pixel_size: float | None = None  # of the grid that simulated data were made on
    shape: tuple[int, int] | None = None  # likewise
    notes: tuple[str, ...] = ()  # what a reader did that the user should know
    unsmeared_width: float | None = None  # full width of the field that averaging left sharp


class Observation(eqx.Module):
    """The matrices S of (12), (M, K, K), and the instrument that measured them.

    mask: true where an entry was measured; broadcasts to (M, K, K). The others are never read.
        Dead antennas, listed by `dead_antennas`, and a NumPy masked array's flags are left out too.
    weights: for visibilities with errors, 1 / E|error|² of each entry, up to a common factor.
        A zero weight masks its entry.

    Data from a quantizer are corrected here, and `instrument` then records that they are.
    """

    instrument: Instrument
    covariance: Complex[Array, "looks antennas antennas"]
    mask: Bool[Array, "looks antennas antennas"] | None
    weights: Float[Array, "looks antennas antennas"] | None
    provenance: Provenance = eqx.field(static=True)

    def __init__(
        self,
        instrument: Instrument,
        covariance: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        checks.instance(instrument, Instrument)
        provenance = Provenance() if provenance is None else provenance
        checks.instance(provenance, Provenance)
        shape = (instrument.looks, instrument.antennas, instrument.antennas)
        data = checks.numbers(covariance, "covariance", complex)
        if data.shape != shape and (1, *data.shape) != shape:
            raise InputError(
                f"covariance has shape {data.shape}, but an instrument with {shape[0]} looks and "
                f"{shape[1]} antennas needs {shape}"
            )
        data = data.reshape(shape)
        concrete = checks.is_concrete(data, mask, weights)
        xp: Any = np if concrete else jnp
        if np.ma.is_masked(covariance):
            unflagged = ~np.ma.getmaskarray(covariance)  # type: ignore[arg-type]
            mask = unflagged if mask is None else unflagged & _measured(mask, None, shape, xp)[0]
        keep, precision = _measured(mask, weights, shape, xp)
        if keep is not None:
            data = xp.where(keep, data, 0)
        quantizer = instrument.quantizer
        raw = quantizer is not None and not quantizer.corrected
        if concrete:
            checks.require(np.isfinite(data), "covariance holds NaN or infinity")
            if precision is not None and not data.diagonal(axis1=1, axis2=2).any():
                keep = keep & ~np.eye(shape[1], dtype=bool)  # A power of zero is no measurement.
            if (alive := without_dead(data, keep, instrument)) is not keep:
                keep, data = alive, xp.where(alive, data, 0)
            # The van Vleck correction does not keep a matrix semidefinite.
            check_matrices(data, keep, precision is None and (raw or quantizer is None))
            if raw and keep is not None:
                _check_coefficients(data, keep, quantizer)
        if raw:
            data, instrument = _linear(data, instrument, xp)
        data += data.conj().mT
        data *= 0.5
        self.instrument = instrument
        self.covariance = checks.on_device(data)
        self.mask = checks.on_device(keep)
        self.weights = None if precision is None else checks.on_device(precision * keep)
        if quantizer is not None and not quantizer.total_power and _SCALE not in provenance.notes:
            provenance = replace(provenance, notes=(*provenance.notes, _SCALE))
        self.provenance = provenance

    @classmethod
    def from_snapshots(
        cls, instrument: Instrument, samples: Complex[ArrayLike, "looks snapshots antennas"]
    ) -> Self:
        """Equation (12). N is taken from `samples`."""
        checks.instance(instrument, Instrument)
        r = checks.finite(samples, "samples", complex)
        r = r[None] if r.ndim == 2 else r
        if r.ndim != 3 or r.shape[::2] != (instrument.looks, instrument.antennas) or not r.size:
            raise InputError(
                f"samples has shape {r.shape}, but the instrument needs "
                f"({instrument.looks}, snapshots, {instrument.antennas})"
            )
        return cls(instrument.replace(snapshots=r.shape[1]), r.mT @ r.conj() / r.shape[1])

    @property
    def dead_antennas(self) -> tuple[int, ...]:
        """The antennas with no data at any look."""
        if self.mask is None:
            return ()
        return tuple(np.flatnonzero(~np.asarray(self.mask).any(axis=(0, 2))).tolist())

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the constructor's arguments changed."""
        return type(self)(**(vars(self) | changes))


def _measured(mask: Any, weights: Any, shape: tuple[int, ...], xp: Any) -> tuple[Any, Any]:
    """The mask and the weights, made symmetric: an entry counts only if its mirror does."""
    if mask is not None:
        mask = checks.broadcast(checks.numbers(mask, "mask", bool), shape, "mask")
        mask = mask & mask.mT
    if weights is None:
        return mask, None
    weights = checks.broadcast(checks.numbers(weights, "weights"), shape, "weights")
    weights = weights if mask is None else xp.where(mask, weights, 0)
    weights = checks.positive(weights, "weights", or_zero=True)
    weights = xp.minimum(weights, weights.mT)
    return weights > 0, weights


def _check_coefficients(data: np.ndarray, mask: np.ndarray, quantizer: Any) -> None:
    """Without autocorrelations there is nothing to divide by before the correction."""
    known = mask.diagonal(axis1=1, axis2=2)
    usable = ~mask | (known[:, :, None] & known[:, None, :])
    checks.require(
        usable if quantizer.total_power else usable | (abs(data) <= 1 + 1e-5),
        "quantized data without autocorrelations must be correlation coefficients, at most 1, "
        "with total_power=False",
    )


def _linear(data: Any, instrument: Instrument, xp: Any) -> tuple[Any, Instrument]:
    """The van Vleck correction, and the instrument as it is after it."""
    quantizer: Any = instrument.quantizer
    power = data.diagonal(axis1=1, axis2=2).real
    root = xp.sqrt(xp.where(power > 0, power, 1))
    scale = root[:, :, None] * root[:, None, :]
    data = quantizer.correct(data / scale) * (scale if quantizer.total_power else 1)
    after = instrument.replace(quantizer=replace(quantizer, corrected=True))
    if quantizer.total_power or instrument.noise_power is None:
        return data, after
    # Each signal was divided by its own strength, so a noisier antenna sees a fainter sky. The
    # largest coherence stands in for the sky's share of the power.
    noise = xp.asarray(instrument.noise_power)
    gains = xp.ones(noise.shape) if instrument.gains is None else xp.asarray(instrument.gains)
    share = abs(data * ~np.eye(instrument.antennas, dtype=bool)).max(axis=(1, 2)).mean()
    flux = share / xp.maximum(1 - share, 0.01) / xp.mean(abs(gains) ** 2)
    strength = (flux * abs(gains) ** 2 + noise / noise.mean()) / (flux + 1)
    return data, after.replace(noise_power=None, gains=gains / xp.sqrt(strength))
