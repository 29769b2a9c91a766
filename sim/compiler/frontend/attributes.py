"""Reading and assigning attributes, and noting what that assumes about Python's objects."""

from __future__ import annotations

import inspect
from enum import Enum, EnumType, IntEnum
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from ...errors import no_such
from ...numbers.fixed import Fixed
from ...schema.forms import Command, Form
from ...storage.records import FieldRef, Record
from ...subset import declaration_of, source_of
from ..errors import Unsupported
from ..lowering import objects, rows
from ..lowering.protocols import class_attribute, is_authors_class
from ..lowering.rules import RULES, STAND_INS, entry_for
from ..source import PACKAGE, is_authored, is_foreign, is_ours
from ..types import values as t
from ..types.unify import options
from ..types.values import Value
from .constructors import replaced
from .scopes import Frontend


def _method(function: Any, value: Value) -> Value:
    return t.struct(t.Method, (t.const(function), value))


def _has(kind: t.Type, name: str) -> bool:
    return hasattr(kind.cls, name) or any(
        hasattr(x, name) for x in getattr(kind.cls, "__members__", {}).values()
    )


def read(f: Frontend, value: Value, name: str) -> Value:
    value = f.present(value)
    kinds = options(value.type)
    if len(kinds) == 1 or value.type is t.NUMBER:
        return _of_one_class(f, value, name)
    may_lack = not isinstance(value.type, t.Choice) and any(_has(kind, name) for kind in kinds)

    def of_option(one: Value) -> Value:
        if may_lack and not _has(one.type, name):
            f.fail(lambda: AttributeError(f"'{one.type}' object has no attribute {name!r}"))
        return _of_one_class(f, f.usable(one), name)

    return f.split(value, of_option)


def _own(f: Frontend, value: Value, name: str) -> Value | None:
    """What the value itself holds under this name."""
    kind = value.type
    if isinstance(kind, t.Row):
        return rows.read_field(f, value, name)
    if isinstance(kind, t.Struct) and name in kind.names:
        return t.members(value)[kind.names.index(name)]
    if isinstance(kind, t.Object) and name in kind.members:
        return objects.read(f, value, name)
    if (
        t.is_enum(kind.cls)
        and name == "value"
        and not any("value" in vars(x) for x in kind.cls.__mro__ if is_authors_class(x))
    ):
        return t.scalar(t.INT, value.word)
    if issubclass(kind.cls, Form) and name in kind.cls._fields:
        raise Unsupported(f"{kind}.{name} holds text; read it in an interpreted function")
    return None


def _of_member(f: Frontend, value: Value, name: str) -> Value:
    """Each member of an enum may have an attribute of its own."""
    *first, last = value.type.cls
    arms = [
        (partial(f.eq, value.word, int(member)), partial(_of_constant, f, member, name)) for member in first
    ]
    return f.cases(arms, partial(_of_constant, f, last, name))


def _of_one_class(f: Frontend, value: Value, name: str) -> Value:
    kind = value.type
    if isinstance(kind, t.Const):
        return _of_constant(f, kind.obj, name)
    if own := _own(f, value, name):
        return own
    cls: Any = list if isinstance(kind, t.StoredList) and hasattr(list, name) else kind.cls
    found = class_attribute(cls, name)
    if is_authors_class(cls):
        f.program.class_reads.add((cls, name))
    if (bound := _bound(f, cls, found, value, name)) is not None:
        return bound
    if issubclass(cls, Command) and not hasattr(cls, name):  # a test that was not seen may rule it out
        f.fail(lambda: AttributeError(no_such(cls.__name__, name, cls._fields)))
    if issubclass(cls, IntEnum):
        return _of_member(f, value, name)
    if not any(name in vars(base) for base in cls.__mro__) and issubclass(cls, Record):
        raise Unsupported(no_such(str(kind), name, [*cls._fields, *getattr(cls, "_containers", ())]))
    is_computed = hasattr(type(found), "__get__") and not isinstance(found, staticmethod | classmethod)
    if is_computed or not hasattr(cls, name):
        raise Unsupported(f"in compiled code, {kind} has no attribute {name!r}")
    return _of_constant(f, cls, name)


def _bound(f: Frontend, cls: type, found: Any, value: Value, name: str) -> Value | None:
    """A method of the value, or what a property gives. None if the class has neither by this name."""
    if isinstance(found, property) and found.fget:
        function = found if entry_for(RULES, found) else found.fget
    elif isinstance(found, FunctionType) or source_of(found):
        function = (
            replaced if name == "_replace" and issubclass(cls, tuple) and not is_authored(found) else found
        )
    elif inspect.ismethoddescriptor(found) and callable(found) and not isinstance(found, staticmethod):
        function = found
    else:
        return None
    if is_authors_class(cls) and function is not replaced:
        f.program.assumptions.attribute(cls, name)
    return f.call(function, value) if isinstance(found, property) else _method(function, value)


def _is_settled(obj: Any, name: str, result: Any) -> bool:
    """Whether an attribute can never change."""
    if isinstance(obj, Enum):  # an enum's members are fixed, but not their own attributes
        return name in ("name", "value")
    if isinstance(obj, EnumType):
        return name in obj.__members__
    if isinstance(obj, ModuleType):
        return obj.__name__ in ("math", "heapq", PACKAGE)
    if isinstance(obj, tuple):
        return name in getattr(obj, "_fields", ())
    return (
        isinstance(obj, FieldRef | Fixed) or isinstance(result, FieldRef) or bool(declaration_of(type(obj)))
    )


def _of_constant(f: Frontend, obj: Any, name: str) -> Value:
    if isinstance(obj, Record):
        raise Unsupported("this row is outside the state; pass it as an argument")
    cls: Any = type(obj)
    if not isinstance(obj, type | ModuleType | FieldRef):
        found = class_attribute(cls, name)
        if isinstance(found, property):
            is_code = entry_for(RULES, found) or not (is_ours(found.fget) or is_foreign(found.fget))
        else:
            has_code = (
                isinstance(found, FunctionType) or entry_for(RULES, found) or entry_for(STAND_INS, found)
            )
            is_code = (has_code or source_of(found)) and name not in getattr(obj, "__dict__", ())
        if is_code and (bound := _bound(f, cls, found, t.const(obj), name)) is not None:
            if is_authors_class(cls) and hasattr(obj, "__dict__"):
                f.program.assumptions.name(vars(obj), name)  # that the object gets none of its own
            return bound
    try:
        result = getattr(obj, name)
    except AttributeError as error:
        raise Unsupported(
            f"{type(obj).__name__} has no attribute {name!r}" if str(error) == name else str(error)
        ) from None
    if not (_is_settled(obj, name, result) or f.in_our_source):
        if getattr(obj, name) is result:
            f.program.assumptions.attribute(obj, name)
        elif isinstance(result, MethodType):
            f.program.assumptions.method(obj, name)
            result = f.program.findings.literals.setdefault((t.Const(obj), name, "method"), result)
        elif not callable(result):
            raise Unsupported(f"{name} is not the same object each time it is read")
    return t.checked_const(result)


def write(f: Frontend, owner: Value, name: str, value: Value) -> None:
    owner = f.present(owner)
    kind = owner.type
    setter = getattr(class_attribute(kind.cls, name), "fset", None)
    if source_of(setter) or (is_authored(setter) and isinstance(kind, t.Row | t.Object)):
        if is_authors_class(kind.cls):
            f.program.assumptions.attribute(kind.cls, name)
        f.call(setter, owner, value)
    elif isinstance(kind, t.Row):
        rows.write(f, owner, *rows.prepared(f, kind.cls, name, value))
    elif isinstance(kind, t.Object):
        objects.write(f, owner, name, value)
    elif issubclass(kind.cls, tuple):
        raise Unsupported(f"a {kind} is immutable; assign a new one, as from `_replace({name}=...)`")
    else:
        raise Unsupported(
            f"compiled code assigns only the fields of the state and of its own dataclasses, not of {kind}"
        )
