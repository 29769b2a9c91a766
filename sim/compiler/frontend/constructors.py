"""Calling a class: an enum, a record, a named tuple or a dataclass."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Sequence
from enum import IntFlag
from typing import Any

from ...errors import no_such
from ...storage.records import Record
from ..errors import Unsupported
from ..lowering import fields, objects, rows, sequences
from ..lowering.arithmetic import as_flag, whole
from ..lowering.protocols import class_attribute
from ..lowering.rules import rule
from ..source import is_authored, is_ours, unsupported_special
from ..types import values as t
from ..types.classes import field_names
from ..types.values import Value
from . import refusals
from .scopes import Frontend


def _member(f: Frontend, cls: Any, value: Value) -> Value:
    number = whole(f, value)
    if issubclass(cls, IntFlag):
        return as_flag(f, cls, number)
    f.require(
        fields.is_member(f, number, cls), lambda n: ValueError(f"{n} is not a valid {cls.__name__}"), number
    )
    return t.scalar(t.Scalar(cls), number)


def _record(f: Frontend, cls: Any, keywords: dict[str, Value]) -> Value:
    if cls.__init__ is Record.__init__:
        return rows.new_row(f, cls, keywords)
    values = [f.usable(value) for value in keywords.values()]
    return f.python(lambda _, *given: cls(**dict(zip(keywords, given, strict=True))), values, t.Row(cls))


def _from_factory(f: Frontend, field: dataclasses.Field[Any]) -> Value:
    key = f.key
    f.key = key, field  # each field's list has a type of its own
    try:
        return f.call(field.default_factory)
    finally:
        f.key = key


def _members(
    f: Frontend, cls: Any, names: Sequence[str], arguments: Sequence[Value], keywords: dict[str, Value]
) -> dict[str, Value]:
    """The value of each field of a named tuple or a dataclass."""
    if cls not in f.program.definitions:
        f.program.definitions[cls] = inspect.signature(cls)
    signature = f.program.definitions[cls]
    try:
        given = signature.bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise Unsupported(f"{cls.__name__}: {error}") from None
    if not signature.parameters.keys() <= set(names):
        raise Unsupported(f"compiled code cannot make a {cls.__name__}, which takes more than its fields")
    declared = getattr(cls, "__dataclass_fields__", {})
    members = {}
    for name in names:
        field = declared.get(name)
        parameter = signature.parameters.get(name)
        if name in given:
            members[name] = given[name]
        elif field and field.default_factory is not dataclasses.MISSING:
            members[name] = _from_factory(f, field)
        elif (default := (parameter or declared[name]).default) is not dataclasses.MISSING:
            if not is_ours(cls):
                maker = cls.__new__ if issubclass(cls, tuple) else cls.__init__
                f.program.assumptions.attribute(
                    maker, "__kwdefaults__" if field and field.kw_only else "__defaults__"
                )
            members[name] = t.checked_const(default)
        else:
            raise Unsupported(f"compiled code needs a value or a default for {cls.__name__}.{name}")
    return members


def construct(f: Frontend, cls: Any, arguments: Sequence[Value], keywords: dict[str, Value]) -> Value:
    if unsupported_special(cls):
        raise Unsupported(
            f"compiled code cannot make a {cls.__name__}, because of its own {unsupported_special(cls)}"
        )
    if t.is_enum(cls) and len(arguments) == 1 and not keywords:
        return _member(f, cls, arguments[0])
    if issubclass(cls, Record) and not arguments:
        return _record(f, cls, keywords)
    if is_authored(cls.__init__) or is_authored(cls.__new__):
        raise refusals.of_call(cls)
    calls_finish = "__post_init__" in getattr(getattr(cls.__init__, "__code__", None), "co_names", ())
    finish = cls.__post_init__ if calls_finish else None
    for name in field_names(cls) or getattr(cls, "__dataclass_fields__", ()):
        if isinstance(class_attribute(cls, name), property):
            raise Unsupported(
                f"compiled code cannot make a {cls.__name__}, as a property hides its field {name}"
            )
    if (names := field_names(cls)) is not None:
        if finish:
            raise Unsupported(
                f"compiled code cannot make a frozen {cls.__name__}, because of its __post_init__"
            )
        return t.struct(cls, _members(f, cls, names, arguments, keywords).values(), names)
    if not dataclasses.is_dataclass(cls):
        raise refusals.of_call(cls)
    names = tuple(field.name for field in dataclasses.fields(cls))
    made = objects.new(f, cls, _members(f, cls, names, arguments, keywords))
    if finish:
        f.program.assumptions.attribute(cls, "__post_init__")
        f.call(finish, made)
    return made


def replaced(value: Any, /, **changes: Any) -> Any:
    """What `_replace` of any named tuple stands for."""
    raise NotImplementedError


def _changed(
    names: Sequence[str], value: Value, members: list[Value], changes: dict[str, Value]
) -> dict[str, Value]:
    for name in changes:
        if name not in names:
            raise Unsupported(no_such(str(value.type), name, names))
    return dict(zip(names, members, strict=True)) | changes


@rule(replaced)
def _replace_in_tuple(f: Frontend, value: Value, /, **changes: Value) -> Value:
    names = value.type.cls._fields
    return t.struct(
        value.type.cls, _changed(names, value, sequences.items_of(value) or [], changes).values(), names
    )


@rule(dataclasses.replace)
def _replace_in_dataclass(f: Frontend, value: Value, /, **changes: Value) -> Value:
    value = f.ready(value)
    kind = value.type
    if not isinstance(kind, t.Struct) or not dataclasses.is_dataclass(kind.cls):
        raise Unsupported(f"in compiled code, replace takes a frozen dataclass, not a {kind}")
    return construct(f, kind.cls, (), _changed(kind.names, value, t.members(value), changes))
