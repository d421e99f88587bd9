"""Radio imaging by maximum likelihood, Cramér–Rao bounds and array design in JAX.

The public names are those in each subpackage's `__all__`. They load on first use, so that the
command line can print its help without importing JAX.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from radjax._precision import enable_float64
from radjax.errors import InputError as InputError

if TYPE_CHECKING:
    from radjax import plot as plot
    from radjax.bounds import *
    from radjax.classical import *
    from radjax.comparison import *
    from radjax.design import *
    from radjax.imaging import *
    from radjax.io import *
    from radjax.likelihoods import *
    from radjax.model import *
    from radjax.operators import *
    from radjax.penalties import *
    from radjax.solvers import *

__version__ = "0.1.0"

# Cheapest first: a look-up imports each in turn until one has the name.
_EXPORTING = (
    "model", "operators", "likelihoods", "penalties", "solvers", "imaging", "io", "classical",
    "comparison", "bounds", "design",
)  # fmt: skip

enable_float64()


def __dir__() -> list[str]:
    names = [name for part in _EXPORTING for name in import_module(f"radjax.{part}").__all__]
    return sorted([*names, "InputError", "plot"])


def _load(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name.isidentifier() and not name.startswith("_"):
        if find_spec(f"radjax.{name}"):
            return import_module(f"radjax.{name}")
        for part in _EXPORTING:
            module = import_module(f"radjax.{part}")
            if name in module.__all__:
                globals()[name] = getattr(module, name)
                return globals()[name]
    raise AttributeError(f"module 'radjax' has no attribute {name!r}")


if not TYPE_CHECKING:
    __getattr__ = _load
