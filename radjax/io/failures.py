"""Turning whatever a damaged file makes a library raise into a message that names the file."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from tarfile import TarError
from zipfile import BadZipFile

from radjax.errors import InputError
from radjax.io.atomic import PathLike

_DAMAGE = (
    OSError, EOFError, LookupError, ValueError, TypeError, OverflowError, RuntimeError,
    TarError, BadZipFile, LZMAError, zlib.error,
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
        detail = str(error).partition("\n")[0].rstrip(":")
        detail = f"it lacks {detail}" if isinstance(error, KeyError) else detail
        # casacore tries to lengthen a short file, even when reading.
        detail = re.sub(r"FiledesIO::write - (.*) is not writable", r"\1 is too short", detail)
        raise InputError(f"{name}: it is truncated, damaged or not {kind} ({detail})") from error
