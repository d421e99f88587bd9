"""The libraries that only some formats need."""

from importlib import import_module
from typing import Any

from radjax.errors import InputError


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"this format needs {module.partition('.')[0]} ({error}); "
            f"install it with: pip install 'radjax[{extra}]'"
        ) from None
