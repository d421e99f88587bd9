"""The Fisher information about an image: dense, on a basis, and as a product."""

import math
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float

from radjax import checks, hermitian
from radjax.bounds.receiver import Names, Receiver, sum_over_looks
from radjax.errors import InputError
from radjax.model import Grid, Instrument
from radjax.operators import Operator, make_operator
from radjax.operators.base import Image
from radjax.operators.dense import steering_vectors

Basis = Float[Array, "elements ny nx"]


class Scene(eqx.Module):
    """A sky, checked, and how it is observed."""

    sky: Image
    operator: Operator
    receiver: Receiver

    @classmethod
    def of(
        cls,
        sky: ArrayLike,
        instrument: Instrument,
        grid: Grid,
        unknown: Names = (),
        operator: str | Operator | None = None,
    ) -> Self:
        image, receiver = checked_scene(sky, instrument, grid, unknown)
        return cls(checks.on_device(image), make_operator(instrument, grid, operator), receiver)

    def linearize(self) -> Any:
        """A function from a change of the sky and of the nuisances to F times it."""
        covariance = self.operator.forward(self.sky)
        expansion, push = self.receiver.linearize(covariance)
        pull = jax.linear_transpose(push, covariance, self.receiver.start())

        def product(change: Image, values: Array) -> tuple[Image, Array]:
            matrices, nuisances = pull(
                expansion.metric(push(self.operator.forward(change), values))
            )
            return self.operator.adjoint(matrices), nuisances

        return product


def fisher_information(
    sky: Float[ArrayLike, "ny nx"],
    instrument: Instrument,
    grid: Grid,
    *,
    basis: ArrayLike | None = None,
    operator: str | Operator | None = None,
) -> Float[Array, "n n"]:
    """F_ij = N Σ_looks |a_iᴴ R⁻¹ a_j|² for point pixels, in `sky.ravel()` order.

    With a `basis` it is about the coefficients. The noise power and the gains are known.
    """
    return joint_information(sky, instrument, grid, checked_basis(basis, grid), (), operator)


def fisher_product(
    sky: Float[ArrayLike, "ny nx"],
    instrument: Instrument,
    grid: Grid,
    change: Float[ArrayLike, "ny nx"],
    *,
    operator: str | Operator | None = None,
) -> Image:
    """F times an image, N 𝒜*(R⁻¹ 𝒜(change) R⁻¹), without forming F."""
    scene = Scene.of(sky, instrument, grid, (), operator)
    return _product(scene, checked_images(change, grid, "change", stack=False))


@jax.jit
def _product(scene: Scene, change: Image) -> Image:
    return scene.linearize()(change, scene.receiver.start())[0]


def joint_information(
    sky: ArrayLike,
    instrument: Instrument,
    grid: Grid,
    basis: Basis | None,
    unknown: Names,
    operator: str | Operator | None,
) -> Float[Array, "all all"]:
    """About the pixels or the basis's coefficients, and after them the nuisance parameters."""
    if basis is not None:
        return _basis_information(Scene.of(sky, instrument, grid, unknown, operator), basis)
    if operator not in (None, "auto"):  # The closed form needs none, so a choice means products.
        require_dense(grid, 0)
        pixels = np.eye(math.prod(grid.shape)).reshape(-1, *grid.shape)
        return _basis_information(Scene.of(sky, instrument, grid, unknown, operator), pixels)
    scene = Scene.of(sky, instrument, grid, unknown, "dense")
    require_dense(grid, 0 if _has_rank_one_slopes(scene) else instrument.antennas)
    return _pixel_information(scene)


def require_dense(grid: Grid, antennas: int) -> None:
    pixels = math.prod(grid.shape)
    checks.require_memory(
        8 * pixels * (8 * pixels + 6 * antennas**2),
        f"the Fisher matrix of {pixels} pixels",
        "use a coarser grid or a basis, or ask for a region's flux, which needs no matrix",
    )


def _has_rank_one_slopes(scene: Any) -> bool:
    receiver = scene.receiver
    return not (np.ndim(scene.operator.taper) or receiver.unknown or receiver.quantizer)


@jax.jit
def _pixel_information(scene: Any) -> Float[Array, "all all"]:
    dense, sky = scene.operator, scene.sky.ravel()
    beam = dense.inside(dense.beam * jnp.ones(dense.shape)).ravel()

    def look(geometry: Array, taper: Array | None, receiver: Receiver) -> Array:
        a = geometry[0]
        if dense.directions is not None:
            a = steering_vectors(a, dense.directions, dense.phase_tracked)
        if _has_rank_one_slopes(scene):
            expansion, _ = receiver.linearize(hermitian.pack((a * beam * sky) @ a.conj().T)[None])
            a = a if receiver.gains is None else receiver.gains.T * a
            return beam[:, None] * _rank_one(expansion, a) * beam
        real, imaginary = a.real.T, a.imag.T
        # As a matrix product, a aᴴ is five times quicker in XLA than by broadcasting.
        left = beam[:, None, None] * jnp.stack([real + imaginary, imaginary - real], axis=-1)
        slopes = (left @ jnp.stack([real, imaginary], axis=1))[:, None]
        slopes = slopes if taper is None else taper * slopes
        covariance = (sky @ slopes.reshape(len(sky), -1)).reshape(slopes.shape[1:])
        return receiver.fisher(covariance, slopes)

    taper = dense.taper if np.ndim(dense.taper) else None
    total = sum_over_looks(look, dense.geometry, taper, scene.receiver)
    return (total + total.T) / 2


def _rank_one(expansion: Any, a: Array) -> Float[Array, "pixels pixels"]:
    """Its symmetric part is N |aᴴ R⁻¹ a|² for one look. Packed, that takes one real product."""
    weighted = lax.complex(*expansion.inverse)[0] @ a
    left = jnp.concatenate([a.real - a.imag, a.real + a.imag]).T
    return expansion.snapshots[0] * (left @ jnp.concatenate([weighted.real, weighted.imag])) ** 2


@jax.jit
def _basis_information(scene: Scene, basis: Basis) -> Float[Array, "all all"]:
    product, zero = scene.linearize(), scene.receiver.start()

    def row(change: Image, values: Array) -> Array:
        image, nuisances = product(change, values)
        return jnp.concatenate([jnp.tensordot(basis, image, 2), nuisances])

    rows = lax.map(jax.checkpoint(lambda element: row(element, zero)), basis)
    if len(zero):
        more = lax.map(lambda unit: row(0 * scene.sky, unit), jnp.eye(len(zero)))
        rows = jnp.concatenate([rows, more])
    return (rows + rows.T) / 2


def checked_scene(sky: Any, instrument: Any, grid: Any, unknown: Names) -> tuple[Image, Receiver]:
    receiver = Receiver.of(instrument, unknown)
    checks.instance(grid, Grid)
    return grid.image(sky), receiver


def checked_images(images: Any, grid: Grid, name: str, stack: bool = True) -> Any:
    """One real image of the grid's shape or, if `stack` allows, several."""
    checks.instance(grid, Grid)
    array = checks.finite(images, name)
    if array.shape[-2:] != grid.shape or array.ndim > 2 + stack or not array.size:
        raise InputError(f"{name} has shape {array.shape} but the grid has shape {grid.shape}")
    return array


def checked_basis(basis: Any, grid: Grid) -> Basis | None:
    """A stack of images, from one, or from a matrix with a column for each element."""
    if basis is None:
        return None
    checks.instance(grid, Grid)
    array, pixels = checks.finite(basis, "basis"), math.prod(grid.shape)
    if array.ndim == 2 and len(array) == pixels and array.shape != grid.shape:
        array = array.T.reshape(-1, *grid.shape)
    if array.shape[-2:] != grid.shape or array.ndim > 3 or not array.size:
        raise InputError(
            f"basis has shape {array.shape}, but this grid needs (elements, {grid.shape[0]}, "
            f"{grid.shape[1]}) or ({pixels}, elements)"
        )
    return array.reshape(-1, *grid.shape)


def block_basis(grid: Grid, blocks: int) -> Float[np.ndarray, "elements ny nx"]:
    """`blocks` × `blocks` uniform rectangles that tile the grid. A coefficient is a block's flux.

    Blocks wholly outside the grid's support are left out.
    """
    if checks.whole_number(blocks, "blocks") > min(grid.shape):
        raise InputError(f"a grid of shape {grid.shape} cannot hold {blocks} blocks on a side")
    checks.require_memory(32 * blocks**2 * math.prod(grid.shape), "the basis", "use fewer blocks")
    rows, columns = (np.arange(n) * blocks // n for n in grid.shape)
    members = np.arange(blocks**2)[:, None, None] == blocks * rows[:, None] + columns
    members = members if grid.support is None else members & grid.support
    members = members[members.any(axis=(1, 2))]
    return members / members.sum(axis=(1, 2), keepdims=True)
