"""The methods that came before: maximum entropy, CLEAN and ART."""

from radjax.classical.hogbom import Cleaned, clean
from radjax.classical.result import Estimate

__all__ = ["Cleaned", "Estimate", "clean"]
