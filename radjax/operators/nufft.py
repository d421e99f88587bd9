"""A Fourier sum by finufft, as a linear JAX primitive that works under jit, vmap and grad."""

import threading
from collections import OrderedDict
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array, Float

from radjax.operators.base import Image

_KEPT_PLANS = 4
_plans: OrderedDict[tuple, tuple[Any, np.ndarray]] = OrderedDict()
_lock = threading.Lock()


class Nufft(eqx.Module):
    """Σ s exp(2πj (u ix + v iy)) at `frequencies` (u, v), in cycles per pixel.

    The frequencies are an argument of the compiled code, so a new array compiles nothing new.
    """

    frequencies: Float[Array, "rows 2"]
    shape: tuple[int, int] = eqx.field(static=True)
    accuracy: float = eqx.field(static=True)
    dtype: str = eqx.field(static=True)

    def forward(self, image: Image) -> Float[Array, "rows 2"]:
        """The real and imaginary parts."""
        return self._apply(image, adjoint=False)

    def adjoint(self, values: Float[Array, "rows 2"]) -> Image:
        return self._apply(values, adjoint=True)

    def _apply(self, x: Array, adjoint: bool) -> Array:
        settings = {"shape": self.shape, "accuracy": self.accuracy, "adjoint": adjoint}
        return _nufft.bind(x.astype(self.dtype), self.frequencies, **settings).astype(x.dtype)


def _plan(frequencies: np.ndarray, shape: tuple[int, int], accuracy: float, dtype: Any) -> Any:
    import finufft  # Small problems never need it.

    key = (shape, accuracy, dtype, len(frequencies), frequencies[[0, -1]].tobytes())
    plan, planned = _plans.pop(key, (None, frequencies[:0]))
    if plan is None or not np.array_equal(planned, frequencies):
        # Sorting the points pays only once the grid outgrows the cache.
        sort = int(shape[0] * shape[1] > 2**20)
        plan = finufft.Plan(2, shape, eps=accuracy, isign=1, dtype=dtype, spread_sort=sort)
        planned = frequencies.copy()
        angles = 2 * np.pi * (planned - np.round(planned))
        plan.setpts(*np.ascontiguousarray(angles.T[::-1], np.finfo(dtype).dtype))
    _plans[key] = plan, planned
    if len(_plans) > _KEPT_PLANS:
        _plans.popitem(last=False)
    return plan


def _execute(
    context: Any, out: Any, x: Any, frequencies: Any, *, shape: Any, accuracy: float, adjoint: bool
) -> None:
    out, x = np.asarray(out), np.asarray(x)
    dtype = np.result_type(x, 1j)
    with _lock:
        plan = _plan(np.asarray(frequencies), shape, accuracy, dtype)
        if adjoint:
            out[...] = plan.execute_adjoint(x.view(dtype)[:, 0]).real
        else:
            plan.execute(x.astype(dtype), out=out.view(dtype)[:, 0])


def _abstract(x: Any, frequencies: Any, *, shape: Any, accuracy: float, adjoint: bool) -> Any:
    return x.update(shape=shape if adjoint else frequencies.shape, weak_type=False)


def _call(x: Array, frequencies: Array, **settings: Any) -> Array:
    # Unlike pure_callback this copies nothing, so it needs no free thread from XLA's pool.
    shape = settings["shape"] if settings["adjoint"] else frequencies.shape
    result = jax.ShapeDtypeStruct(shape, x.dtype)
    return buffer_callback(partial(_execute, **settings), result)(x, frequencies)


def _transpose(cotangent: Any, x: Any, frequencies: Array, *, adjoint: bool, **rest: Any) -> list:
    cotangent = ad.instantiate_zeros(cotangent)
    return [_nufft.bind(cotangent, frequencies, adjoint=not adjoint, **rest), None]


def _batch(arrays: tuple, axes: tuple, **settings: Any) -> tuple[Array, int]:
    size = next(a.shape[axis] for a, axis in zip(arrays, axes, strict=True) if axis is not None)

    def one(index: Array) -> Array:
        pairs = zip(arrays, axes, strict=True)
        return _nufft.bind(
            *(a if axis is None else jnp.take(a, index, axis) for a, axis in pairs), **settings
        )

    return jax.lax.map(one, jnp.arange(size)), 0


def _no_position_derivative(*args: Any, **settings: Any) -> None:
    raise NotImplementedError("the NUFFT has no derivative in positions; use operator='separable'")


_nufft = Primitive("radjax_nufft")
_nufft.def_impl(jax.jit(_call, static_argnames=("shape", "accuracy", "adjoint")))
_nufft.def_abstract_eval(_abstract)
mlir.register_lowering(_nufft, mlir.lower_fun(_call, multiple_results=False))
ad.defjvp(_nufft, lambda dx, x, f, **kw: _nufft.bind(dx, f, **kw), _no_position_derivative)
ad.primitive_transposes[_nufft] = _transpose
batching.primitive_batchers[_nufft] = _batch
