"""The antennas: where they are at each look, how long they integrate, and how noisy they are."""

from collections.abc import Callable
from typing import Any, Self

import equinox as eqx
import jax
from jaxtyping import Array, ArrayLike, Complex, Float

from radjax import checks
from radjax.errors import InputError
from radjax.model.quantizer import Quantizer

SPEED_OF_LIGHT = 299_792_458.0


class Instrument(eqx.Module):
    """K antennas at M looks, with steering vectors a_k = exp(+2πj (x_k l + y_k m + z_k n)).

    positions: (M, K, 2) or (M, K, 3), east, north and up, in wavelengths; (K, 2 or 3) is one look.
    snapshots: the paper's N; broadcasts to (M,).
    noise_power: the paper's N0; broadcasts to (M, K). None has it estimated from the data.
    phase_tracked: the phase has z (n − 1) in place of z n.
    gains: known complex gains on the sky's signal; broadcast to (M, K).
    beam: the primary beam, a function from (l, m) to the gain in power.
    quantizer: how the correlator rounds its inputs, if it does.
    steering: (M, K, pixels), in place of positions; see `from_steering`.
    """

    positions: Float[Array, "looks antennas axes"] | None
    snapshots: Float[Array, " looks"]
    noise_power: Float[Array, "looks antennas"] | None
    gains: Complex[Array, "looks antennas"] | None
    steering: Complex[Array, "looks antennas pixels"] | None
    phase_tracked: bool = eqx.field(static=True)
    beam: Callable[[Any, Any], Any] | None
    quantizer: Quantizer | None = eqx.field(static=True)

    def __init__(
        self,
        positions: ArrayLike | None,
        snapshots: ArrayLike,
        noise_power: ArrayLike | None = None,
        *,
        phase_tracked: bool = False,
        gains: ArrayLike | None = None,
        beam: Callable[[Any, Any], Any] | None = None,
        quantizer: Quantizer | None = None,
        steering: ArrayLike | None = None,
    ) -> None:
        if not isinstance(quantizer, Quantizer | None):
            raise InputError(f"quantizer must be an object such as Quantizer(2), not {quantizer!r}")
        if beam is not None and (isinstance(beam, type) or not callable(beam)):
            raise InputError("beam must be a function of (l, m), such as GaussianBeam(width)")
        if (positions is None) == (steering is None):
            raise InputError("an instrument needs either positions or steering matrices")
        if steering is None:
            geometry = _by_look(checks.finite(positions, "positions"), "positions", "2 or 3")
            if geometry.shape[2] not in (2, 3):
                raise InputError(
                    f"positions must have shape (looks, antennas, 2 or 3), not {geometry.shape}"
                )
        else:
            geometry = _by_look(checks.finite(steering, "steering", complex), "steering", "pixels")
        shape = geometry.shape[:2]

        def spread(array: Any, name: str, shape: tuple[int, ...] = shape) -> Any:
            return checks.on_device(checks.broadcast(array, shape, name))

        self.positions = None if positions is None else checks.on_device(geometry)
        self.steering = None if steering is None else checks.on_device(geometry)
        self.snapshots = spread(checks.positive(snapshots, "snapshots"), "snapshots", shape[:1])
        self.noise_power = (
            None
            if noise_power is None
            else spread(checks.positive(noise_power, "noise_power"), "noise_power")
        )
        self.gains = (
            None if gains is None else spread(checks.finite(gains, "gains", complex), "gains")
        )
        self.phase_tracked = bool(phase_tracked)
        # A plain function is wrapped, so that an instrument can be an argument under jit.
        plain = beam is not None and jax.tree_util.all_leaves([beam])
        self.beam = jax.tree_util.Partial(beam) if plain else beam
        self.quantizer = quantizer

    @classmethod
    def from_metres(
        cls, positions: ArrayLike, frequency: ArrayLike, *args: Any, **options: Any
    ) -> Self:
        """From positions in metres and a frequency in hertz, or one frequency for each look."""
        metres = _by_look(checks.finite(positions, "positions"), "positions", "2 or 3")
        hertz = checks.positive(frequency, "frequency").reshape(-1, 1, 1)
        if 1 not in (len(metres), len(hertz)) and len(metres) != len(hertz):
            raise InputError(f"there are {len(hertz)} frequencies for {len(metres)} looks")
        return cls(metres * hertz / SPEED_OF_LIGHT, *args, **options)

    @classmethod
    def from_steering(
        cls, steering: ArrayLike, snapshots: ArrayLike, noise_power: ArrayLike | None = None
    ) -> Self:
        """Any linear model: the paper's Γᴴ, (M, K, pixels), with pixels in `sky.ravel()` order."""
        return cls(None, snapshots, noise_power, steering=steering)

    @property
    def looks(self) -> int:
        return self._geometry.shape[-3]

    @property
    def antennas(self) -> int:
        return self._geometry.shape[-2]

    @property
    def _geometry(self) -> Any:
        return self.steering if self.positions is None else self.positions

    def known_noise(self, purpose: str) -> Float[Array, "looks antennas"]:
        if self.noise_power is None:
            raise InputError(f"{purpose} needs the instrument's noise_power, which is None")
        return self.noise_power

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the constructor's arguments changed."""
        return type(self)(**(vars(self) | changes))


def _by_look(array: Any, name: str, last: str) -> Any:
    if array.ndim not in (2, 3) or array.size == 0:
        raise InputError(f"{name} must have shape (looks, antennas, {last}), not {array.shape}")
    return array if array.ndim == 3 else array[None]
