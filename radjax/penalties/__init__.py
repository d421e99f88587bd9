"""The penalties Φ of (14), as differentiable functions of an image. Combine them with + and *."""

from radjax.penalties.base import Custom, Penalty, Sum
from radjax.penalties.pixelwise import L1, Entropy
from radjax.penalties.roughness import GeneralizedGaussian, Good, Silverman

__all__ = ["L1", "Custom", "Entropy", "GeneralizedGaussian", "Good", "Penalty", "Silverman", "Sum"]
