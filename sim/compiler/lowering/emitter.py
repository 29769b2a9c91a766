"""Writing code in terms of typed values: conversions, failures, joins, and calls back into Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ...numbers.fixed import RAW_MAX, RAW_MIN, overflow
from ..backend import memory
from ..backend.ir import CONSTANT, Block, Code, Dead, Part, Word, known, shown
from ..entry import Mismatch
from ..source import unsupported_special
from ..types import values as t
from ..types.boundary import Packer, check_leaving, type_of, unpack
from ..types.unify import lifted, options, unify
from ..types.values import Unsupported, Value
from .program import Place, Program, Site

_WORKSPACE = "workspace"  # the tag of its words


class Emitter(Code):
    """One function of a program. It returns 0, or else 1 with the failure's site in the workspace."""

    def __init__(self, program: Program) -> None:
        super().__init__(program.tags)
        self.program, self.workspace, self.can_fail = program, Word(self, "%workspace"), False
        self.variables: dict[str, Value] = {}  # of the Python function being translated
        self._addresses: dict[int, Part] = {}
        self.trusted = False  # in retick's own kernels, arithmetic wraps and indices are not checked

    def trace(self) -> tuple[Place, ...]:
        raise NotImplementedError

    def call(self, function: Any, /, *arguments: Value, **keywords: Value) -> Value:
        """Call a value, or a Python function, which is compiled in place."""
        raise NotImplementedError

    def routine(self, function: Any, *arguments: Value) -> Value:
        """Call one of retick's functions, which is compiled once for these types."""
        raise NotImplementedError

    def new_list(self) -> Value:
        raise NotImplementedError

    def kernel(self, function: Any, *parts: Part) -> Part:
        """`routine`, from ints to an int."""
        result = self.routine(function, *(t.scalar(t.INT, part) for part in parts))
        return 0 if result.type == t.NONE else self.ready(result).word

    def read(self, index: int) -> Part:
        return self.load(self.workspace, index, _WORKSPACE)

    def write(self, index: int, *parts: Part) -> None:
        if len(parts) > memory.MAX_VALUES:
            raise Unsupported(f"at most {memory.MAX_VALUES} numbers pass to or from compiled code at once")
        for at, part in enumerate(parts, index):
            self.store(self.workspace, at, part, _WORKSPACE)

    def leave(self, word: int, error: Callable[..., BaseException] | None, details: Sequence[Part]) -> None:
        self.write(memory.VALUES, *details)
        self.write(word, len(self.program.sites))
        self.program.sites.append(Site(self.trace(), error, len(details)))
        self.emit("ret i64 1")
        self.can_fail = True

    def fail(self, error: Callable[..., BaseException] | None, *details: Part) -> NoReturn:
        """Raise `error(*details)` when the code gets here."""
        self.leave(memory.FAILED_AT, error, details)
        raise Dead

    def require(self, condition: Part, error: Callable[..., BaseException] | None, *details: Part) -> None:
        if known(condition):
            if not condition:
                self.fail(error, *details)
            return
        self.here, failed = self.fork(condition, likely=True)
        with self.inside(failed):
            self.leave(memory.FAILED_AT, error, details)

    def checked(self, operation: str, a: Part, b: Part) -> Part:
        result, exact = self.overflowing(operation, a, b)
        if not self.trusted:
            self.require(exact, overflow)
        return result

    def python(self, function: Callable[..., Any], values: Sequence[Value], result: t.Type = t.NONE) -> Value:
        """Call `function(workspace, *values)` in the interpreter."""
        kinds = [value.type for value in values]
        for value in values:
            check_leaving(value.type)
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
        check_leaving(value.type)
        self.write(memory.VALUES, *value.parts)
        self.emit("ret i64 0")

    def allocate(self, size: Part) -> Part:
        """The address of this many bytes, which last until the call ends."""
        size = (size + 7) & -8
        room = self.read(memory.LIMIT) - self.read(memory.CURSOR)

        def grow() -> int:
            self.python(memory.Workspace.grow, [t.scalar(t.INT, size)])
            return 0

        self.usually(self.below(size, room), lambda: 0, grow)
        address = self.read(memory.CURSOR)
        self.write(memory.CURSOR, address + size)
        return address

    def check_signals(self) -> None:
        """Let Ctrl-C through. A raised exception is pending in Python when the call returns."""
        check = self.value(f"inttoptr i64 {self.read(memory.CHECK_SIGNALS)} to ptr")
        status = self.value(f"call i32 {check}() memory(inaccessiblemem: readwrite)")
        self.require(self.eq(self.value(f"sext i32 {status} to i64"), 0), None)

    def usable(self, value: Value, name: str = "this") -> Value:
        """The value itself, where it might also have been None or of another type."""
        kind = value.type
        if isinstance(kind, t.Clash):
            raise Unsupported(f"{name} is {kind.first} on one path and {kind.second} on another")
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

    def each(self, value: Value, use: Callable[[Value], Value]) -> Value:
        """Use a value that is there, once for each constant that it may be."""
        value = self.present(value)

        def among(choices: tuple[t.Const, ...], at: int) -> Value:
            if at + 1 == len(choices):
                return use(Value(choices[at]))
            return self.branch(
                self.eq(value.word, at), lambda: use(Value(choices[at])), lambda: among(choices, at + 1)
            )

        return among(value.type.options, 0) if isinstance(value.type, t.Choice) else use(value)

    def ready(self, value: Value) -> Value:
        """A usable value, with a constant turned into parts."""
        value = self.present(value)
        if isinstance(value.type, t.Const) and not isinstance(value.type.obj, t.Transient):
            return self.coerce(value, type_of(value.type.obj, literal=True))
        return value

    def scaled(self, part: Part) -> Part:
        """An int as a raw fixed-point value."""
        if known(part) and RAW_MIN <= part << 16 <= RAW_MAX:
            return part << 16
        return self.checked("mul", part, 1 << 16)

    def coerce(self, value: Value, kind: t.Type) -> Value:
        """A value as a type that `unify` gave for it."""
        source = value.type
        if source == kind or not kind.width:
            return Value(kind, value.parts[: kind.width])
        if isinstance(source, t.Const):
            if source.obj is not t.UNBOUND.obj and isinstance(kind, t.Maybe) and kind.absent == t.UNBOUND:
                return Value(kind, (1, *self.coerce(value, kind.inner).parts))
            self.program.constants.kept.append(source.obj)
            try:
                return Value(kind, tuple(map(self._lasting, self.program.constants.pack(kind, source.obj))))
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
        if isinstance(kind, t.Whole | t.Choice):
            which: Part = 0
            for at, option in enumerate(options(source)):
                now = kind.options.index(option)
                which = self.select(self.eq(value.parts[-1], at), now, which) if at else now
            return Value(kind, (value.word, which)[-kind.width :])
        if kind is t.NUMBER:
            return Value(kind, (value.word, 0) if source == t.FIXED else (self.scaled(value.word), 1))
        return Value(kind, value.parts)

    def _lasting(self, part: int) -> Part:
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

    def branch(
        self, condition: Part, yes: Callable[[], Value | None], no: Callable[[], Value | None]
    ) -> Value:
        """An `if` whose arms may assign variables, give a value, or not return at all."""
        if known(condition):
            return (yes if condition else no)() or t.const(None)
        join, before = Join(self), self.variables
        for block, arm in zip(self.fork(condition), (yes, no), strict=True):
            self.here, self.variables = block, dict(before)
            try:
                join.arrive(arm() or t.const(None))
            except Dead:
                continue
        return join.land()


class Slots:
    """Where a value of one type waits while control moves between blocks."""

    def __init__(self, emitter: Emitter, kind: t.Type) -> None:
        self._emitter, self.type = emitter, kind
        self._slots = [emitter.slot() for _ in range(kind.width)]

    def put(self, value: Value) -> None:
        for slot, part in zip(self._slots, self._emitter.coerce(value, self.type).parts, strict=True):
            self._emitter.put(slot, part)

    def get(self) -> Value:
        return Value(self.type, tuple(map(self._emitter.get, self._slots)))


def variable_type(kind: t.Type) -> t.Type:
    """The type for a variable that starts as this one and is assigned in a loop."""
    return lifted(kind) if kind.cls is not tuple else kind


class Join:
    """A place where paths meet, each with its own variables and a value."""

    def __init__(self, emitter: Emitter, *, variables: bool = True) -> None:
        self._emitter, self._variables = emitter, variables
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
        waiting: dict[str, Any] = {}
        for name in dict.fromkeys(name for _, variables in self.paths for name in variables):
            values = [variables.get(name, Value(t.UNBOUND)) for _, variables in self.paths]
            kind = values[0].type
            for value in values[1:]:
                kind = unify(kind, value.type)
            same = len({(value.type, *map(shown, value.parts)) for value in values}) == 1
            waiting[name] = values[0] if same else Slots(e, kind)
        end = e.block()
        for e.here, variables in self.paths:
            for name, slots in waiting.items():
                if isinstance(slots, Slots):
                    slots.put(variables.get(name, Value(t.UNBOUND)))
            e.goto(end)
        e.here = end
        merged = {name: held.get() if isinstance(held, Slots) else held for name, held in waiting.items()}
        result: Value = merged.pop("")
        if self._variables:
            e.variables = merged
        return result
