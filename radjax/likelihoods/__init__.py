"""How probable the data are under a model covariance, and how to draw such data."""

from radjax.likelihoods.gains import UnknownGains
from radjax.likelihoods.likelihood import Likelihood, log_likelihood, model_covariance
from radjax.likelihoods.quantized import absolute_power
from radjax.likelihoods.simulation import simulate

__all__ = [
    "Likelihood",
    "UnknownGains",
    "absolute_power",
    "log_likelihood",
    "model_covariance",
    "simulate",
]
