"""What makes a command start quickly."""

import gc
import os
import threading
from contextlib import suppress
from importlib import import_module

import platformdirs


def prepare() -> None:
    """Import JAX and have it keep its compilations. This changes the whole process."""
    # Imports make many objects and no garbage, so looking for it then is wasted.
    gc.disable()
    import jax

    gc.freeze()
    gc.set_threshold(100_000, 20, 20)
    gc.enable()

    folder = platformdirs.user_cache_path("radjax") / "compiled"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    cache = {
        "jax_compilation_cache_dir": str(folder) if os.access(folder, os.W_OK) else None,
        "jax_persistent_cache_min_compile_time_secs": 0,
        "jax_persistent_cache_min_entry_size_bytes": -1,
    }
    for name, value in cache.items():
        if name.upper() not in os.environ:
            jax.config.update(name, value)


def import_meanwhile(*modules: str) -> threading.Thread:
    """Import on another thread, which runs whenever this one waits for JAX. Join it before use."""
    thread = threading.Thread(target=lambda: list(map(import_module, modules)), daemon=True)
    thread.start()
    return thread
