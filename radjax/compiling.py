"""`jit` with the XLA options that suit radjax's loops, and no process-wide flag."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import equinox as eqx
import jax
from jax.extend.core import get_opaque_trace_state

Result = TypeVar("Result")

# On a CPU these compile a solver a third sooner, and its small fused loops run a third quicker.
_OPTIONS = {"xla_cpu_use_fusion_emitters": False, "xla_cpu_prefer_vector_width": 512}

with jax.core.eval_context():  # This module may first be imported under a caller's jit.
    _IMMEDIATE = get_opaque_trace_state()


def compiled(function: Callable[..., Result]) -> Callable[..., Result]:
    """Like `eqx.filter_jit`. JAX takes options only at the top, so under a caller's own
    transformation the function is staged without them."""
    options: Any = {"compiler_options": _OPTIONS}
    tuned, nested = eqx.filter_jit(function, **options), eqx.filter_jit(function)

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return (tuned if get_opaque_trace_state() == _IMMEDIATE else nested)(*args, **kwargs)

    return call
