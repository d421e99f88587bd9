"""Turn on JAX's float64 without importing JAX: float32 cannot resolve one nat of (4)."""

import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


class _AfterJaxImport:
    """A one-shot import hook. An environment variable would leak into child processes."""

    searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "jax" or self.searching:
            return None
        self.searching = True
        try:
            spec = find_spec(name)
        finally:
            self.searching = False
        if spec is None or spec.loader is None:
            return None
        load = spec.loader.exec_module

        def load_then_enable(module: ModuleType) -> None:
            load(module)
            if self in sys.meta_path:
                sys.meta_path.remove(self)
                enable_float64()

        spec.loader.exec_module = load_then_enable  # type: ignore[method-assign]
        return spec


def enable_float64() -> None:
    """Now if JAX is loaded, or else when it loads, unless the user set JAX_ENABLE_X64."""
    if "JAX_ENABLE_X64" in os.environ:
        return
    if "jax" in sys.modules:
        sys.modules["jax"].config.update("jax_enable_x64", True)
    else:
        sys.meta_path.insert(0, _AfterJaxImport())
