"""Test skies. The paper does not give its own."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float

from radjax import checks

_Plane = Float[np.ndarray, "ny nx"]


def _blob(x: _Plane, y: _Plane, at: complex, width: float) -> _Plane:
    return np.exp(-0.5 * abs(x + 1j * y - at) ** 2 / width**2)


def _spiral(x: _Plane, y: _Plane) -> _Plane:
    tilted = (x + 1j * y) * np.exp(0.9j)
    disc = tilted.real + 1j * tilted.imag / 0.75
    radius = abs(disc)
    arms = np.cos(np.angle(disc) + 2.2 * np.log(radius + 0.05)) ** 4
    fade = np.exp(-radius / 0.3 - (radius / 0.68) ** 8)
    return (0.2 + 1.6 * arms * np.tanh(8 * radius)) * fade + 1.4 * _blob(x, y, 0, 0.05)


def _shapes(x: _Plane, y: _Plane) -> _Plane:
    z = x + 1j * y
    crescent = (abs(z - (0.15 + 0.15j)) < 0.45) & (abs(z - (0.27 + 0.22j)) > 0.33)
    square = np.maximum(abs(x + 0.5), abs(y + 0.45)) < 0.14
    return crescent + 1.8 * square + 0.6 * (abs(z - (0.4 - 0.55j)) < 0.16)


def _lobes(x: _Plane, y: _Plane) -> _Plane:
    east, west = 0.48 + 0.22j, -0.42 - 0.26j
    lobes = sum(_blob(x, y, share * end, 0.1) for end in (east, west) for share in (0.65, 0.95))
    spots = 5 * _blob(x, y, 1.15 * east, 0.025) + 3 * _blob(x, y, 1.2 * west, 0.03)
    return lobes + spots + 4 * _blob(x, y, 0, 0.02)


def _stars(x: _Plane, y: _Plane) -> _Plane:
    sky = _blob(x, y, -0.1 + 0.1j, 0.22) + 0.7 * _blob(x, y, 0.25 - 0.15j, 0.12)
    total = sky.sum()
    for at, share in ((0.5 + 0.45j, 0.3), (-0.55 - 0.35j, 0.15), (-0.05 + 0.2j, 0.1)):
        sky.flat[abs(x + 1j * y - at).argmin()] += share * total
    return sky


PHANTOMS: dict[str, Callable[[_Plane, _Plane], _Plane]] = {
    "spiral": _spiral,
    "shapes": _shapes,
    "lobes": _lobes,
    "stars": _stars,
}


def phantom(name: str = "spiral", shape: int | tuple[int, int] = 128) -> _Plane:
    """A sky of mean 1: "spiral" (smooth), "shapes" (sharp edges), "lobes" (a radio galaxy with
    hot spots) or "stars" (three points and a nebula)."""
    checks.one_of(name, PHANTOMS, "the phantom")
    sides = [checks.whole_number(n, "a phantom's side", 4) for n in np.broadcast_to(shape, 2)]
    checks.require_memory(100 * sides[0] * sides[1], "the phantom", "use fewer pixels")
    y, x = np.meshgrid(*[(np.arange(n) - n // 2) * 2 / n for n in sides], indexing="ij")
    sky = PHANTOMS[name](x, y)
    return sky / sky.mean()
