"""Attributes and calls. A function's body is translated in place, once for each call."""

from __future__ import annotations

import ast
import dataclasses
import inspect
from dataclasses import dataclass
from enum import Enum, EnumType
from types import FunctionType, MethodType, ModuleType
from typing import Any

from ...errors import no_such
from ...numbers.fixed import Fixed
from ...numbers.vec2 import Vec2
from ...schema.forms import Form
from ...schema.inputs import Input
from ...storage.records import FieldRef, Record
from ..backend.ir import Dead, Word, shown
from ..backend.memory import CALLED_AT
from ..entry import Compiled
from ..lowering import rows
from ..lowering.arithmetic import whole
from ..lowering.emitter import Join
from ..lowering.program import Routine
from ..lowering.rules import PURE, RULES
from ..runtime import unchecked
from ..source import Definition, definition, is_authored, is_foreign, is_ours, names, unsupported_special
from ..types import values as t
from ..types.boundary import field_names
from ..types.values import Unsupported, Value
from .scopes import Scope, Scopes, checked_constant

MAX_INSTRUCTIONS = 400_000
_MISSING = object()
_RARE = unchecked.scaled_ratio, unchecked.grow_list


@dataclass(eq=False)
class LocalFunction(t.Transient):
    node: Definition
    parent: Scope
    defaults: dict[str, Value]


def _name(function: Any) -> str:
    name = getattr(function, "__qualname__", type(function).__name__).rpartition("<locals>.")[2]
    module = getattr(function, "__module__", None)
    return f"{module}.{name}" if is_foreign(function) and module != "builtins" else name


def _rule(function: Any) -> Any:
    try:
        return RULES.get(function)
    except TypeError:
        return None


def _bound(
    node: Definition, defaults: dict[str, Value], given: Any, keywords: Any, name: str
) -> dict[str, Value]:
    spec, kinds = node.args, inspect.Parameter
    if spec.kwarg:
        raise Unsupported(f"{name}: compiled code cannot take **{spec.kwarg.arg}")
    groups = (
        (spec.posonlyargs, kinds.POSITIONAL_ONLY),
        (spec.args, kinds.POSITIONAL_OR_KEYWORD),
        ([spec.vararg] if spec.vararg else [], kinds.VAR_POSITIONAL),
        (spec.kwonlyargs, kinds.KEYWORD_ONLY),
    )
    parameters = [
        kinds(a.arg, kind, default=defaults.get(a.arg, kinds.empty)) for group, kind in groups for a in group
    ]
    try:
        bound = inspect.Signature(parameters).bind(*given, **keywords)
    except TypeError as error:
        raise Unsupported(f"{name}: {error}") from None
    bound.apply_defaults()
    return {key: t.struct(tuple, v) if isinstance(v, tuple) else v for key, v in bound.arguments.items()}


class Calls(Scopes):
    def body(self, node: Definition) -> Value:
        """Translate a function's body, and return what its end gives."""
        raise NotImplementedError

    def attribute(self, value: Value, name: str) -> Value:
        return self.each(value, lambda one: self._attribute_of(one, name))

    def _attribute_of(self, value: Value, name: str) -> Value:
        kind = value.type
        if is_authored(getattr(method := getattr(kind.cls, name, None), "fget", method)):
            self.program.assumptions.attribute(kind.cls, name)
        if isinstance(kind, t.Const):
            return self._constant_attribute(value, kind.obj, name)
        if isinstance(kind, t.Row) and (field := rows.read_field(self, value, name)):
            return field
        if isinstance(kind, t.Struct) and name in kind.names:
            return t.members(value)[kind.names.index(name)]
        if t.is_enum(kind.cls) and name == "value":
            return t.scalar(t.INT, value.word)
        if (issubclass(kind.cls, Form) and name in kind.cls._fields) or (
            issubclass(kind.cls, Input) and name in kind.cls._names()
        ):
            raise Unsupported(f"{kind}.{name} holds text or commands; read it in an interpreted function")
        found = inspect.getattr_static(kind.cls, name, _MISSING)
        if isinstance(found, property) and found.fget:
            return self.call(found if _rule(found) else found.fget, value)
        if isinstance(found, FunctionType) or (
            inspect.ismethoddescriptor(found) and callable(found) and not isinstance(found, staticmethod)
        ):
            return t.struct(t.Method, (t.const(found), value))
        if found is _MISSING and issubclass(kind.cls, Record):
            raise Unsupported(
                no_such(str(kind), name, [*kind.cls._fields, *getattr(kind.cls, "_containers", ())])
            )
        if found is _MISSING or inspect.isdatadescriptor(found):
            raise Unsupported(f"in compiled code, {kind} has no attribute {name!r}")
        return self._constant_attribute(t.const(kind.cls), kind.cls, name)

    def _constant_attribute(self, value: Value, obj: Any, name: str) -> Value:
        found = inspect.getattr_static(type(obj), name, None)
        if isinstance(obj, Record):
            raise Unsupported("this row is outside the state; pass it as an argument")
        if not isinstance(obj, type | ModuleType | FieldRef):
            if isinstance(found, FunctionType) or _rule(found):
                return (
                    self.call(found, value)
                    if isinstance(found, property)
                    else t.struct(t.Method, (t.const(found), value))
                )
            if isinstance(found, property) and not is_ours(found.fget) and not is_foreign(found.fget):
                return self.call(found.fget, value)
        try:
            result = getattr(obj, name)
        except AttributeError as error:
            raise Unsupported(
                f"{value.type} has no attribute {name!r}" if str(error) == name else str(error)
            ) from None
        settled = isinstance(obj, FieldRef | Fixed | Vec2) or isinstance(result, FieldRef)
        if isinstance(obj, Enum | EnumType):  # an enum's members are fixed, but not their own attributes
            settled = name in ("name", "value") if isinstance(obj, Enum) else name in obj.__members__
        library = isinstance(obj, ModuleType) and obj.__name__ in ("math", __name__.partition(".")[0])
        if not (settled or library or isinstance(obj, tuple) or is_ours(self.scope.function)):
            if getattr(obj, name) is result:
                self.program.assumptions.attribute(obj, name)
            elif not callable(result):
                raise Unsupported(f"{name} is not the same object each time it is read")
        return checked_constant(result)

    def call(self, function: Any, /, *arguments: Value, **keywords: Value) -> Value:
        if isinstance(function, Value):
            function = self.present(function)
            if isinstance(function.type, t.Choice):
                return self.each(function, lambda one: self.call(one, *arguments, **keywords))
            if function.type.cls is t.Method:
                return self.call(*t.members(function), *arguments, **keywords)
            if not isinstance(function.type, t.Const):
                raise Unsupported(f"a {function.type} cannot be called")
            function = function.type.obj
        if isinstance(function, Compiled):
            function = function.__wrapped__
        if isinstance(function, MethodType) and not is_foreign(function):
            return self.call(function.__func__, t.const(function.__self__), *arguments, **keywords)
        if (folded := self._folded(function, arguments, keywords)) is not None:
            return folded
        if writer := _rule(function):
            try:
                inspect.signature(writer).bind(self, *arguments, **keywords)
            except TypeError as error:
                raise Unsupported(f"in compiled code, {_name(function)}() {error}") from None
            result: Value = writer(self, *arguments, **keywords)
            return result
        if isinstance(function, type):
            return self._construct(function, arguments, keywords)
        if isinstance(function, LocalFunction):
            scope = Scope(function.parent.function, function.node, function.parent)
            return self._inline(
                scope, _bound(function.node, function.defaults, arguments, keywords, "function")
            )
        if not isinstance(function, FunctionType) or is_foreign(function):
            raise Unsupported(f"compiled code cannot call {_name(function)}")
        return self._call_source(function, arguments, keywords)

    def _folded(self, function: Any, arguments: Any, keywords: Any) -> Value | None:
        """The result of a pure function of constants. One that raises is left to raise at run time."""
        kinds = [value.type for value in (*arguments, *keywords.values())]
        plain = all(isinstance(k, t.Const) and isinstance(k.obj, int | str | Fixed | Vec2) for k in kinds)
        if not plain or not any(function is pure for pure in PURE):
            return None
        try:
            result = function(
                *(a.type.obj for a in arguments), **{k: v.type.obj for k, v in keywords.items()}
            )
        except (ArithmeticError, TypeError, ValueError) as error:
            if isinstance(error, TypeError) or any(kind.cls is str for kind in kinds):
                raise Unsupported(str(error)) from None
            return None
        return checked_constant(result)

    def _call_source(self, function: FunctionType, arguments: Any, keywords: Any) -> Value:
        node = definition(function)
        positional = [parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args)]
        defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
        defaults |= function.__kwdefaults__ or {}
        if not is_ours(function):
            self.program.assumptions.attribute(function, "__code__")
            self.program.assumptions.contents(tuple(defaults.values()))
        values = {name: t.const(default) for name, default in defaults.items()}
        variables = _bound(node, values, arguments, keywords, _name(function))
        try:
            return self._inline(Scope(function, node), variables)
        except Unsupported as error:
            internal = is_ours(function) and not function.__globals__.get("COMPILABLE") and self.stack
            if internal and not is_ours(self.scope.function):
                kinds = ", ".join(str(value.type) for value in arguments)
                error.args = (f"compiled code cannot call {function.__name__}({kinds})",)
            raise

    def _inline(self, scope: Scope, variables: dict[str, Value]) -> Value:
        node: Any = scope.node
        if sum(outer.node is node for outer in self.stack) > 3 * is_ours(scope.function):
            raise Unsupported(f"{scope.function.__name__} calls itself; compiled code needs a loop instead")
        if self.size > MAX_INSTRUCTIONS:
            raise Unsupported("this is too much code to compile as one function; compile its parts instead")
        scope.locals, scope.variables = frozenset((*variables, *names(node, ast.Store))), variables
        scope.returns = returns = Join(self, variables=False)
        try:
            with self.entered(scope):
                returns.arrive(self.body(node))
        except Dead:
            pass
        scope.open = False
        return returns.land()

    def _construct(self, cls: type, arguments: Any, keywords: dict[str, Value]) -> Value:
        if t.is_enum(cls) and len(arguments) == 1 and not keywords and not unsupported_special(cls):
            number = whole(self, arguments[0])
            self.require(
                rows.is_member(self, number, cls),
                lambda n: ValueError(f"{n} is not a valid {cls.__name__}"),
                number,
            )
            return t.scalar(t.Scalar(cls), number)
        if issubclass(cls, Record) and not arguments:
            values = [self.usable(value) for value in keywords.values()]
            return self.python(lambda _, *v: cls(**dict(zip(keywords, v, strict=True))), values, t.Row(cls))
        fields = field_names(cls)
        own = (getattr(cls, name, None) for name in ("__init__", "__new__", "__post_init__"))
        if fields is None or any(map(is_authored, own)) or unsupported_special(cls):
            raise Unsupported(f"compiled code cannot make a {_name(cls)}")
        try:
            bound = inspect.signature(cls).bind(*arguments, **keywords)
        except TypeError as error:
            raise Unsupported(f"{cls.__name__}: {error}") from None
        defaults = getattr(cls, "_field_defaults", None)
        if defaults is None:
            defaults = {
                f.name: f.default for f in dataclasses.fields(cls) if f.default is not dataclasses.MISSING
            }
        given = {name: t.const(default) for name, default in defaults.items()} | bound.arguments
        if given.keys() != set(fields):
            raise Unsupported(f"compiled code needs every field of {cls.__name__} that has no plain default")
        return t.struct(cls, [given[name] for name in fields], fields)

    def routine(self, function: Any, *arguments: Value) -> Value:
        kinds = tuple(argument.type for argument in arguments)
        if (function, kinds) not in self.program.routines:
            self.program.routines[function, kinds] = type(self)(self.program)._define(function, kinds)
        name, result, can_fail = self.program.routines[function, kinds]
        out = self.slot(result.width + 1 if result else 1)
        parts = "".join(f", i64 {shown(part)}" for argument in arguments for part in argument.parts)
        failed = self.value(f"call i64 {name}(i64 %workspace, ptr {out}{parts})")
        if can_fail:
            self.here, passing_on = self.fork(1 ^ failed, likely=True)
            with self.inside(passing_on):
                self.leave(CALLED_AT, None, ())
        if result is None:
            raise Dead
        return Value(result, tuple(self.get(self._item(out, at)) for at in range(result.width)))

    def _item(self, pointer: object, at: int) -> Any:
        return self.value(f"getelementptr i64, ptr {pointer}, i64 {at}")

    def _define(self, function: Any, kinds: tuple[t.Type, ...]) -> Routine:
        words = [Word(self, f"%a{at}") for at in range(sum(kind.width for kind in kinds))]
        arguments = t.members(Value(t.Struct(tuple, kinds), tuple(words)))
        try:
            result = self._call_source(function, arguments, {})
            for at, part in enumerate(result.parts):
                self.put(self._item("%out", at), part)
            self.emit("ret i64 0")
            kind: t.Type | None = result.type
        except Dead:
            kind = None
        name, parameters = (
            f"@{function.__name__}.{len(self.program.functions)}",
            "".join(f", i64 {w}" for w in words),
        )
        rare = "noinline cold " * (function in _RARE)
        head = f"define internal i64 {name}(i64 %workspace, ptr noalias %out{parameters})"
        self.program.functions.append(f"{head} {rare}{self.body_text()}")
        return Routine(name, kind, self.can_fail)
