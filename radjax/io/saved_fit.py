"""Fits on disk: an `.npz` with the observation, the estimate and all that a resumed run needs."""

import json
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np

from radjax import checks
from radjax.errors import InputError
from radjax.imaging import Fit, Progress
from radjax.imaging.records import fit_from_record, record_of
from radjax.io.atomic import PathLike, replacing, require_writable
from radjax.io.failures import blaming
from radjax.io.npz import arrays_of, observation_from
from radjax.operators.sharded import agreed

FIT_VERSION = 1
_DATA = "observation/"


def write_fit(path: PathLike, fit: Fit) -> None:
    """Finished or not. `numpy.load(path)["image"]` reads the image without radjax."""
    facts, arrays = record_of(fit)
    arrays |= {_DATA + name: array for name, array in arrays_of(fit.observation).items()}
    if jax.process_index():  # On several hosts all must call this, and the first one writes.
        return
    with replacing(path) as (draft,), draft.open("wb") as file:
        np.savez(
            file, allow_pickle=False, fit_version=FIT_VERSION, facts=json.dumps(facts), **arrays
        )


def read_fit(path: PathLike, *, penalty: Any = None, sieve: Any = None) -> Fit:
    """Code is never stored: a fit with your own `penalty`, or a `sieve`, needs it given again."""
    with blaming(path, "a saved fit"):
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        if "fit_version" not in arrays:
            raise InputError("it is not a saved fit: it has no fit_version")
        if (version := int(arrays["fit_version"])) > FIT_VERSION:
            raise InputError(f"it is a fit of format {version}, which needs a newer radjax")
        data = {name.removeprefix(_DATA): x for name, x in arrays.items() if name.startswith(_DATA)}
        facts = json.loads(str(arrays["facts"]))
        return fit_from_record(facts, arrays, observation_from(data), penalty, sieve)


class Checkpoint:
    """A callback for `reconstruct` that saves the fit so far, at most every so many `seconds`."""

    def __init__(self, path: PathLike, seconds: float = 60.0) -> None:
        require_writable(path)
        self.path, self.seconds = path, float(checks.positive(seconds, "seconds", or_zero=True))
        self._saved = -np.inf  # So that a fit that cannot be saved fails at once.

    def __call__(self, progress: Progress) -> None:
        if agreed(time.monotonic() - self._saved >= self.seconds, progress.fit.run.state.steps):
            write_fit(self.path, progress.fit)
            self._saved = time.monotonic()
