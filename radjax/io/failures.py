"""Turning whatever a damaged file makes a library raise into a message that names the file."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from tarfile import TarError
from zipfile import BadZipFile

from radjax.errors import InputError
from radjax.io.atomic import PathLike

_DAMAGE = (
    OSError, EOFError, LookupError, ValueError, TypeError, OverflowError, RuntimeError,
    TarError, BadZipFile, zlib.error,
)  # fmt: skip


@contextmanager
def blaming(path: PathLike, kind: str) -> Iterator[None]:
    name = os.fspath(path)
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None
    except _DAMAGE as error:
        detail = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{name}: it is truncated, damaged or not {kind} ({detail})") from error
