"""Writing a file so that it is whole or absent, and the one that it replaces is kept until then."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from .errors import ReplayError

FilePath: TypeAlias = str | os.PathLike[str]


def destination(path: FilePath) -> Path:
    """The file that writing to this path would change: links are followed, so that they stay links."""
    return Path(os.path.realpath(Path(path).expanduser()))


def refuse_same(output: FilePath | None, *others: FilePath | None) -> None:
    """Raise if an output is one of these other files, by whatever name."""
    for other in others:
        if output is None or other is None:
            continue
        first = destination(output)
        second = destination(other)
        if first == second or (os.path.exists(first) and os.path.exists(second) and first.samefile(second)):
            raise ReplayError(f"cannot write {output}: that would destroy {other}; choose another path")


@contextmanager
def _explained(path: FilePath) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise ReplayError(f"{path} already exists; remove it, or ask to overwrite it") from None
    except BrokenPipeError:  # a reader that has had enough is not a fault of the file
        raise
    except OSError as error:
        raise ReplayError(f"cannot write {path}: {error.strerror or error}") from None


def _is_stream(path: FilePath) -> bool:
    """A device or a pipe has no contents to lose, and must not be replaced by a file."""
    given = Path(path).expanduser()
    return given.exists() and not given.is_file() and not given.is_dir()


def _open_draft(path: FilePath, overwrite: bool) -> tuple[Path, BinaryIO]:
    """A new file beside the destination, once it is known that it may take its place."""
    target = destination(path)
    if target.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if not overwrite and os.path.lexists(Path(path).expanduser()):
        raise FileExistsError
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    draft = target.with_name(f".retick-{secrets.token_hex(6)}.part")
    return draft, draft.open("xb")


def check_writable(path: FilePath, overwrite: bool) -> None:
    """Raise now what `whole_file` would raise at its start. Nothing is changed."""
    with _explained(path):
        if not (overwrite and _is_stream(path)):
            draft, file = _open_draft(path, overwrite)
            file.close()
            draft.unlink()


def put_in_place(draft: Path, path: FilePath, overwrite: bool) -> None:
    """Give a finished file its name in one step, once the disk has its bytes."""
    target = destination(path)
    with _explained(path):
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if overwrite:
            with suppress(OSError):  # there is no old file, or this disk has no modes
                shutil.copymode(target, draft)
            draft.replace(target)
            return
        try:
            os.link(draft, target)  # unlike a rename, it fails if the name has been taken meanwhile
        except (OSError, AttributeError):  # Pyodide has no `os.link` at all
            if os.path.lexists(target):
                raise FileExistsError from None
            draft.rename(target)  # this disk has no hard links
        draft.unlink(missing_ok=True)


@contextmanager
def whole_file(path: FilePath, overwrite: bool) -> Iterator[BinaryIO]:
    """A file to write, which gets its name only if the block ends without an exception.

    Trouble with the disk raises `ReplayError`. The block may close the file, as a `TextIOWrapper` does.
    """
    with _explained(path):
        if overwrite and _is_stream(path):
            with Path(path).expanduser().open("wb") as stream:
                yield stream
            return
        draft, file = _open_draft(path, overwrite)
        try:
            with file:
                yield file
            put_in_place(draft, path, overwrite)
        finally:
            draft.unlink(missing_ok=True)
