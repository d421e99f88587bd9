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
    share = _rounding(data, instrument) + padding(measured, instrument.snapshots)[:, None]
    if checks.is_concrete(share) and not share.any():
        return _sample_term(data, measured, 1.0, instrument)
    load = share * _powers(data, measured, instrument)
    loaded = data + measured * load[:, :, None] * np.eye(instrument.antennas)
    inner = _sample_term(loaded, measured, 1 + share * ~hermitian.diagonal(measured), instrument)
    return Loaded(checks.on_device(data), checks.on_device(measured), inner, checks.on_device(load))


def gaussian_term(observation: Observation) -> Gaussian:
    """The observation's own weights, or else the radiometer equation's, N / (S_kk S_ll)."""
    data, measured = _packed(observation)
    if observation.weights is not None:
        return Gaussian(checks.on_device(data), observation.weights)
    instrument = observation.instrument
    power = (1 + _rounding(data, instrument)) * _powers(data, measured, instrument)
    return _radiometer(data, measured, power, instrument)


def _sample_term(data: Any, measured: Any, boost: Any, instrument: Instrument) -> DataTerm:
    """`boost` multiplies the powers, for a load that `data` does not show."""
    if checks.is_concrete(measured) and whole_looks(measured).all():
        return Wishart(checks.on_device(data), checks.on_device(measured), instrument.snapshots)
    power = boost * _powers(data, measured, instrument)
    gaussian = _radiometer(data, measured, power, instrument)
    term = Completed.of(gaussian, power, instrument.snapshots, instrument.noise_power is not None)
    return gaussian if checks.is_concrete(term) and not np.asarray(term.present).any() else term


def _rounding(data: Any, instrument: Instrument) -> Any:
    if instrument.quantizer is None:
        return np.zeros(data.shape[:2])
    return rounding_noise(data, instrument.quantizer)


def _powers(data: Any, measured: Any, instrument: Instrument) -> Any:
    """The autocorrelations. For those missing, the largest correlation stands in for the sky."""
    xp: Any = np if checks.is_concrete(data, measured, instrument.noise_power) else jnp
    known, own = hermitian.diagonal(measured), hermitian.diagonal(data)
    stand_in = abs(data * ~np.eye(instrument.antennas, dtype=bool)).max()
    if instrument.noise_power is None:
        stand_in = xp.where(known.any(), own.sum() / known.sum().clip(1), stand_in)
    else:
        stand_in = stand_in + xp.asarray(instrument.noise_power)
    return xp.where(known & (own > 0), own, stand_in)


def _radiometer(data: Any, measured: Any, power: Any, instrument: Instrument) -> Gaussian:
    snapshots = checks.numbers(instrument.snapshots, "snapshots")[:, None, None]
    precision = snapshots / power[:, :, None] / power[:, None, :] * measured
    return Gaussian(checks.on_device(data), checks.on_device(precision))


def _packed(observation: Observation) -> tuple[Any, Any]:
    data = hermitian.pack(checks.numbers(observation.covariance, "covariance", complex))
    mask = np.ones(data.shape, bool) if observation.mask is None else observation.mask
    return data, checks.numbers(mask, "mask", bool)
