"""One function compiled for one set of argument types, and the calling of it."""

from __future__ import annotations

import linecache
import warnings
from collections.abc import Sequence
from struct import Struct
from types import NoneType, TracebackType
from typing import Any

import numpy as np

from ..context import Context
from ..errors import CompileError
from ..storage.state import State
from .backend import native
from .backend.memory import ADDRESSES, TRAIL, VALUES, Address, Workspace, address_of
from .errors import Mismatch, Place, Unsupported
from .frontend.translator import translate
from .lowering.linking import Linkage
from .types import values as t
from .types.boundary import Packer, unpack
from .types.classes import type_of

_REMEMBERED = 256
_MOST_ITEMS_CHECKED_QUIETLY = 1000
_idle: list[Workspace] = []
# The words of a call's arguments, the context if it is among them, and what keeps their memory alive.
_Packed = tuple[bytes, Any, Packer]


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
    except Unsupported as error:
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


def _warn_if_slow_to_check(function: Any, constant: Any) -> None:
    if len(constant) > _MOST_ITEMS_CHECKED_QUIETLY:
        place = place_of(function)
        warnings.warn_explicit(
            f"{place.function} reads a {type(constant).__name__} of {len(constant):,} items, "
            "which every call must check for changes; a tuple or an rt.IntArray needs no check",
            RuntimeWarning,
            place.file,
            place.line,
        )


def _are_pads(kind: t.Type) -> bool:
    return type(kind) is t.Span and hasattr(kind.item.cls, "_code")


def _is_step(kinds: Sequence[t.Type]) -> bool:
    return (
        len(kinds) == 3
        and issubclass(kinds[0].cls, State)
        and _are_pads(kinds[1])
        and kinds[2].cls is Context
    )


class Variant:
    def __init__(self, function: Any, kinds: Sequence[t.Type]) -> None:
        self._function = function
        try:
            text, self._result, self._program = translate(function, kinds)
        except Unsupported as error:
            raise refusal(str(error), error.trace or [place_of(function)]) from None
        except RecursionError:
            raise refusal("it is nested too deeply; split it up", [place_of(function)]) from None
        self._check_overridden(self._program.constants)
        _warn_if_slow_to_check(function, self._program.assumptions.largest())
        self.kinds = tuple(kinds)
        self._code = native.build(text)
        self._addresses = np.array(
            [*self._program.addresses, 0], np.int64
        )  # never empty, so no two share one
        self._addresses_at = address_of(self._addresses)
        self._services = {**self._program.linked_services, self._addresses_at: self._program.services}
        self.is_current = self._program.assumptions.hold
        self._as_bytes = Struct(f"{sum(kind.width for kind in kinds)}q").pack
        self._place = slice(8 * VALUES, 8 * (VALUES + sum(kind.width for kind in kinds)))
        self._is_step = _is_step(kinds)
        self._frame_at = VALUES + sum(kind.width for kind in kinds[:2])  # if it is a step
        self._pads: dict[int, tuple[list[int], Any, Packer]] = {}
        self._seats: dict[Any, tuple[list[int], Packer]] = {}

    def linkage(self) -> Linkage:
        """How other compiled code calls this."""
        entry = Address(native.address_of_entry(self._code))
        table = Address(self._addresses_at)
        return Linkage(
            self.kinds, self._result, self._program.writes, entry, table, self._services, self._fail
        )

    def _fail(self, space: Workspace) -> None:
        error = self._failure(space)
        space.cells[TRAIL] = 0  # the caller's own trail starts here
        raise error

    def _check_overridden(self, packer: Packer) -> None:
        for cls, name in packer.overridden:
            if (cls, name) in self._program.class_reads or any(
                kind.cls is cls for kind in self._program.leaving
            ):
                message = (
                    f"a {cls.__name__} has its own {name}, which is not one of its fields; make it a field"
                )
                raise refusal(message, [place_of(self._function)])

    def _context(self, kind: Any, context: Context, call: Packer) -> list[int]:
        key = context.present, context.joined, context.left, context.focus, context.rng, id(context.profiles)
        if (known := self._seats.get(key)) is None:
            if len(self._seats) >= _REMEMBERED:
                self._seats.clear()
            packer = Packer()
            known = self._seats[key] = packer.pack(kind, context)[1:], packer
            packer.kept.append(context.profiles)
        call.kept.append(known)  # another thread may clear the cache during this call
        return [context.frame, *known[0]]

    def _span(self, kind: t.Type, items: Any, call: Packer) -> list[int]:
        """The same tuple of pads comes again and again."""
        if (known := self._pads.get(id(items))) is None:
            if len(self._pads) >= _REMEMBERED:
                self._pads.clear()
            packer = Packer()
            known = self._pads[id(items)] = packer.pack(kind, items), items, packer
        call.kept.append(known)
        return known[0]

    def _pack(self, arguments: Sequence[Any]) -> _Packed:
        packer = Packer()
        context = None
        words: list[int] = []
        for kind, argument in zip(self.kinds, arguments, strict=True):
            if type(kind) is t.Row and type(argument) is kind.cls:
                words += packer.row(argument)
            elif type(argument) is Context and kind.cls is Context and argument._gate.is_open:
                context = argument
                words += self._context(kind, context, packer)
            elif type(argument) is tuple and _are_pads(kind):
                words += self._span(kind, argument, packer)
            else:
                words += packer.pack(kind, argument)
        if packer.overridden:
            self._check_overridden(packer)
        if packer.frozen and self._program.writes:
            raise Mismatch  # the interpreter refuses the write, if it comes to that
        return self._as_bytes(*words), context, packer

    def _pack_step(self, world: Any, pads: Any, context: Any) -> _Packed:
        """On most frames a step is given what it was given before, apart from the frame's number.

        The context keeps those words, so that they go when their match does.
        """
        if type(context) is not Context or not context._gate.is_open or context.joined or context.left:
            return self._pack((world, pads, context))
        key = self, id(world), id(pads), context.present, context.focus, id(context.profiles)
        if (known := context._packed.get(key)) is None:
            known = self._pack((world, pads, context))
            if world._gate is context._gate:
                if len(context._packed) >= _REMEMBERED:
                    context._packed.clear()
                known[2].kept.append(world)
                context._packed[key] = known[0], None, known[2]
        return known[0], context, known[2]

    def __call__(self, arguments: Sequence[Any]) -> Any:
        """Run the code. `Mismatch` means that it did not start, as the arguments do not suit it."""
        words, context, _kept = self._pack_step(*arguments) if self._is_step else self._pack(arguments)
        try:
            space = _idle.pop()
        except IndexError:  # asking first would leave another thread time to take the last one
            space = Workspace()
        try:
            space.services = self._services
            space.context = context
            space.bytes[self._place] = words
            cells = space.cells
            if self._is_step:
                cells[self._frame_at] = context.frame
            cells[TRAIL] = 0
            cells[ADDRESSES] = self._addresses_at
            if self._code(space.address):
                raise self._failure(space)
            if self._result.cls is not NoneType:
                return unpack(self._result, iter(cells[VALUES : VALUES + self._result.width].tolist()))
        finally:
            space.reset()
            _idle.append(space)

    def _failure(self, space: Workspace) -> BaseException:
        sites = self._program.sites
        cells = space.cells
        trail = [sites[number] for number in cells[TRAIL + 1 : TRAIL + 1 + cells[TRAIL]].tolist()]
        site = trail[0]
        if site.error:
            error = site.error(*cells[VALUES : VALUES + site.details].tolist())
        else:  # only Ctrl-C can end a callback before it has noted why
            error = space.error or KeyboardInterrupt()
            space.error = None
        return error.with_traceback(_traceback([place for step in reversed(trail) for place in step.trace]))
