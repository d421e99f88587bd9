"""Stacks of Hermitian matrices packed as real ones: H = A + jB is held as Z = A + B.

Packing is an isometry, tr(H H′) = Σ Z ∘ Z′, and it commutes with symmetric entrywise weights and
masks. Real arithmetic runs twice as fast in XLA, and leaves no conjugation rule to get wrong.
"""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Complex, Float

Packed = Float[Array, "*looks antennas antennas"]


def pack(matrices: Complex[Array, "*looks antennas antennas"]) -> Packed:
    return matrices.real + matrices.imag


def parts(packed: Packed) -> tuple[Packed, Packed]:
    """The real and imaginary parts."""
    return (packed + packed.mT) / 2, (packed - packed.mT) / 2


def unpack(packed: Packed) -> Complex[Array, "*looks antennas antennas"]:
    real, imaginary = parts(packed)
    return real + 1j * imaginary


def diagonal(packed: Packed) -> Float[Array, "*looks antennas"]:
    return packed.diagonal(axis1=-2, axis2=-1)


def from_diagonal(values: Float[Array, "*looks antennas"]) -> Packed:
    return values[..., None] * jnp.eye(values.shape[-1], dtype=values.dtype)


def sandwich(outer: tuple[Packed, Packed], inner: Packed) -> Packed:
    """W X Wᴴ, packed, from the real and imaginary parts of any W and a packed X."""
    real, imaginary = outer
    turned = inner.mT
    left = real @ inner + imaginary @ turned
    right = imaginary @ inner - real @ turned
    return left @ real.mT + right @ imaginary.mT


@jax.custom_jvp
def invert(packed: Packed) -> tuple[Packed, Float[Array, "*looks"]]:
    """The inverse and ln det of positive definite matrices; ln det is NaN for any other.

    This is the sweep operator in plain JAX. Batched LAPACK calls can deadlock jaxlib on two
    cores, under any caller's `vmap`, and they wake BLAS threads that compete with XLA's.
    """
    index = jnp.arange(packed.shape[-1])

    def sweep(k: Array, carry: tuple[Packed, Array]) -> tuple[Packed, Array]:
        matrix, log_det = carry
        row = lax.dynamic_index_in_dim(matrix, k, -2, keepdims=False)
        column = lax.dynamic_index_in_dim(matrix, k, -1, keepdims=False)
        pivot = lax.dynamic_index_in_dim(row, k, -1)
        here = index == k
        row, column = jnp.where(here, -1, row), jnp.where(here, -1, column)
        real, imaginary = (column + row) / (2 * pivot), (column - row) / (2 * pivot)
        matrix = (
            jnp.where(here[:, None] | here, 0, matrix)
            - real[..., :, None] * row[..., None, :]
            - imaginary[..., :, None] * column[..., None, :]
        )
        return matrix, log_det + jnp.log(pivot[..., 0])

    start = packed, jnp.zeros_like(packed[..., 0, 0])
    swept, log_det = lax.fori_loop(0, len(index), sweep, start)
    return -swept, log_det


@invert.defjvp
def _invert_jvp(primals: tuple[Packed], tangents: tuple[Packed]) -> tuple:
    inverse, log_det = invert(*primals)
    (change,) = tangents
    return (inverse, log_det), (
        -sandwich(parts(inverse), change),
        jnp.sum(inverse * change, axis=(-2, -1)),
    )


def cholesky(matrices: Complex[Array, "*looks n n"]) -> Complex[Array, "*looks n n"]:
    """The lower factor of unpacked semidefinite matrices, without LAPACK (see `invert`)."""
    index = jnp.arange(matrices.shape[-1])
    floor = 8 * len(index) * jnp.finfo(matrices.dtype).eps * diagonal(matrices).real

    def eliminate(rest: Array, k: Array) -> tuple[Array, Array]:
        pivot = rest[..., k, k].real
        empty = (pivot <= floor[..., k])[..., None]
        root = jnp.sqrt(jnp.where(empty, 1, pivot[..., None]))
        column = jnp.where(empty | (index < k), 0, rest[..., k] / root)
        return rest - column[..., :, None] * column[..., None, :].conj(), column

    return jnp.moveaxis(lax.scan(eliminate, matrices, index)[1], 0, -1)
