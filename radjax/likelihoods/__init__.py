"""How probable the data are under a model covariance, and how to draw such data."""

from radjax.likelihoods.likelihood import Likelihood, log_likelihood, model_covariance
from radjax.likelihoods.simulation import simulate

__all__ = ["Likelihood", "log_likelihood", "model_covariance", "simulate"]
