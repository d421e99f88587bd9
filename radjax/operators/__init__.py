"""The linear map 𝒜 from a sky to its covariance matrices, and its adjoint."""

from radjax.operators.base import Operator
from radjax.operators.choose import make_operator

__all__ = ["Operator", "make_operator"]
