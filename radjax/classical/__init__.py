"""The methods that came before: maximum entropy, CLEAN and ART."""

from radjax.classical.algebraic import art
from radjax.classical.amplitudes import Amplitudes
from radjax.classical.gull_daniell import EntropyMap, maximum_entropy
from radjax.classical.hogbom import Cleaned, clean
from radjax.classical.measurements import BlurredImage, ForwardModel
from radjax.classical.result import Estimate

__all__ = [
    "Amplitudes",
    "BlurredImage",
    "Cleaned",
    "EntropyMap",
    "Estimate",
    "ForwardModel",
    "art",
    "clean",
    "maximum_entropy",
]
