"""What makes a second run of a command quick."""

import os
from contextlib import suppress

import platformdirs


def keep_compilations() -> None:
    """Keep every compiled program in the user's cache folder. JAX's own variables come first."""
    import jax

    folder = platformdirs.user_cache_path("radjax") / "compiled"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    settings = {
        "jax_compilation_cache_dir": str(folder) if os.access(folder, os.W_OK) else None,
        "jax_persistent_cache_min_compile_time_secs": 0,
        "jax_persistent_cache_min_entry_size_bytes": -1,
    }
    for name, value in settings.items():
        if name.upper() not in os.environ:
            jax.config.update(name, value)
