"""The data: a sample covariance matrix for each look."""

from dataclasses import dataclass
from typing import Any, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Complex, Float

from radjax import checks
from radjax.errors import InputError
from radjax.model.grid import Pointing
from radjax.model.instrument import Instrument

# Single-precision files are Hermitian and semidefinite only to about this, relative to the diagonal.
_ROUNDING = 1e-5
# An antenna is dead below this fraction of the power of the upper quartile of antennas.
_DEAD = 1e-8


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


class Observation(eqx.Module):
    """The matrices S of (12), (M, K, K), and the instrument that measured them.

    mask: true where an entry was measured; broadcasts to (M, K, K). The others are never read.
        Dead antennas are added to it, and listed by `dead_antennas`.
    weights: for visibilities with errors, 1 / E|error|² of each entry, up to a common factor.
        A zero weight masks its entry.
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
        keep, precision = _measured(mask, weights, shape, xp)
        if keep is not None:
            data = xp.where(keep, data, 0)
        if concrete:
            checks.finite(data, "covariance", complex)
            keep = _without_dead(data, keep)
            data = data if keep is None else np.where(keep, data, 0)
            _check_hermitian(data)
            if precision is None:
                _check_semidefinite(data, keep)
        self.instrument = instrument
        self.covariance = checks.on_device((data + data.conj().mT) / 2)
        self.mask = checks.on_device(keep)
        self.weights = None if precision is None else checks.on_device(precision * keep)
        self.provenance = provenance or Provenance()

    @classmethod
    def from_snapshots(
        cls, instrument: Instrument, samples: Complex[ArrayLike, "looks snapshots antennas"]
    ) -> Self:
        """Equation (12). N is taken from `samples`."""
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


def _without_dead(data: np.ndarray, mask: np.ndarray | None) -> np.ndarray | None:
    keep = np.ones(data.shape, bool) if mask is None else mask
    checks.require(keep.any(), "every entry of the covariance is flagged: there are no data")
    power = abs(data).max(axis=2)
    alive = power > _DEAD * np.quantile(power, 0.75, axis=1, keepdims=True)
    checks.require(alive.any(), "the covariance is zero everywhere: every antenna is dead")
    keep = keep & alive[:, :, None] & alive[:, None, :]
    return None if mask is None and keep.all() else keep


def _check_hermitian(data: np.ndarray) -> None:
    size = abs(data).max(axis=2)
    slack = _ROUNDING * np.sqrt(size[:, :, None]) * np.sqrt(size[:, None, :])
    checks.require(abs(data - data.conj().mT) <= slack, "covariance is not Hermitian")


def _check_semidefinite(data: np.ndarray, mask: np.ndarray | None) -> None:
    """Whole matrices where they were measured whole, and pairs of antennas elsewhere."""
    power = data.diagonal(axis1=1, axis2=2).real
    checks.require(power >= 0, "covariance is not positive semidefinite: a power is negative")
    known = np.ones(power.shape, bool) if mask is None else mask.diagonal(axis1=1, axis2=2)
    pairs = known[:, :, None] & known[:, None, :]
    root = np.sqrt(np.where(power > 0, power, np.finfo(float).tiny))
    coherence = np.where(pairs, data, 0) / root[:, :, None] / root[:, None, :]
    whole = np.ones(len(data), bool) if mask is None else np.all(mask | ~pairs, axis=(1, 2))
    lowest = 1 - abs(coherence).max(axis=(1, 2))
    try:  # Several times quicker than the eigenvalues, which only the message needs.
        np.linalg.cholesky(coherence[whole] + _ROUNDING * np.eye(data.shape[1]))
    except np.linalg.LinAlgError:
        lowest[whole] = np.linalg.eigvalsh(coherence[whole])[:, 0]
    if lowest.min() < -_ROUNDING:
        raise InputError(
            f"covariance is not positive semidefinite: look {lowest.argmin()} has an eigenvalue of "
            f"{lowest.min():.3g} times its autocorrelations, so it is not a sample covariance"
        )
