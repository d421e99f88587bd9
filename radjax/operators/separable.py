"""A Fourier sum as real matrix products: its phase splits by axis, and by even and odd part."""

from functools import lru_cache
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from radjax import checks
from radjax.operators.base import CHUNK_VALUES, Image, map_chunks, sum_chunks

# Sines and cosines are stored up to this many values; beyond, each chunk makes its own.
_STORED_VALUES = 2**24


class Axis(NamedTuple):
    """The cosine and the sine of every pixel's phase, as combinations of those at a few nodes."""

    nodes: Float[Array, "2 nodes"]  # in pixels from the centre
    combine: Float[Array, "2 nodes pixels"]


@lru_cache(maxsize=32)
def plan_axis(pixels: int, bandwidth: float, accuracy: float) -> Axis:
    """Nodes for frequencies up to `bandwidth`, in cycles per pixel.

    The field is band-limited, so about as many nodes as fringes suffice, whatever the pixel count.
    """
    offsets = np.arange(pixels) - pixels // 2
    half = np.arange(pixels // 2 + 1.0)
    nodes, combine = np.stack([half, half]), np.stack([np.eye(len(half))] * 2)
    if node_count(pixels, bandwidth, accuracy) < len(half):
        count = node_count(pixels, bandwidth, accuracy)
        samples = bandwidth * np.cos(np.linspace(0, np.pi / 2, 3 * count))
        phase = 2 * np.pi * np.outer(samples, half)
        picked = [_skeleton(wave(phase), count) for wave in (np.cos, np.sin)]
        nodes, combine = (np.stack(part) for part in zip(*picked, strict=True))
    signs = np.stack([np.ones(pixels), np.sign(offsets)])[:, None]
    return Axis(
        checks.on_device(nodes), checks.on_device(combine[:, :, abs(offsets).tolist()] * signs)
    )


def node_count(pixels: int, bandwidth: float, accuracy: float) -> int:
    """The prolate estimate of the numerical rank, rounded up so that like arrays compile once."""
    if bandwidth >= 0.5:
        return pixels // 2 + 1
    fringes = pixels * bandwidth
    rank = fringes + 0.75 - np.log(accuracy) * np.log(3 * fringes + 8) / np.pi**2
    return min(4 * int(np.ceil(rank / 4)), pixels // 2 + 1)


def _skeleton(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`count` columns by pivoted Gram–Schmidt, and the combinations of them that give the rest."""
    rest, rows = matrix.copy(), []
    columns: list[int] = []
    while len(columns) < count:
        lengths = np.linalg.norm(rest, axis=0)
        if lengths.max() < 1e-13:
            break
        columns.append(int(lengths.argmax()))
        unit = rest[:, columns[-1]] / lengths.max()
        rows.append(np.einsum("i,ij->j", unit, rest))
        rest -= np.outer(unit, rows[-1])
    nodes, combine = np.zeros(count), np.zeros((count, matrix.shape[1]))
    if columns:
        factor = np.array(rows)
        nodes[: len(columns)] = columns
        combine[: len(columns)] = np.linalg.solve(np.triu(factor[:, columns]), factor)
    return nodes, combine


def _waves(frequency: Float[Array, " rows"], axis: Axis) -> Float[Array, "2 nodes rows"]:
    phase = 2 * jnp.pi * axis.nodes[:, :, None] * frequency
    return jnp.stack([jnp.cos(phase[0]), jnp.sin(phase[1])]).astype(axis.combine.dtype)


@jax.jit
def _tables(frequencies: Float[Array, "rows 2"], x: Axis, y: Axis) -> tuple[Array, Array]:
    return _waves(frequencies[:, 0], x), _waves(frequencies[:, 1], y)


class Separable(eqx.Module):
    """Σ s exp(2πj (u ix + v iy)) at `frequencies` (u, v), in cycles per pixel."""

    frequencies: Float[Array, "rows 2"]
    x: Axis
    y: Axis
    tables: tuple[Array, Array] | None

    def __init__(self, frequencies: Float[Array, "rows 2"], x: Axis, y: Axis) -> None:
        self.frequencies, self.x, self.y = frequencies, x, y
        stored = len(frequencies) * (x.nodes.size + y.nodes.size) <= _STORED_VALUES
        self.tables = _tables(frequencies, x, y) if stored else None

    def forward(self, image: Image) -> Float[Array, "rows 2"]:
        """The real and imaginary parts."""
        across = self.x.combine.reshape(-1, image.shape[1])
        core = across @ (self.y.combine @ image.astype(across.dtype)).mT

        def rows(frequencies: Array) -> Array:
            along_x, along_y = self.tables or _tables(frequencies, self.x, self.y)
            sums = jnp.sum((core @ along_y).reshape(2, *along_x.shape) * along_x, axis=2)
            return jnp.stack([sums[0, 0] - sums[1, 1], sums[0, 1] + sums[1, 0]], axis=-1)

        return map_chunks(rows, self.frequencies, self._chunk).astype(image.dtype)

    def adjoint(self, values: Float[Array, "rows 2"]) -> Image:
        across = self.x.combine.reshape(-1, self.x.combine.shape[-1])
        down = self.y.combine.reshape(-1, self.y.combine.shape[-1])

        def rows(chunk: tuple[Array, Array]) -> Array:
            along_x, along_y = self.tables or _tables(chunk[0], self.x, self.y)
            real, imaginary = chunk[1].T.astype(across.dtype)
            signed = jnp.array([[real, imaginary], [imaginary, -real]])[:, :, None]
            return along_y @ (signed * along_x).reshape(2, len(across), -1).mT

        core = sum_chunks(rows, (self.frequencies, values), self._chunk)
        return (down.T @ (core.reshape(len(down), -1) @ across)).astype(values.dtype)

    @property
    def dtype(self) -> str:
        return self.x.combine.dtype.name

    @property
    def _chunk(self) -> int:
        if self.tables is not None:
            return len(self.frequencies)
        return max(1, CHUNK_VALUES // (self.x.nodes.size + self.y.nodes.size))
