"""Standard output that may stop working: a pipe whose reader has gone, or a full disk."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

PIPE_CLOSED = 141  # what a shell reports for a program that SIGPIPE ended
UNWRITABLE = 2


class OutputLost(BaseException):
    """It is no `Exception`, so that nothing on the way up takes it for a fault of the game or of a file."""

    def __init__(self, error: OSError) -> None:
        self.error = error


class _Watched:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            return self._stream.write(text)
        except OSError as error:
            raise OutputLost(error) from None

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            raise OutputLost(error) from None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def watched_stdout() -> Iterator[None]:
    """End the process quietly if the reader goes away, and with one line if a write fails otherwise."""
    if sys.stdout is None:  # the process was started without one
        yield
        return
    stream = _Watched(sys.stdout)
    try:
        with redirect_stdout(stream):
            try:
                yield
            finally:
                stream.flush()
    except OutputLost as lost:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits
        if isinstance(lost.error, BrokenPipeError):
            raise SystemExit(PIPE_CLOSED) from None
        print(f"retick: cannot write to standard output: {lost.error.strerror}", file=sys.stderr)
        raise SystemExit(UNWRITABLE) from None
