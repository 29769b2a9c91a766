"""Writing code in terms of typed values: conversions, failures, joins, and calls back into Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import Any, NoReturn

from ...numbers.fixed import RAW_MAX, RAW_MIN, overflow
from ..backend import memory
from ..backend.ir import CONSTANT, Block, Code, Dead, Part, Word, known, shown
from ..errors import Mismatch, Place, Unsupported
from ..runtime import unchecked
from ..source import unsupported_special
from ..types import values as t
from ..types.boundary import Packer, leaving, unpack
from ..types.classes import type_of
from ..types.unify import options, unify
from ..types.values import Value
from .program import Program, Site

Arm = Callable[[], Value | None]
_UNBOUND = Value(t.UNBOUND)
WORKSPACE = "workspace"  # the tag of its words
ITEMS = "items"  # the tag of the items of lists and spans


class Emitter(Code):
    """One function of a program. It returns 0, or else 1 with the failure's site in the workspace."""

    def __init__(self, program: Program) -> None:
        super().__init__(program.tags)
        self.program = program
        self.workspace = Word(self, "%workspace")
        self.can_fail = False
        self.variables: dict[str, Value] = {}  # of the Python function being translated
        self._addresses: dict[int, Part] = {}
        self.trusted = False  # in retick's own kernels, arithmetic wraps and indices are not checked

    # The frontend gives these three, since they need to know which source is being translated.

    def trace(self) -> tuple[Place, ...]:
        raise NotImplementedError

    def call(self, function: Any, /, *arguments: Value, **keywords: Value) -> Value:
        """Call a value, or a Python function."""
        raise NotImplementedError

    def list_type(self) -> t.List:
        """The type of the lists that are made at this place in the source."""
        raise NotImplementedError

    def kernel(self, function: Any, *parts: Part) -> Part:
        """`call`, from ints to an int."""
        result = self.call(function, *(t.scalar(t.INT, part) for part in parts))
        return 0 if result.type == t.NONE else self.ready(result).word

    def read(self, index: int) -> Part:
        return self.load(self.workspace, index, WORKSPACE)

    def write(self, index: int, *parts: Part) -> None:
        if len(parts) > memory.MAX_VALUES:
            raise Unsupported(f"at most {memory.MAX_VALUES} numbers pass to or from compiled code at once")
        for at, part in enumerate(parts, index):
            self.store(self.workspace, at, part, WORKSPACE)

    def leave(self, error: Callable[..., BaseException] | None, details: Sequence[Part]) -> None:
        """Return with a failure, and add this place to its trail."""
        self.write(memory.VALUES, *details)
        self.emit(
            f"call void @note_site(i64 %workspace, i64 {len(self.program.sites)}, i64 {memory.MAX_TRAIL})"
        )
        self.program.sites.append(Site(self.trace(), error, len(details)))
        self.emit("ret i64 1")
        self.can_fail = True

    def fail(self, error: Callable[..., BaseException] | None, *details: Part) -> NoReturn:
        """Raise `error(*details)` when the code gets here."""
        self.leave(error, details)
        raise Dead

    def require(self, condition: Part, error: Callable[..., BaseException] | None, *details: Part) -> None:
        if known(condition):
            if not condition:
                self.fail(error, *details)
            return
        passed, self.here = self.fork(condition, likely=True)
        self.leave(error, details)
        self.here = passed

    def checked(self, operation: str, a: Part, b: Part) -> Part:
        result, exact = self.overflowing(operation, a, b)
        if not self.trusted:
            self.require(exact, overflow)
        return result

    def python(self, function: Callable[..., Any], values: Sequence[Value], result: t.Type = t.NONE) -> Value:
        """Call `function(workspace, *values)` in the interpreter."""
        kinds = [value.type for value in values]
        for value in values:
            leaving(value.type, self.program.leaving)
        end = memory.VALUES + sum(kind.width for kind in kinds)

        def serve(workspace: memory.Workspace) -> None:
            parts = iter(workspace.cells[memory.VALUES : end].tolist())
            answer = function(workspace, *[unpack(kind, parts) for kind in kinds])
            if result.width:
                packer = Packer()
                workspace.words[memory.VALUES : memory.VALUES + result.width] = packer.pack(result, answer)
                workspace.kept += answer, packer

        self.write(memory.VALUES, *(part for value in values for part in value.parts))
        callback = self.value(f"inttoptr i64 {self.read(memory.CALLBACK)} to ptr")
        self.program.services.append(serve)
        self.require(self.value(f"call i64 {callback}(i64 {len(self.program.services) - 1})"), None)
        return Value(result, tuple(self.read(memory.VALUES + at) for at in range(result.width)))

    def give_back(self, value: Value) -> None:
        """End the entry function with a result for Python."""
        leaving(value.type, self.program.leaving)
        self.write(memory.VALUES, *value.parts)
        self.emit("ret i64 0")

    def allocate(self, size: Part) -> Part:
        """The address of this many bytes, which last until the call ends."""
        return self.kernel(unchecked.reserve, size)

    def check_signals(self) -> None:
        """Let Ctrl-C through. A raised exception is pending in Python when the call returns."""
        check = self.value(f"inttoptr i64 {self.read(memory.CHECK_SIGNALS)} to ptr")
        status = self.value(f"call i32 {check}() memory(inaccessiblemem: readwrite)")
        self.require(self.eq(self.value(f"sext i32 {status} to i64"), 0), None)

    def usable(self, value: Value, name: str = "this") -> Value:
        """The value itself, where it might also have been None or of another type."""
        kind = value.type
        if isinstance(kind, t.Clash):
            raise Unsupported(
                f"{name} is {kind.first} on one path and {kind.second} on another; "
                "use each in its own branch, or pass it to a helper there"
            )
        if isinstance(kind, t.Maybe):
            self.require(value.word, lambda: TypeError(f"expected a {kind.inner}, not None"))
            return self.usable(Value(kind.inner, value.parts[1:]))
        if special := unsupported_special(kind.cls):
            raise Unsupported(f"compiled code cannot use a {kind}, because of its own {special}")
        return value

    def present(self, value: Value) -> Value:
        """A usable value that is not None."""
        if value.type == t.NONE:  # in a loop it may be something else on a later turn
            self.fail(lambda: TypeError("expected a value, not None"))
        return self.usable(value)

    def alternatives(self, value: Value) -> list[tuple[Part, Value]]:
        """For each class or constant that a value may be: whether it is, and the value as just that."""
        kind = value.type
        parts = value.parts
        if kind is t.NUMBER:
            return [(1 ^ parts[1], t.scalar(t.FIXED, parts[0])), (parts[1], t.scalar(t.INT, parts[0] >> 16))]
        if not isinstance(kind, t.Whole | t.Choice | t.Either):
            return [(1, value)]
        which, rest = (parts[1], parts[:1]) if isinstance(kind, t.Whole) else (parts[0], parts[1:])
        return [(self.eq(which, at), Value(one, rest[: one.width])) for at, one in enumerate(options(kind))]

    def split(self, value: Value, use: Callable[[Value], Value | None]) -> Value:
        """Use a value once for each of its alternatives."""
        *first, (_, last) = self.alternatives(value)
        return self.cases(
            [(partial(_itself, holds), partial(use, one)) for holds, one in first], lambda: use(last)
        )

    def each(self, value: Value, use: Callable[[Value], Value | None]) -> Value:
        """Use a value that is there, once for each constant or command that it may be."""
        value = self.present(value)
        if isinstance(value.type, t.Choice | t.Either):
            return self.split(value, lambda one: use(self.usable(one)))
        return use(value) or t.const(None)

    def ready(self, value: Value) -> Value:
        """A usable value, with a constant turned into parts, and any mix of numbers as one."""
        value = self.present(value)
        kind = value.type
        if isinstance(kind, t.Const) and not isinstance(kind.obj, t.Transient):
            return self.coerce(value, type_of(kind.obj, literal=True))
        if isinstance(kind, t.Either) and t.is_number(kind.options[0]):
            return self.coerce(value, t.NUMBER)
        return value

    def scaled(self, part: Part) -> Part:
        """An int as a raw fixed-point value."""
        if known(part) and RAW_MIN <= part << 16 <= RAW_MAX:
            return part << 16
        raw, exact = self.overflowing("mul", part, 1 << 16)
        self.require(exact, overflow)  # in trusted code too, which may be storing an author's number
        return raw

    def coerce(self, value: Value, kind: t.Type) -> Value:
        """A value as a type that `unify` gave for it."""
        source = value.type
        if source is kind or source == kind or not kind.width:
            return Value(kind, value.parts[: kind.width])
        if isinstance(source, t.Const):
            if source.obj is not t.UNBOUND.obj and isinstance(kind, t.Maybe) and kind.absent == t.UNBOUND:
                return Value(kind, (1, *self.coerce(value, kind.inner).parts))
            self.program.constants.kept.append(source.obj)
            try:
                return Value(kind, tuple(map(self.lasting, self.program.constants.pack(kind, source.obj))))
            except Mismatch:
                raise Unsupported(f"compiled code cannot hold {source.obj!r:.40} as {kind}") from None
        if isinstance(kind, t.Maybe):
            if not isinstance(source, t.Maybe) or source.absent != kind.absent:
                return Value(kind, (1, *self.coerce(value, kind.inner).parts))
            parts = [self.select(value.word, part, 0) for part in value.parts[1:]]
            return Value(
                kind, (value.word, *self.coerce(Value(source.inner, tuple(parts)), kind.inner).parts)
            )
        if isinstance(kind, t.Struct):
            return Value(kind, t.struct(kind.cls, map(self.coerce, t.members(value), kind.items)).parts)
        if isinstance(kind, t.Span):
            address = self.allocate(8 * kind.item.width * len(items := t.members(value)))
            for at, part in enumerate(part for item in items for part in self.coerce(item, kind.item).parts):
                self.store(address, at, part, ITEMS)
            return Value(kind, (address, len(items)))
        if isinstance(source, t.Whole | t.Choice | t.Either) or source is t.NUMBER:
            return self._from_several(value, kind)
        if isinstance(kind, t.Whole):
            return Value(kind, (value.word, kind.options.index(source.cls)))
        if isinstance(kind, t.Either):
            return Value(
                kind, (kind.options.index(source), *value.parts) + (0,) * (kind.width - 1 - source.width)
            )
        if kind is t.NUMBER:
            return Value(kind, (value.word, 0) if source == t.FIXED else (self.scaled(value.word), 1))
        return Value(kind, value.parts)

    def _from_several(self, value: Value, kind: t.Type) -> Value:
        parts: tuple[Part, ...] = (0,) * kind.width
        for holds, one in self.alternatives(value):
            harmless = Value(one.type, tuple(self.select(holds, part, 0) for part in one.parts))
            converted = self.coerce(harmless, kind).parts
            parts = tuple(self.select(holds, new, old) for new, old in zip(converted, parts, strict=True))
        return Value(kind, parts)

    def lasting(self, part: int) -> Part:
        """A constant as it is, or if it is an address, as read from the table that each call is given."""
        if type(part) is not memory.Address:
            return part
        if part not in self._addresses:
            place = self.program.addresses.setdefault(part, len(self.program.addresses))
            with self.inside(self.prologue):
                self._addresses[part] = self.load(self.read(memory.ADDRESSES), place, CONSTANT)
        return self._addresses[part]

    def choose(self, condition: Part, yes: Value, no: Value) -> Value:
        kind = unify(yes.type, no.type)
        pairs = zip(self.coerce(yes, kind).parts, self.coerce(no, kind).parts, strict=True)
        return Value(kind, tuple(self.select(condition, a, b) for a, b in pairs))

    def branch(self, condition: Part, yes: Arm, no: Arm) -> Value:
        """An `if` whose arms may assign variables, give a value, or not return at all."""
        if known(condition):
            return (yes if condition else no)() or t.const(None)
        return self.cases([(lambda: condition, yes)], no)

    def cases(self, arms: Iterable[tuple[Callable[[], Part], Arm]], otherwise: Arm) -> Value:
        """The same with any number of `elif`: each arm comes with what writes its test."""
        join = Join(self)
        with suppress(Dead):
            for test, arm in arms:
                condition = test()
                if not known(condition):
                    before = self.variables
                    self.here, other = self.fork(condition)
                    self.variables = dict(before)
                    with suppress(Dead):
                        join.arrive(arm())
                    self.here = other
                    self.variables = dict(before)
                elif condition:
                    otherwise = arm
                    break
            join.arrive(otherwise())
        return join.land()


def _itself(part: Part) -> Part:
    return part


class Slots:
    """Where a value of one type waits while control moves between blocks."""

    def __init__(self, emitter: Emitter, kind: t.Type) -> None:
        self._emitter = emitter
        self.type = kind
        self._slots = [emitter.slot() for _ in range(kind.width)]

    def put(self, value: Value) -> None:
        for slot, part in zip(self._slots, self._emitter.coerce(value, self.type).parts, strict=True):
            self._emitter.put(slot, part)

    def get(self) -> Value:
        return Value(self.type, tuple(map(self._emitter.get, self._slots)))


class Join:
    """A place where paths meet, each with its own variables and a value."""

    def __init__(self, emitter: Emitter, *, variables: bool = True) -> None:
        self._emitter = emitter
        self._variables = variables
        self.paths: list[tuple[Block, dict[str, Value]]] = []

    def arrive(self, value: Value | None = None) -> None:
        """Add the present path. The caller must go on in another block."""
        variables = self._emitter.variables if self._variables else {}
        self.paths.append((self._emitter.here, {**variables, "": value or t.const(None)}))

    def land(self) -> Value:
        """Go on after the paths have met."""
        e = self._emitter
        if not self.paths:
            raise Dead
        if len(self.paths) == 1:
            e.here, variables = self.paths[0]
            merged = dict(variables)
        else:
            merged = self._merged()
        result = merged.pop("")
        if self._variables:
            e.variables = merged
        return result

    def _merged(self) -> dict[str, Value]:
        e = self._emitter
        same: dict[str, Value] = {}
        waiting: dict[str, Slots] = {}
        for name in dict.fromkeys(name for _, variables in self.paths for name in variables):
            first, *others = [variables.get(name, _UNBOUND) for _, variables in self.paths]
            others = [value for value in others if value is not first and not _alike(value, first)]
            if others:
                waiting[name] = Slots(e, reduce(unify, [value.type for value in others], first.type))
            else:
                same[name] = first
        end = e.block()
        for e.here, variables in self.paths:
            for name, slots in waiting.items():
                slots.put(variables.get(name, _UNBOUND))
            e.goto(end)
        e.here = end
        return same | {name: slots.get() for name, slots in waiting.items()}


def _alike(a: Value, b: Value) -> bool:
    return a.type == b.type and list(map(shown, a.parts)) == list(map(shown, b.parts))
