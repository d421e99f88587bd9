"""Checks of concrete data: dead antennas, and whether the rest can be sample covariances."""

import numpy as np
from jaxtyping import Bool, Complex, Float

from radjax import checks
from radjax.errors import InputError
from radjax.model.instrument import Instrument

Matrices = Complex[np.ndarray, "looks antennas antennas"]
Mask = Bool[np.ndarray, "looks antennas antennas"]

# Single-precision files are Hermitian and semidefinite only to about this share of the diagonal.
_ROUNDING = 1e-5
# An antenna is dead below this fraction of the power that is expected of it.
_SILENT = 1e-8
# Below this fraction of the others' power it is dead if it also fails to correlate with them.
_FAINT = 0.1
_CHUNK_ENTRIES = 2**16


def without_dead(data: Matrices, mask: Mask | None, instrument: Instrument) -> Mask | None:
    """The mask less the antennas that are dead at each look. Masked `data` must be zero."""
    if mask is not None:
        checks.require(mask.any(), "every entry of the covariance is flagged: there are no data")
    power = abs(data.diagonal(axis1=1, axis2=2))
    known = np.ones(power.shape, bool) if mask is None else mask.diagonal(axis1=1, axis2=2)
    heard = data.any(axis=2)
    checks.require(heard.any(), "the covariance is zero everywhere: every antenna is dead")
    dead = ~heard | (known & (power == 0))
    if dead.all():
        raise InputError(
            "covariance is not positive semidefinite: its autocorrelations are all zero. If they "
            "were not measured, say so with mask=~numpy.eye(antennas, dtype=bool)"
        )
    noise = instrument.noise_power
    if noise is not None and checks.is_concrete(noise) and instrument.quantizer is None:
        dead |= known & (power < _SILENT * np.asarray(noise))
    elif instrument.steering is None and checks.is_concrete(instrument.gains):
        gains = np.ones(power.shape) if instrument.gains is None else np.asarray(instrument.gains)
        dead |= _disconnected(data, mask, known & ~dead & (gains != 0), abs(gains))
    checks.require(not dead.all(), "every antenna has far less power than its noise_power")
    if not dead.any():
        return mask
    pairs = ~dead[:, :, None] & ~dead[:, None, :]
    return pairs if mask is None else mask & pairs


def _disconnected(
    data: Matrices,
    mask: Mask | None,
    working: Bool[np.ndarray, "looks antennas"],
    gains: Float[np.ndarray, "looks antennas"],
) -> Bool[np.ndarray, "looks antennas"]:
    """Inputs with next to no power, or with less than the sky alone gives and no signal in it.

    Neither a low gain, a quiet receiver nor a remote site meets the second rule by itself.
    """
    gains = np.where(working, gains, 1)
    power = abs(data.diagonal(axis1=1, axis2=2)) / gains**2 * working
    rank = -1 - working.sum(axis=1, keepdims=True) // 4
    usual = np.take_along_axis(np.sort(power), rank, axis=1)  # the upper quartile
    dead = working & (power < _SILENT * usual)
    faint = working & (power < _FAINT * usual)
    for look in np.flatnonzero(faint.any(axis=1)):
        others = working[look] & ~faint[look]
        pairs = working[look, :, None] & others & ~np.eye(len(others), dtype=bool)
        pairs &= True if mask is None else mask[look]
        flux = pairs * abs(data[look]) / np.outer(gains[look], gains[look])
        root = np.sqrt(np.where(working[look], power[look], 1))
        partners = pairs.sum(axis=1)
        coherence = np.sum((flux / root / root[:, None]) ** 2, axis=1) / partners.clip(1)
        dead[look] |= (
            faint[look]
            & (partners >= 6)
            & (power[look] < np.median(flux.max(axis=1)[others]))
            & (coherence < 0.05 * np.median(coherence[others]))
        )
    return dead


def check_matrices(data: Matrices, mask: Mask | None, semidefinite: bool) -> None:
    """A few looks at a time, which stay in the processor's cache."""
    size = max(1, _CHUNK_ENTRIES // data[0].size)
    for first in range(0, len(data), size):
        looks = slice(first, first + size)
        _check_hermitian(data[looks], first)
        if semidefinite:
            _check_semidefinite(data[looks], None if mask is None else mask[looks], first)


def _check_hermitian(data: Matrices, first: int) -> None:
    root = np.sqrt(_ROUNDING * abs(data).max(axis=2))
    wrong = abs(data - data.conj().mT) > root[:, :, None] * root[:, None, :]
    if wrong.any():
        look, row, column = np.argwhere(wrong)[0].tolist()
        raise InputError(
            f"covariance is not Hermitian (first at index {[first + look, row, column]})"
        )


def _check_semidefinite(data: Matrices, mask: Mask | None, first: int) -> None:
    """Whole matrices where they were measured whole, and pairs of antennas elsewhere."""
    power = data.diagonal(axis1=1, axis2=2).real
    if power.min() < 0:
        look, antenna = np.argwhere(power < 0)[0]
        raise InputError(
            f"covariance is not positive semidefinite: antenna {antenna} has a negative power in "
            f"look {first + look}"
        )
    known = power > 0
    scale = known / np.sqrt(np.where(known, power, 1))
    coherence = data * scale[:, :, None] * scale[:, None, :]
    whole = np.ones(len(data), bool)
    if mask is not None:
        whole = np.all(mask | ~known[:, :, None] | ~known[:, None, :], axis=(1, 2))
    lowest = np.zeros(len(data))
    lowest[~whole] = 1 - abs(coherence[~whole]).max(axis=(1, 2), initial=0)
    try:  # Several times quicker than the eigenvalues, which only the message needs.
        np.linalg.cholesky(coherence[whole] + _ROUNDING * np.eye(data.shape[1]))
    except np.linalg.LinAlgError:
        lowest[whole] = np.linalg.eigvalsh(coherence[whole])[:, 0]
    if lowest.min() < -_ROUNDING:
        look = lowest.argmin()
        absent = 0 if mask is None else np.sum(~mask[look].any(axis=1))
        rest = f", even without its {absent} dead or flagged antennas" if absent else ""
        raise InputError(
            f"covariance is not positive semidefinite: look {first + look} has an eigenvalue of "
            f"{lowest.min():.3g} times its autocorrelations{rest}, so it is not a sample covariance"
        )
