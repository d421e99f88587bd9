"""What the results of the classical methods share."""

from dataclasses import dataclass
from typing import Any

from radjax import checks
from radjax.errors import InputError
from radjax.imaging.maps import Maps, Plane, restore
from radjax.model import Grid, Observation


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """`image` is in power per pixel. `data_count` counts real numbers: two for each baseline.

    `settings` suit a file's header, and `notes` are sentences that the user should read.
    """

    image: Plane
    chi_squared: float
    data_count: int
    converged: bool
    steps: int
    settings: dict[str, str | float]
    notes: tuple[str, ...]
    observation: Observation | None
    grid: Grid

    def maps(self) -> Maps:
        if self.observation is None:
            raise InputError("dirty and restored maps need an observation with its phases")
        return restore(self.image, self.observation, self.grid)


def one_number(value: Any, name: str, most: float = float("inf")) -> float:
    number = checks.positive(value, name)
    checks.require(number.ndim == 0, f"{name} must be one number")
    checks.require(number <= most, f"{name} must be at most {most:g}, not {value}")
    return float(number)
