"""Built-in layouts: (east, north) of each antenna, within `radius` of the origin."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Array, Complex, Float

from radjax import checks
from radjax.errors import InputError
from radjax.model.tracks import rotated

Places = Float[np.ndarray, "antennas 2"]
_THIRDS = np.exp(1j * np.deg2rad([90, 210, 330]))


def y_layout(radius: float, antennas: int = 27) -> Places:
    """The paper's Y: three equal arms, one to the north, with the nth antenna at n^1.716."""
    if checks.whole_number(antennas, "antennas", 3) % 3:
        raise InputError(f"a Y has three equal arms, so it cannot have {antennas} antennas")
    steps = np.arange(1, antennas // 3 + 1)
    return _scaled(np.outer(_THIRDS, (steps / steps[-1]) ** 1.716).ravel(), radius)


def ring_layout(radius: float, antennas: int = 27) -> Places:
    """Evenly spaced on a circle."""
    return _scaled(1j * np.exp(2j * np.pi * _fractions(antennas)), radius)


def reuleaux_layout(radius: float, antennas: int = 27) -> Places:
    """Evenly spaced on a Reuleaux triangle, whose corners are at `radius`."""
    side, along = np.divmod(3 * _fractions(antennas), 1)
    corner = _THIRDS[side.astype(int)]
    pivot = corner * np.exp(-2j * np.pi / 3)
    return _scaled(pivot + (corner - pivot) * np.exp(1j * np.pi / 3 * along), radius)


def spiral_layout(radius: float, antennas: int = 27) -> Places:
    """Three logarithmic arms, each of three quarters of a turn from a tenth of the radius."""
    arm, rank = np.arange(len(_fractions(antennas))) % 3, np.arange(antennas) // 3
    inward = rank / max(rank[-1], 1)
    return _scaled(_THIRDS[arm] * np.exp(-(np.log(10) + 1.5j * np.pi) * inward), radius)


def random_layout(radius: float, antennas: int = 27, seed: int = 0) -> Places:
    """Uniformly random over the disc."""
    generator = np.random.default_rng(checks.whole_number(seed, "seed", 0))
    area, turn = generator.random((2, len(_fractions(antennas))))
    return _scaled(np.sqrt(area) * np.exp(2j * np.pi * turn), radius)


LAYOUTS: dict[str, Callable[[float, int], Places]] = {
    "y": y_layout,
    "ring": ring_layout,
    "reuleaux": reuleaux_layout,
    "spiral": spiral_layout,
    "random": random_layout,
}


def y_array(
    looks: int = 5, degrees_per_look: float = 10.0, cycles: float = 24, field: float = 1e-3
) -> Float[Array, "looks 27 2"]:
    """The paper's array in wavelengths; its longest baseline has `cycles` fringes over `field`."""
    return rotated(y_layout(cycles / np.sqrt(3) / field), looks, degrees_per_look)


def _fractions(antennas: int) -> Float[np.ndarray, " antennas"]:
    count = checks.whole_number(antennas, "antennas", 2)
    checks.require_memory(16 * count**2, f"an array of {count} antennas", "use fewer")
    return np.arange(count) / count


def _scaled(places: Complex[np.ndarray, " antennas"], radius: float) -> Places:
    return checks.positive(radius, "radius") * np.stack([places.real, places.imag], axis=-1)
