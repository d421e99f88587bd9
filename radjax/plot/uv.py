"""A panel of the uv plane."""

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes

from radjax.model import Instrument

_MOST_POINTS = 100_000
_PREFIXES = ("", "k", "M", "G")


def baselines(instrument: Instrument) -> Float[np.ndarray, "baselines 2"]:
    positions = np.asarray(instrument.positions)[..., :2]
    first, second = np.triu_indices(instrument.antennas, 1)
    return (positions[:, first] - positions[:, second]).reshape(-1, 2)


def uv_panel(axes: Axes, uv: Float[np.ndarray, "baselines 2"], reach: float | None = None) -> None:
    """Baselines in wavelengths and their mirrors, out to `reach`, with east to the left."""
    reach = 1.05 * (reach or abs(uv).max(initial=0) or 1)
    power = int(np.clip(np.log10(reach) // 3, 0, 3))
    shown = uv[np.random.default_rng(0).permutation(len(uv))[:_MOST_POINTS]] / 1000**power
    size = float(np.clip(150 / np.sqrt(len(shown) + 1), 1.2, 6))
    axes.plot(*np.concatenate([shown, -shown]).T, ".", ms=size, mew=0, color="#1f4e8c")
    edge, unit = reach / 1000**power, f"{_PREFIXES[power]}λ"
    axes.set(title="uv coverage", xlabel=f"u ({unit})", ylabel=f"v ({unit})")
    axes.set(xlim=(edge, -edge), ylim=(-edge, edge), aspect="equal")
