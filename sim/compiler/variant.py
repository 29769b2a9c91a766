"""One function compiled for one set of argument types, and the calling of it."""

from __future__ import annotations

import linecache
from collections.abc import Sequence
from itertools import count
from struct import Struct
from types import NoneType, TracebackType
from typing import Any

import numpy as np

from ..context import Context
from ..errors import CompileError
from .backend import native
from .backend.ir import Dead, metadata
from .backend.memory import ADDRESSES, CALLED_AT, FAILED_AT, VALUES, Workspace, address_of
from .entry import Mismatch
from .frontend.statements import Translator
from .lowering import library, spatial  # noqa: F401  (the first and the last register their rules)
from .lowering.program import Place, Program
from .types import values as t
from .types.boundary import Packer, type_of, unpack

_REMEMBERED, _MAX_RETRIES = 256, 200
_idle: list[Workspace] = []


def refusal(message: str, trace: Sequence[Place]) -> CompileError:
    """The error for code that cannot be compiled, at the author's line."""
    place = trace[-1]
    lines = [f"{place.file}:{place.line}: cannot compile {place.function}: {message}"]
    lines += filter(str.strip, ["    " + linecache.getline(place.file, place.line).strip()])
    callers = (at for at in reversed(trace[:-1]) if at != place)
    return CompileError("\n".join([*lines, *(f"  called from {at.file}:{at.line}" for at in callers)]))


def place_of(function: Any) -> Place:
    return Place(function.__code__.co_filename, function.__code__.co_firstlineno, function.__name__)


def argument_types(function: Any, values: Sequence[Any]) -> list[t.Type]:
    try:
        return [type_of(value) for value in values]
    except t.Unsupported as error:
        raise refusal(f"in an argument, {error}", [place_of(function)]) from None


def _traceback(trace: Sequence[Place]) -> TracebackType | None:
    """Frames that show the author's lines, as if the interpreter had run them."""
    below = None
    for file, line, name in reversed(trace):
        code = compile("\n" * (line - 1) + "raise LookupError", file, "exec").replace(co_name=name)
        try:
            exec(code, {})
        except LookupError as error:
            assert error.__traceback__ and error.__traceback__.tb_next
            below = TracebackType(below, error.__traceback__.tb_next.tb_frame, -1, line)
    return below


def _translate(function: Any, kinds: Sequence[t.Type], program: Program) -> tuple[str, t.Type]:
    e, signature = Translator(program), t.Struct(tuple, tuple(kinds))
    arguments = t.members(t.Value(signature, tuple(e.read(VALUES + at) for at in range(signature.width))))
    try:
        plain, names = function.__code__.co_argcount, function.__code__.co_varnames
        result = e.call(
            function, *arguments[:plain], **dict(zip(names[plain:], arguments[plain:], strict=False))
        )
        e.give_back(result)
    except Dead:
        result = t.const(None)
    entry = f"define i64 {native.ENTRY}(i64 %workspace) {e.body_text()}"
    return "\n".join([*program.functions, entry, metadata(program.tags)]), result.type


class Variant:
    def __init__(self, function: Any, kinds: Sequence[t.Type]) -> None:
        lists: dict[Any, t.List] = {}
        literals: dict[Any, Any] = {}
        attempts = count()
        while True:
            self._program = Program(lists, literals)
            try:
                text, self._result = _translate(function, kinds, self._program)
                break
            except t.Retry:
                if next(attempts) > _MAX_RETRIES:
                    raise refusal("the types of its lists never settle", [place_of(function)]) from None
            except t.Unsupported as error:
                raise refusal(str(error), getattr(error, "trace", ()) or [place_of(function)]) from None
        self.kinds, self._code = tuple(kinds), native.build(text)
        self._addresses = np.array(list(self._program.addresses), np.int64)
        self._addresses_at = address_of(self._addresses)
        self.is_current = self._program.assumptions.hold
        self._write = Struct(f"{sum(kind.width for kind in kinds)}q").pack_into
        self._pads: dict[int, tuple[list[int], Any, Packer]] = {}
        self._seats: dict[Any, tuple[list[int], Packer]] = {}

    def _context(self, kind: Any, context: Context, call: Packer) -> list[int]:
        key = context.present, context.joined, context.left, context.rng, id(context.profiles)
        if (known := self._seats.get(key)) is None:
            if len(self._seats) >= _REMEMBERED:
                self._seats.clear()
            packer = Packer()
            known = self._seats[key] = packer.pack(kind, context)[1:], packer
            packer.kept.append(context.profiles)
        call.kept.append(known)  # another thread may clear the cache during this call
        return [context.frame, *known[0]]

    def _span(self, kind: t.Span, items: Any, call: Packer) -> list[int]:
        """The same tuple of pads comes again and again."""
        if (known := self._pads.get(id(items))) is None:
            if len(self._pads) >= _REMEMBERED:
                self._pads.clear()
            packer = Packer()
            known = self._pads[id(items)] = packer.pack(kind, items), items, packer
        call.kept.append(known)
        return known[0]

    def __call__(self, arguments: Sequence[Any]) -> Any:
        """Run the code. `Mismatch` means that it did not start, as the arguments do not suit it."""
        packer, context, words = Packer(), None, list[int]()
        for kind, argument in zip(self.kinds, arguments, strict=True):
            if type(kind) is t.Row and type(argument) is kind.cls:
                words += packer.row(argument)
            elif type(argument) is Context and kind.cls is Context:
                words += self._context(kind, context := argument, packer)
            elif type(kind) is t.Span and type(argument) is tuple and hasattr(kind.item.cls, "_code"):
                words += self._span(kind, argument, packer)
            else:
                words += packer.pack(kind, argument)
        if packer.frozen and self._program.writes:
            raise Mismatch  # the interpreter refuses the write, if it comes to that
        try:
            space = _idle.pop()
        except IndexError:  # asking first would leave another thread time to take the last one
            space = Workspace()
        try:
            space.services, space.context, cells = self._program.services, context, space.cells
            self._write(cells, 8 * VALUES, *words)
            cells[CALLED_AT] = -1
            cells[ADDRESSES] = self._addresses_at
            if self._code(space.address):
                raise self._failure(space)
            if self._result.cls is not NoneType:
                return unpack(self._result, iter(cells[VALUES : VALUES + self._result.width].tolist()))
        finally:
            space.reset()
            _idle.append(space)

    def _failure(self, space: Workspace) -> BaseException:
        sites, cells = self._program.sites, space.cells
        site = sites[cells[FAILED_AT]]
        if site.error:
            error = site.error(*cells[VALUES : VALUES + site.details].tolist())
        else:  # only Ctrl-C can end a callback before it has noted why
            error, space.error = space.error or KeyboardInterrupt(), None
        return error.with_traceback(
            _traceback((site if cells[CALLED_AT] < 0 else sites[cells[CALLED_AT]]).trace)
        )
