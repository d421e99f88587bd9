"""The linear map 𝒜 from a sky to its covariance matrices, and its adjoint."""

from radjax.operators.base import Operator
from radjax.operators.choose import make_operator
from radjax.operators.sharded import shard
from radjax.operators.sieve import BeamSieve, GaussianSieve, SplineSieve

__all__ = ["BeamSieve", "GaussianSieve", "Operator", "SplineSieve", "make_operator", "shard"]
