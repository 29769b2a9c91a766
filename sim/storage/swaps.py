"""Refusing `t[0], t[1] = t[1], t[0]`, which would lose a row.

Rows, nested records, arrays and lists are live views, so the first store of that statement also changes
what the second one reads. Two separate statements make the same calls and are legitimate, so only the
caller's bytecode can tell the two cases apart.
"""

from __future__ import annotations

import dis
import sys
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from types import CodeType
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import ref

import numpy as np
from numpy.typing import NDArray

from ..schema.fields import Field
from ..subset import declaration_of
from .store import Store

if TYPE_CHECKING:
    from .records import Record

_MAX_CODES = 1024
_JUMPS = frozenset(dis.hasjrel)
_EXITS = ("RETURN", "RAISE", "RERAISE")


class _Place(NamedTuple):
    """Some columns of one row. It does not keep a finished match's state alive."""

    store: ref[Store]
    row: int
    columns: slice

    def memory(self) -> list[NDArray[Any]]:
        store = self.store()
        arrays = () if store is None else store._arrays[self.columns]
        return [array[self.row] if array.ndim > 1 else array[self.row : self.row + 1] for array in arrays]


def _place_of(row: Record, field: Field | None) -> _Place:
    first = row._first if field is None else row._first + field.first
    count = len(row._leaves if field is None else field.leaves)
    return _Place(ref(row._store), row._locate(), slice(first, first + count))


def _memory_of(value: Any) -> list[NDArray[Any]]:
    """The cells that a row, a list or an array reads. Other values have none."""
    if isinstance(getattr(value, "_store", None), Store):
        return _place_of(value, None).memory()
    if isinstance(getattr(value, "_field", None), Field):
        return _place_of(value._row, value._field).memory()
    if declaration := declaration_of(type(value)):
        return [cells for name in declaration.members for cells in _memory_of(getattr(value, name))]
    cells = getattr(value, "_data", value)
    return [cells] if isinstance(cells, np.ndarray) else []


def _later_stores(instructions: Sequence[dis.Instruction], start: int) -> Iterator[int]:
    """The offsets of the stores that follow the one at `start` in its statement.

    Their values are on the stack already, so each of them leaves it lower than it has been since.
    """
    depth = lowest = resume_at = 0
    for at in range(start + 1, len(instructions)):
        instruction = instructions[at]
        name = instruction.opname
        if instruction.offset < resume_at:
            continue
        if name.startswith(_EXITS) or (instruction.opcode in _JUMPS and "BACKWARD" in name):
            return
        if name == "JUMP_FORWARD":  # past the other half of a conditional expression
            resume_at = instruction.argval
        before = depth
        depth += dis.stack_effect(instruction.opcode, instruction.arg, jump=False)
        if (
            name == "COPY" or name.startswith("UNPACK")
        ) and before == lowest:  # one waiting value becomes several
            lowest = depth
        elif name == "STORE_FAST_LOAD_FAST" and before == lowest:
            lowest -= 1
        elif name.startswith("STORE") and depth < lowest:
            lowest = depth
            yield instruction.offset
        elif name.startswith("STORE") or depth < lowest:
            return


def _multiple_stores(code: CodeType) -> dict[int, list[int]]:
    """For each store of a statement that has several targets, the offsets of those before it."""
    instructions = list(dis.get_instructions(code))
    earlier: dict[int, list[int]] = {}
    for at, instruction in enumerate(instructions):
        if instruction.opname in ("STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE"):
            for later in _later_stores(instructions, at):
                earlier.setdefault(instruction.offset, [])
                earlier.setdefault(later, []).append(instruction.offset)
    return earlier


class _Function:
    """One function's statements with several targets, and what each of their stores last overwrote."""

    def __init__(self, code: CodeType) -> None:
        self.code = code  # kept, so that its id stays its own
        self.earlier = _multiple_stores(code)
        self.overwritten: dict[int, _Place] = {}


_functions: ContextVar[dict[int, _Function]] = ContextVar("functions")  # each thread has its own


def _function_of(code: CodeType) -> _Function:
    functions = _functions.get(None)
    if functions is None or len(functions) > _MAX_CODES:
        functions = {}
        _functions.set(functions)
    if id(code) not in functions:
        functions[id(code)] = _Function(code)
    return functions[id(code)]


def before_copy(value: object, row: Record, field: Field | None = None) -> None:
    """Raise if the statement that stores `value` in this row, or in a field of it, has overwritten `value`.

    Call it directly from the setter that the statement calls.
    """
    frame = sys._getframe(1).f_back
    if frame is None:
        return
    function = _function_of(frame.f_code)
    if frame.f_lasti not in function.earlier:
        return
    source = _memory_of(value)
    for offset in function.earlier[frame.f_lasti]:
        place = function.overwritten.get(offset)
        if place and any(np.shares_memory(old, cells) for old in place.memory() for cells in source):
            raise TypeError(
                f"{row._path(field.name if field else '')}: this assignment has already overwritten the "
                "value, which is a live view of the state; to swap, assign copies: copy.copy(row), "
                "or .copy() of an array or a list"
            )
    target = _place_of(row, field)
    if [x.__array_interface__ for x in source] == [x.__array_interface__ for x in target.memory()]:
        function.overwritten.pop(frame.f_lasti, None)  # a copy onto itself changes nothing
    else:
        function.overwritten[frame.f_lasti] = target
