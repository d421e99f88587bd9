"""The one place that picks a data term for an observation."""

from typing import Any

import numpy as np

from radjax import checks, hermitian
from radjax.likelihoods.base import DataTerm
from radjax.likelihoods.gaussian import Gaussian
from radjax.likelihoods.wishart import Wishart
from radjax.model import Observation


def data_term(observation: Observation) -> DataTerm:
    """(4) for whole matrices, and the Gaussian term for visibilities with weights."""
    if observation.weights is not None or not _whole_antennas(observation.mask):
        return gaussian_term(observation)
    data, measured = _packed(observation)
    return Wishart(*map(checks.on_device, (data, measured)), observation.instrument.snapshots)


def gaussian_term(observation: Observation) -> Gaussian:
    """The observation's own weights, or else the radiometer equation's, N / (S_kk S_ll)."""
    data, measured = _packed(observation)
    if observation.weights is not None:
        return Gaussian(checks.on_device(data), observation.weights)
    instrument = observation.instrument
    known = hermitian.diagonal(measured)
    stand_in = abs(data).max()
    if instrument.noise_power is not None:
        stand_in = checks.numbers(instrument.noise_power, "noise_power")
    power = hermitian.diagonal(data) + ~known * stand_in
    snapshots = checks.numbers(instrument.snapshots, "snapshots")[:, None, None]
    precision = snapshots / power[:, :, None] / power[:, None, :] * measured
    return Gaussian(*map(checks.on_device, (data, precision)))


def _packed(observation: Observation) -> tuple[Any, Any]:
    data = hermitian.pack(checks.numbers(observation.covariance, "covariance", complex))
    mask = np.ones(data.shape, bool) if observation.mask is None else observation.mask
    return data, checks.numbers(mask, "mask", bool)


def _whole_antennas(mask: Any) -> bool:
    if mask is None or not checks.is_concrete(mask):
        return mask is None
    present = hermitian.diagonal(np.asarray(mask))
    return np.array_equal(mask, present[:, :, None] & present[:, None, :])
