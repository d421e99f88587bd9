"""The one place that picks a data term for an observation."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from radjax import checks, hermitian
from radjax.likelihoods.base import DataTerm
from radjax.likelihoods.completed import Completed, padding, whole_looks
from radjax.likelihoods.gaussian import Gaussian
from radjax.likelihoods.loaded import Loaded
from radjax.likelihoods.quantized import rounding_noise
from radjax.likelihoods.wishart import Wishart
from radjax.model import Instrument, Observation


def data_term(observation: Observation) -> DataTerm:
    """(4) for whole matrices, its completed form for masked ones, and the Gaussian term for
    visibilities with weights or where nothing tells the antennas' powers."""
    instrument = observation.instrument
    data, measured = _packed(observation)
    powerless = checks.is_concrete(measured) and not hermitian.diagonal(measured).any()
    if observation.weights is not None or (powerless and instrument.noise_power is None):
        return gaussian_term(observation)
    extra = _rounding(data, instrument) + padding(measured, instrument.snapshots)[:, None]
    if checks.is_concrete(extra) and not extra.any():
        return _sample_term(data, measured, instrument)
    factor = _loading(extra)
    inner = _sample_term(factor * data, measured, instrument)
    return Loaded(
        checks.on_device(data), checks.on_device(measured), inner, checks.on_device(factor)
    )


def gaussian_term(observation: Observation) -> Gaussian:
    """The observation's own weights, or else the radiometer equation's, N / (S_kk S_ll)."""
    data, measured = _packed(observation)
    if observation.weights is not None:
        return Gaussian(checks.on_device(data), observation.weights)
    instrument = observation.instrument
    if instrument.quantizer is None:
        return _radiometer(data, measured, instrument)[0]
    factor = _loading(_rounding(data, instrument))
    precision = _radiometer(factor * data, measured, instrument)[0].precision
    precision = factor**2 * checks.numbers(precision, "weights")
    return Gaussian(*map(checks.on_device, (data, precision)))


def _rounding(data: Any, instrument: Instrument) -> Any:
    if instrument.quantizer is None:
        return np.zeros(data.shape[:2])
    return rounding_noise(data, instrument.quantizer)


def _loading(extra: Any) -> Any:
    return 1 + extra[:, :, None] * np.eye(extra.shape[1])


def _sample_term(data: Any, measured: Any, instrument: Instrument) -> DataTerm:
    if checks.is_concrete(measured) and whole_looks(measured).all():
        return Wishart(checks.on_device(data), checks.on_device(measured), instrument.snapshots)
    gaussian, power = _radiometer(data, measured, instrument)
    term = Completed.of(gaussian, power, instrument.snapshots, instrument.noise_power is not None)
    return gaussian if checks.is_concrete(term) and not np.asarray(term.present).any() else term


def _radiometer(data: Any, measured: Any, instrument: Instrument) -> tuple[Gaussian, Any]:
    """The Gaussian term and the powers in its weights. `data` has any rounding noise added."""
    xp: Any = np if checks.is_concrete(data, measured, instrument) else jnp
    known, own = hermitian.diagonal(measured), hermitian.diagonal(data)
    # The largest correlation stands in for the sky's part of a power that was not measured.
    stand_in = abs(data * ~np.eye(data.shape[-1], dtype=bool)).max()
    if instrument.noise_power is None:
        stand_in = xp.where(known.any(), own.sum() / known.sum().clip(1), stand_in)
    else:
        efficiency = 1 if instrument.quantizer is None else instrument.quantizer.efficiency
        stand_in = (stand_in + xp.asarray(instrument.noise_power)) / efficiency
    power = xp.where(known & (own > 0), own, stand_in)
    snapshots = xp.asarray(instrument.snapshots)[:, None, None]
    precision = snapshots / power[:, :, None] / power[:, None, :] * measured
    return Gaussian(*map(checks.on_device, (data, precision))), power


def _packed(observation: Observation) -> tuple[Any, Any]:
    data = hermitian.pack(checks.numbers(observation.covariance, "covariance", complex))
    mask = np.ones(data.shape, bool) if observation.mask is None else observation.mask
    return data, checks.numbers(mask, "mask", bool)
