"""Writing that never leaves a half-written file in place of a good one."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from radjax.errors import InputError

PathLike = str | os.PathLike[str]


def require_writable(*paths: PathLike) -> None:
    """Refuse outputs that cannot be written. Call it before a long computation."""
    for path in paths:
        with _scratch(path):
            pass


@contextmanager
def replacing(*paths: PathLike) -> Iterator[list[Path]]:
    """Temporary paths, with the same names, that become `paths` once the block has written all.

        with rj.replacing("a.fits", "a.png") as (image, picture): ...

    If the block fails, no target is touched. A full disk is an `InputError`.
    """
    with ExitStack() as stack:
        moves = [stack.enter_context(_scratch(path)) for path in paths]
        try:
            yield [draft for draft, _ in moves]
            for draft, _ in moves:
                _flush(draft)
            for draft, target in moves:
                if (
                    target.is_dir()
                ):  # A rename cannot replace a folder; this one goes with the scratch.
                    target.rename(draft.with_name(f"{draft.name}.old"))
                draft.replace(target)
        except OSError as error:
            raise _refusal(paths[0], error.strerror or str(error)) from error


@contextmanager
def _scratch(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """A draft's path, in a new folder beside its target, and the target with links followed."""
    target = Path(os.path.realpath(path))
    try:
        if not target.parent.is_dir():
            raise _refusal(path, f"there is no folder {Path(path).parent}")
        measurement_set = target.suffix.lower() == ".ms" and (target / "table.dat").is_file()
        if target.exists() and not (target.is_file() or measurement_set):
            raise _refusal(path, "it exists and is not a plain file")
        if target.exists() and not os.access(target, os.W_OK):
            raise _refusal(path, "it is read-only")
        scratch = tempfile.TemporaryDirectory(prefix=".radjax-", dir=target.parent)
    except OSError as error:
        raise _refusal(path, error.strerror or str(error)) from error
    with scratch as folder:
        yield Path(folder, Path(path).name), target


def _flush(draft: Path) -> None:
    for file in draft.rglob("*") if draft.is_dir() else [draft]:
        if not file.is_dir():
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())


def _refusal(path: PathLike, reason: str) -> InputError:
    # A writer that was handed a draft must still be reported under the user's name for it.
    return InputError(re.sub(r"\.radjax-\w+[/\\]", "", f"cannot write {os.fspath(path)}: {reason}"))
