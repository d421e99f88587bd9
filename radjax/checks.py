"""Checks at the public boundary. Values are checked only when concrete; shapes always."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import psutil

from radjax.errors import InputError


def is_concrete(*trees: Any) -> bool:
    return not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def numbers(value: Any, name: str, dtype: type = float) -> Any:
    """`value` as a NumPy array, which compiles nothing, or as a JAX array if it is traced."""
    xp = np if is_concrete(value) else jnp
    try:
        array = xp.asarray(value)
        if dtype is complex or not xp.iscomplexobj(array):
            return array.astype(dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    raise InputError(f"{name} must be real, not complex")


def random_key(key: Any) -> Any:
    try:
        jax.eval_shape(jax.random.split, key)
    except (TypeError, ValueError):
        raise InputError(f"key must be a key such as jax.random.key(0), not {key!r}") from None
    return key


@contextmanager
def differentiable(name: str) -> Iterator[None]:
    """Around a traced call of a user's function."""
    try:
        yield
    except jax.errors.JAXTypeError as error:
        raise InputError(
            f"{name} must be differentiable: build it from jax.numpy, not NumPy"
        ) from error


def on_device(array: Any) -> Any:
    """A JAX array that stays concrete inside a caller's `jit`, if `array` was concrete."""
    if array is None or not is_concrete(array):
        return array
    with jax.ensure_compile_time_eval():
        return jax.device_put(array)


def require(holds: Any, message: str) -> None:
    """Raise unless `holds` is true everywhere, naming the first place where it is not."""
    if is_concrete(holds) and not np.all(holds):
        place = np.argwhere(~np.asarray(holds))[0].tolist() if np.ndim(holds) else []
        raise InputError(f"{message} (first at index {place})" if place else message)


def finite(value: Any, name: str, dtype: type = float) -> Any:
    array = numbers(value, name, dtype)
    require(abs(array) < np.inf, f"{name} holds NaN or infinity")
    return array


def positive(value: Any, name: str, *, or_zero: bool = False) -> Any:
    array = finite(value, name)
    if or_zero:
        require(array >= 0, f"{name} must not be negative")
    else:
        require(array > 0, f"{name} must be positive")
    return array


def broadcast(array: Any, shape: tuple[int, ...], name: str) -> Any:
    try:
        return (np if is_concrete(array) else jnp).broadcast_to(array, shape)
    except ValueError:
        raise InputError(f"{name} has shape {array.shape}, which does not fit {shape}") from None


def whole_number(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        shown = value.item() if isinstance(value, np.generic) else value
        raise InputError(f"{name} must be a whole number of at least {least}, not {shown!r}")
    return int(value)


def one_of(value: Any, choices: Any, name: str) -> None:
    if value not in tuple(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def instance(value: Any, *kinds: type) -> None:
    if not isinstance(value, kinds):
        names = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"expected a radjax {names}, not {type(value).__name__}")


def require_memory(size: float, what: str, advice: str) -> None:
    """Refuse a job of `size` bytes that would take over four fifths of the machine's memory."""
    limit = 0.8 * psutil.virtual_memory().total
    if size > limit:
        raise InputError(
            f"{what} is too large for memory: it needs about {size / 1e9:,.1f} GB and the limit "
            f"on this machine is {limit / 1e9:.1f} GB; {advice}"
        )
