"""What a call of compiled code shares with Python: a block of words, and scratch memory."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from ...numbers.checked import Ints

# The block starts with the trail of a failure: a count, the site that failed, and those of its callers.
TRAIL = 0
MAX_TRAIL = 62
# Then come these words. The arguments follow, and later the results or an error's details.
CURSOR, LIMIT, CALLBACK, CHECK_SIGNALS, ADDRESSES, STACK_START, VALUES = range(MAX_TRAIL + 2, MAX_TRAIL + 9)
MAX_VALUES = 4096
MAX_SCRATCH_BYTES = 2 << 30
_FIRST_SCRATCH_BYTES = 64 << 10
_CALLBACK = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class Address(int):
    """A number that differs in the next process, so it must not be written into code that is cached."""


def address_of(memory: Any) -> int:
    return Address(np.asarray(memory).ctypes.data)


def words_at(address: int, count: int) -> Ints:
    return np.frombuffer(memoryview((ctypes.c_int64 * count).from_address(address)), np.int64)


class Workspace:
    """One call at a time uses it. What a call allocates lasts until the next call begins."""

    def __init__(self) -> None:
        self.words = np.zeros(VALUES + MAX_VALUES, np.int64)
        self.cells = self.words.data
        self.address = address_of(self.words)
        self.bytes = self.cells.cast("B")
        # Those of each program that the call may run, by where that program's table of addresses is.
        self.services: dict[int, list[Callable[[Workspace], None]]] = {}
        self.error: BaseException | None = None
        self.context: Any = None
        self.kept: list[Any] = []
        self._callback = _CALLBACK(self._called)
        self.cells[CALLBACK] = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self.cells[CHECK_SIGNALS] = (
            ctypes.cast(ctypes.pythonapi.PyErr_CheckSignals, ctypes.c_void_p).value or 0
        )
        self._chunks: list[Any] = []
        self.grow(_FIRST_SCRATCH_BYTES)

    def _called(self, number: int) -> int:
        try:
            self.services[self.cells[ADDRESSES]][number](self)
        except BaseException as error:  # it cannot pass through machine code, so the caller raises it
            self.error = error
            return 0
        return 1

    def grow(self, size: int) -> None:
        """Go on in a new chunk with room for this many bytes."""
        used = sum(chunk.nbytes for chunk in self._chunks)
        if not 0 <= size <= MAX_SCRATCH_BYTES - used:
            raise MemoryError(f"one call of compiled code may allocate {MAX_SCRATCH_BYTES >> 20} MiB")
        self._chunks.append(np.empty(min(max(size, used), MAX_SCRATCH_BYTES - used) // 8 + 1, np.int64))
        self.cells[CURSOR] = self._start = address_of(self._chunks[-1])
        self.cells[LIMIT] = self._start + self._chunks[-1].nbytes

    def reset(self) -> None:
        """Forget the last call. Its chunks become one, so that the next needs no more."""
        if len(self._chunks) > 1:
            size = sum(chunk.nbytes for chunk in self._chunks)
            self._chunks.clear()
            self.grow(min(size, MAX_SCRATCH_BYTES // 2))
        self.cells[CURSOR] = self._start
        self.context = None
        self.kept.clear()
