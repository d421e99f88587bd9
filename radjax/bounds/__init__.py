"""Fisher information, Cramér–Rao bounds, and what a penalty does to an estimate."""

from radjax.bounds.information import block_basis, fisher_information, fisher_product
from radjax.bounds.inversion import NoBoundError
from radjax.bounds.iterative import iterated_bound, uniform_bound
from radjax.bounds.parameters import parameter_bound, parameter_information
from radjax.bounds.penalized import PenalizedEstimator
from radjax.bounds.pixels import basis_bound, cramer_rao_bound, flux_bound
from radjax.bounds.sources import Sources, source_bound, source_covariance

__all__ = [
    "NoBoundError",
    "PenalizedEstimator",
    "Sources",
    "basis_bound",
    "block_basis",
    "cramer_rao_bound",
    "fisher_information",
    "fisher_product",
    "flux_bound",
    "iterated_bound",
    "parameter_bound",
    "parameter_information",
    "source_bound",
    "source_covariance",
    "uniform_bound",
]
