"""Correlators that round their inputs to a few bits, and the van Vleck correction."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from radjax import checks
from radjax.errors import InputError

_MOST_BITS = 6
_ANGLES = np.linspace(0, np.pi / 2, 2049)


@dataclass(frozen=True)
class Quantizer:
    """The real and imaginary parts of each signal, rounded to 2^bits evenly spaced levels.

    The spacing follows each input's strength, at the value that loses least.

    corrected: the data have had the van Vleck correction. An Observation applies it otherwise.
    total_power: the diagonal of S holds powers measured before the quantizer; by default, with
        more than one bit. Without them, the image is in units of the system power.
    """

    bits: int = 1
    corrected: bool = False
    total_power: bool | None = None

    def __post_init__(self) -> None:
        if checks.whole_number(self.bits, "bits") > _MOST_BITS:
            raise InputError(
                f"bits must be at most {_MOST_BITS}, not {self.bits}: more lose under 0.1% of the "
                "signal-to-noise ratio, so leave the quantizer out"
            )
        measured = self.bits > 1 if self.total_power is None else self.total_power
        for name, value in (("corrected", self.corrected), ("total_power", measured)):
            checks.one_of(value, (True, False), name)
            object.__setattr__(self, name, bool(value))
        object.__setattr__(self, "bits", int(self.bits))

    @property
    def efficiency(self) -> float:
        """The share of a weak source's signal-to-noise ratio that is kept: 2/π for one bit."""
        return _efficiency(self.bits, _best_step(self.bits))

    def round(self, signals: Array) -> Array:
        """Complex signals of unit power, rounded, and scaled to unit power again."""
        step, top = _best_step(self.bits), 2 ** (self.bits - 1) - 0.5
        real, imaginary = (
            jnp.clip(jnp.floor(part * math.sqrt(2) / step) + 0.5, -top, top)
            for part in (signals.real, signals.imag)
        )
        return (real + 1j * imaginary) / math.sqrt(2 * _power(self.bits, step))

    def distort(self, coherence: Complex[Array, "..."]) -> Complex[Array, "..."]:
        """The correlation coefficient after rounding: (2/π) arcsin of each part, for one bit."""
        xp: Any = np if checks.is_concrete(coherence) else jnp

        def curve(part: Any) -> Any:
            angle = xp.arcsin(xp.minimum(abs(part), 1))
            return xp.sign(part) * xp.interp(angle, _ANGLES, _response(self.bits))

        return curve(coherence.real) + 1j * curve(coherence.imag)

    def correct(self, coherence: Complex[Array, "..."]) -> Complex[Array, "..."]:
        """The van Vleck correction: the inverse of `distort`."""
        xp: Any = np if checks.is_concrete(coherence) else jnp

        def curve(part: Any) -> Any:
            return xp.sign(part) * xp.sin(xp.interp(abs(part), _response(self.bits), _ANGLES))

        return curve(coherence.real) + 1j * curve(coherence.imag)


def _thresholds(bits: int, step: float) -> Float[np.ndarray, " thresholds"]:
    return step * (np.arange(1, 2**bits) - 2 ** (bits - 1))


def _power(bits: int, step: float) -> float:
    """E q² for a standard normal input and levels ±1/2, ±3/2, …"""
    tails = (n * math.erfc(n * step / math.sqrt(2)) for n in range(1, 2 ** (bits - 1)))
    return 0.25 + 2 * sum(tails)


def _efficiency(bits: int, step: float) -> float:
    slope = np.exp(-0.5 * _thresholds(bits, step) ** 2).sum() / math.sqrt(2 * math.pi)
    return float(slope**2 / _power(bits, step))


@lru_cache
def _best_step(bits: int) -> float:
    """In standard deviations of the input."""
    return max(np.arange(0.05, 1.2, 0.002).tolist(), key=lambda step: _efficiency(bits, step))


@lru_cache
def _response(bits: int) -> Float[np.ndarray, " angles"]:
    """The output's correlation where the input's is sin(_ANGLES), by Price's theorem."""
    edges = _thresholds(bits, _best_step(bits))
    middles = (_ANGLES[1:] + _ANGLES[:-1])[:, None] / 2
    sin, spread = np.sin(middles), 2 * np.cos(middles) ** 2
    slope: Any = sum(
        np.exp(-(edge**2 - 2 * sin * edge * edges + edges**2) / spread).sum(axis=1)
        for edge in edges
    )
    return np.append(0, np.cumsum(slope)) / slope.sum()
