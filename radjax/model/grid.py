"""The pixels of an image, and their place on the sky."""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from radjax import checks
from radjax.errors import InputError

# A fit holds about this many float64 images at once.
_WORKING_IMAGES = 100


@dataclass(frozen=True)
class Pointing:
    """Where l = m = 0 lies, in degrees.

    `rotation` is the position angle of the +m axis, from the frame's north through east.
    """

    right_ascension: float
    declination: float
    rotation: float = 0.0
    frame: str = "icrs"

    def __post_init__(self) -> None:
        # Plain floats hash, as a grid's static field must, and can be saved as JSON.
        for name in ("right_ascension", "declination", "rotation"):
            angle = checks.numbers(getattr(self, name), name)
            checks.require(angle.size == 1, f"{name} must be one number")
            object.__setattr__(self, name, angle.item())


class Grid(eqx.Module):
    """Images are `[iy, ix]`, with l = (ix − nx // 2) · pixel_size to the east, m to the north.

    Pixels are points, as in the paper, or uniformly bright squares. Those outside `mask` or below
    the horizon hold no power, and leave both the likelihood and the penalty.
    """

    shape: tuple[int, int] = eqx.field(static=True)
    pixel_size: float = eqx.field(static=True)
    pixels: str = eqx.field(static=True)
    mask: Bool[Array, "ny nx"] | None
    pointing: Pointing | None = eqx.field(static=True)

    def __init__(
        self,
        shape: int | tuple[int, ...],
        pixel_size: float,
        pixels: str = "point",
        *,
        mask: Bool[ArrayLike, "ny nx"] | None = None,
        pointing: Pointing | None = None,
    ) -> None:
        sides: Any = (shape, shape) if np.ndim(shape) == 0 else shape
        if len(sides) != 2:
            raise InputError(f"a grid's shape is (ny, nx), not {shape}")
        ny, nx = (checks.whole_number(side, "each side of a grid") for side in sides)
        checks.require_memory(
            8 * _WORKING_IMAGES * ny * nx, f"a grid of {ny} × {nx} pixels", "use fewer pixels"
        )
        if np.ndim(pixel_size) or not checks.is_concrete(pixel_size):
            raise InputError("pixel_size must be one fixed number")
        checks.one_of(pixels, ("point", "square"), "pixels")
        if pointing is not None:
            checks.instance(pointing, Pointing)
        self.shape = (ny, nx)
        self.pixel_size = float(checks.positive(pixel_size, "pixel_size"))
        self.pixels = pixels
        self.pointing = pointing
        if mask is not None:
            mask = self.region(mask, "mask")
            checks.require(mask.any(), "the grid's mask leaves no pixel")
        self.mask = checks.on_device(mask)

    @property
    def directions(self) -> Float[np.ndarray, "2 ny nx"]:
        """The direction cosines l and m of every pixel."""
        m, l = ((np.arange(n) - n // 2) * self.pixel_size for n in self.shape)
        return np.stack(np.meshgrid(l, m))

    @property
    def width(self) -> float:
        """Of the longer side, in direction cosines."""
        return max(self.shape) * self.pixel_size

    @property
    def support(self) -> Bool[np.ndarray, "ny nx"] | None:
        """The pixels in the mask and above the horizon, or None if that is all of them."""
        if np.hypot(self.shape[0] // 2, self.shape[1] // 2) * self.pixel_size < 1:
            return None if self.mask is None else checks.numbers(self.mask, "mask", bool)
        above = np.sum(self.directions**2, axis=0) < 1
        return above if self.mask is None else checks.numbers(self.mask, "mask", bool) & above

    def image(self, values: Any, name: str = "sky") -> Float[Array, "ny nx"]:
        """`values`, checked to be finite, not negative and of this grid's shape."""
        return self._fitting(checks.positive(values, name, or_zero=True), name)

    def region(self, values: Any, name: str = "region") -> Bool[Array, "ny nx"]:
        """`values`, checked to be a boolean image of this grid's shape."""
        array = self._fitting(checks.finite(values, name), name)
        checks.require((array == 0) | (array == 1), f"{name} must be a boolean image")
        return array > 0

    def _fitting(self, array: Any, name: str) -> Any:
        if array.shape != self.shape:
            raise InputError(f"{name} has shape {array.shape} but the grid has shape {self.shape}")
        return array
