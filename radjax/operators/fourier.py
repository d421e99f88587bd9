"""𝒜 on a regular grid: a Fourier sum at each baseline, with the w term and the total flux."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PyTree

from radjax import checks
from radjax.hermitian import Packed, diagonal, parts
from radjax.operators.base import Image, Operator
from radjax.operators.nufft import Nufft
from radjax.operators.separable import Separable

_IN_BOUNDS = "promise_in_bounds"


class Planes(eqx.Module):
    """The w term: exp(2πj w n) interpolated in n between a few Chebyshev nodes.

    Each node is one flat transform, of the image times that node's Lagrange polynomial.
    """

    w: Float[Array, " rows"]
    nodes: Float[Array, " planes"]  # values of n
    scaled_nodes: Float[Array, " planes"]  # the same, scaled to [−1, 1]
    weights: Float[Array, " planes"]  # of the barycentric formula
    scaled: Image  # each pixel's n, scaled likewise, and never exactly on a node
    normalizer: Image

    @classmethod
    def spanning(cls, w: np.ndarray, n: np.ndarray, middle: float, half: float, count: int) -> Self:
        angles = np.pi * (np.arange(count) + 0.5) / count
        nodes, weights = np.cos(angles), (-1.0) ** np.arange(count) * np.sin(angles)
        scaled = np.clip((n - middle) / (half or 1), -1, 1)
        scaled = np.where(np.isin(scaled, nodes), scaled + 2e-16, scaled)
        total = sum(weight / (scaled - node) for node, weight in zip(nodes, weights, strict=True))
        return cls(
            *map(checks.on_device, (w, middle + half * nodes, nodes, weights, scaled, 1 / total))
        )

    def factors(self, plane: Array) -> tuple[Image, Array, Array]:
        """The factor on the image, and the cosine and sine of each baseline's phase."""
        lagrange = self.weights[plane] * self.normalizer / (self.scaled - self.scaled_nodes[plane])
        phase = 2 * jnp.pi * self.w * self.nodes[plane]
        return lagrange, jnp.cos(phase), jnp.sin(phase)


def _turn(values: Float[Array, "rows 2"], cos: Array, sin: Array) -> Float[Array, "rows 2"]:
    real, imaginary = values.T
    return jnp.stack([cos * real - sin * imaginary, sin * real + cos * imaginary], axis=-1)


def _normalized(linear: Callable[[Array], Array], x: Array, dtype: str) -> Array:
    """Powers and their inverse squares can lie beyond the range of float32."""
    if dtype == x.dtype.name:
        return linear(x)
    unit = lax.stop_gradient(abs(x).max() + jnp.finfo(x.dtype).tiny)
    return unit * linear(x / unit)


class Fourier(Operator):
    """Its rows are the `pairs` of antennas k < l, for each look in turn. Other entries are zero."""

    flat: Separable | Nufft
    planes: Planes | None
    rough_planes: Planes | None  # fewer, for `roughened`
    taper: Float[Array, " rows"] | None
    beam: Image | float
    mask: Bool[Array, "ny nx"] | None
    pairs: Int[Array, "2 pairs"]
    source: Int[Array, "antennas antennas"]  # where `forward` finds each entry
    shape: tuple[int, int] = eqx.field(static=True)

    @staticmethod
    def indices(pairs: np.ndarray, antennas: int) -> dict[str, Array]:
        """The fields `pairs` and `source`."""
        source, upper = np.eye(antennas, dtype=np.int32), 2 + np.arange(pairs.shape[1])
        source[*pairs], source[*pairs[::-1]] = upper, upper + len(upper)
        return {
            "pairs": checks.on_device(pairs.astype(np.int32)),
            "source": checks.on_device(source),
        }

    def forward(self, sky: Image) -> Packed:
        seen = self.beam * self.inside(sky)
        values = self._tapered(_normalized(self._transform, seen, self.flat.dtype))
        real, imaginary = values.T.reshape(2, -1, self.pairs.shape[1])
        flux = jnp.full((len(real), 1), seen.sum())
        entries = jnp.concatenate([0 * flux, flux, real + imaginary, real - imaginary], axis=1)
        return entries.at[:, self.source].get(mode=_IN_BOUNDS)

    def adjoint(self, matrices: Packed) -> Image:
        upper, lower = self._triangles(matrices)
        values = self._tapered(jnp.stack([upper + lower, upper - lower], axis=-1))
        image = _normalized(self._transpose, values, self.flat.dtype)
        return self.inside(self.beam * (image + diagonal(matrices).sum()))

    def sensitivity(self, weights: Packed) -> Image:
        upper, _ = self._triangles(parts(weights)[0])
        tapered = upper if self.taper is None else upper * self.taper**2
        total = 2 * tapered.sum() + diagonal(weights).sum()
        return self.inside(self.beam**2 * jnp.full(self.shape, total))

    def _triangles(self, matrices: Packed) -> tuple[Array, Array]:
        entries = jnp.asarray(matrices).reshape(len(matrices), -1)
        upper, lower = (
            entries.at[:, row * len(self.source) + column].get(mode=_IN_BOUNDS).ravel()
            for row, column in (self.pairs, self.pairs[::-1])
        )
        return upper, lower

    def _tapered(self, values: Float[Array, "rows 2"]) -> Float[Array, "rows 2"]:
        return values if self.taper is None else self.taper[:, None] * values

    def _transform(self, image: Image) -> Float[Array, "rows 2"]:
        if (planes := self.planes) is None:
            return self.flat.forward(image)

        def add(total: Array, plane: Array) -> tuple[Array, None]:
            lagrange, cos, sin = planes.factors(plane)
            return total + _turn(self.flat.forward(lagrange * image), cos, sin), None

        zero = jnp.zeros((len(planes.w), 2), image.dtype)
        return lax.scan(add, zero, jnp.arange(len(planes.nodes)))[0]

    def _transpose(self, values: Float[Array, "rows 2"]) -> Image:
        if (planes := self.planes) is None:
            return self.flat.adjoint(values)

        def add(total: Image, plane: Array) -> tuple[Image, None]:
            lagrange, cos, sin = planes.factors(plane)
            return total + lagrange * self.flat.adjoint(_turn(values, cos, -sin)), None

        return lax.scan(add, jnp.zeros(self.shape, values.dtype), jnp.arange(len(planes.nodes)))[0]


def rough_accuracy(accuracy: float) -> float:
    return max(min(300 * accuracy, 1e-3), accuracy)


def roughened(tree: PyTree) -> PyTree:
    """With any Fourier operator in it quicker, and still good enough to give a curvature."""

    def rough(part: Any) -> Any:
        if not isinstance(part, Fourier):
            return part
        if isinstance(flat := part.flat, Nufft):
            flat = replace(flat, accuracy=rough_accuracy(flat.accuracy))
        return replace(part, flat=flat, planes=part.rough_planes)

    return jax.tree.map(rough, tree, is_leaf=lambda part: isinstance(part, Fourier))
