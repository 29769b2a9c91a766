"""From an annotation to its `ValueType`."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum, IntFlag
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

from ..numbers.arrays import FixedArray, IntArray
from ..numbers.fixed import RAW_MAX, RAW_MIN, Fixed
from ..numbers.quat import Quat
from ..numbers.vec2 import Vec2
from ..numbers.vectors import Vectors
from ..numbers.wide import Fine
from ..subset import declaration_of
from .annotations import Scope, evaluated, own_annotations, type_name
from .declare import MISSING, Blend, Cells, Limit, Range, Remembered
from .leaves import Kind, Leaf
from .values import SCALARS, ValueType, scalar

VALUES = (
    "Fixed, Vec2, Vec3, Quat, int, bool, an IntEnum, an IntFlag, a Handle, a named tuple, a frozen dataclass"
)


def cell_class(annotation: Any) -> type | None:
    """The class of one cell of an array class, such as `Vec2` for `Vec2Array`. None for anything else."""
    if annotation is IntArray:
        return int
    if annotation is FixedArray:
        return Fixed
    if not isinstance(annotation, type) or not declaration_of(annotation):
        return None
    # An array class is declared as `column_of` another, so its module has a name for that class.
    for candidate in vars(sys.modules[annotation.__module__]).values():
        declaration = declaration_of(candidate) if isinstance(candidate, type) else None
        if declaration and declaration.column is annotation:
            return candidate  # type: ignore[no-any-return]
    return None


@dataclass(frozen=True)
class _Place:
    """Where an annotation stands: inside which structs, and with what meaning for their type variables."""

    scope: Scope
    inside: tuple[type, ...] = ()
    arguments: Mapping[Any, tuple[Any, _Place]] = field(default_factory=dict)


def value_type(where: str, annotation: Any, scope: Scope) -> ValueType | None:
    """None if this is not the type of a value. A struct that cannot be stored raises `TypeError`."""
    return _resolve(where, annotation, _Place(scope))


def _resolve(where: str, annotation: Any, place: _Place) -> ValueType | None:
    if isinstance(annotation, TypeVar):
        if annotation in place.arguments:
            return _resolve(where, *place.arguments[annotation])
        return _one_of(where, annotation.__constraints__ or (annotation.__bound__,), place)
    cls: Any = get_origin(annotation) or annotation
    if cls in (Union, UnionType):
        return _one_of(where, get_args(annotation), place) if place.inside else None
    if not isinstance(cls, type) or cell_class(cls):
        return None
    if cls in SCALARS:
        return SCALARS[cls]
    if issubclass(cls, IntFlag):
        return _flags(where, cls)
    if issubclass(cls, IntEnum):
        return _enum(where, cls)
    if declaration_of(cls) or dataclasses.is_dataclass(cls) or _is_named_tuple(cls):
        return _struct(where, cls, get_args(annotation), place)
    return None


def _is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def _one_of(where: str, options: tuple[Any, ...], place: _Place) -> ValueType | None:
    """The one-value class of a union such as `Fixed | int | FixedArray`."""
    single = [option for option in options if not cell_class(option)]
    if Fixed in single and int in single:
        single.remove(int)
    return _resolve(where, single[0], place) if len(single) == 1 else None


def _enum(where: str, cls: type[IntEnum]) -> ValueType:
    values = [int(member) for member in cls]
    if not values or min(values) <= RAW_MIN or max(values) > RAW_MAX:
        raise TypeError(f"{where}: {cls.__name__} needs members, and they must fit 64 bits")
    default = 0 if 0 in values else values[0]
    return scalar(cls, Leaf("", Kind.ENUM, default, min(values), max(values), enum=cls))


def _flags(where: str, cls: type[IntFlag]) -> ValueType:
    bits = 0
    for member in cls.__members__.values():
        bits |= int(member)
    if not 0 < bits <= RAW_MAX:
        raise TypeError(f"{where}: {cls.__name__} needs members, none negative, within the lowest 63 bits")
    return scalar(cls, Leaf("", Kind.FLAGS, 0, 0, bits, enum=cls))


def _struct(where: str, cls: type, arguments: tuple[Any, ...], outer: _Place) -> ValueType:
    if cls in outer.inside:
        raise TypeError(
            f"{where}: {cls.__name__} contains itself, so it has no fixed size; link rows with handles"
        )
    members: list[tuple[str, ValueType]] = []
    leaves: list[Leaf] = []
    places = _places(cls, arguments, outer)
    for name, owner, annotation, default in _members(where, cls, outer.scope):
        inner = f"{where}.{name}"
        if isinstance(default, Range | Cells | Blend | Limit | Remembered):
            raise TypeError(
                f"{inner}: a member of {cls.__name__} takes a plain default; "
                "for rt.bounded, rt.array, rt.many, rt.remembered or rt.blend, make it an rt.Record"
            )
        member = _resolve(inner, annotation, places[owner])
        if member is None:
            raise _bad_member(inner, cls, annotation, places[owner])
        members.append((name, member))
        shown = name.lstrip("_") if declaration_of(cls) else name
        leaves += member.placed(f".{shown}", inner, default)
    if not members:
        raise TypeError(f"{where}: {cls.__name__} has no fields")
    if cls is Vec2:
        leaves = [replace(leaf, kind=Kind.VEC2) for leaf in leaves]
    if issubclass(cls, Vectors):
        leaves = [replace(leaf, axes=len(leaves)) for leaf in leaves]
    if cls is Quat:
        leaves = [replace(leaf, blend="rotation") for leaf in leaves]
        leaves[0] = replace(leaves[0], default=Fine(1).raw)  # no turn
    return ValueType(cls, tuple(members), tuple(leaves))


def _bad_member(where: str, cls: type, annotation: Any, place: _Place) -> TypeError:
    while isinstance(annotation, TypeVar):
        if annotation not in place.arguments:
            return TypeError(f"{where}: say what {annotation.__name__} is, as in {cls.__name__}[int]")
        annotation, place = place.arguments[annotation]
    return TypeError(f"{where}: a member cannot hold {type_name(annotation)}; use one of: {VALUES}")


def _places(cls: type, arguments: tuple[Any, ...], outer: _Place) -> dict[type, _Place]:
    """The place of the annotations in a struct's class and in each of its bases."""
    inside = (*outer.inside, cls)

    def place_of(generic: type, given: tuple[Any, ...], given_at: _Place) -> _Place:
        pairs = zip(getattr(generic, "__parameters__", ()), given, strict=False)
        return _Place(outer.scope, inside, {variable: (value, given_at) for variable, value in pairs})

    places = {cls: place_of(cls, arguments, outer)}
    for child in cls.__mro__:
        places.setdefault(child, _Place(outer.scope, inside))
        for base in vars(child).get("__orig_bases__", ()):
            if origin := get_origin(base):
                places[origin] = place_of(origin, get_args(base), places[child])
    return places


def _members(where: str, cls: Any, scope: Scope) -> Iterator[tuple[str, type, Any, Any]]:
    """Each member's name, the class that declares it, its annotation and its default."""
    if declaration := declaration_of(cls):
        for name, member in declaration.members.items():
            yield name, cls, member, MISSING
        return
    for name, default in _defaults(where, cls).items():
        owner = next((base for base in cls.__mro__ if name in own_annotations(base)), None)
        if owner is None:
            raise TypeError(f"{where}: {cls.__name__}.{name} has no type; use typing.NamedTuple")
        names = dict(scope) if "<locals>" in owner.__qualname__ else {}
        names[owner.__name__] = owner
        names.update({variable.__name__: variable for variable in getattr(owner, "__type_params__", ())})
        yield name, owner, evaluated(f"{where}.{name}", owner, own_annotations(owner)[name], names), default


def _defaults(where: str, cls: Any) -> dict[str, Any]:
    if _is_named_tuple(cls):
        return {name: cls._field_defaults.get(name, MISSING) for name in cls._fields}
    if not cls.__dataclass_params__.frozen:
        raise TypeError(
            f"{where}: {cls.__name__} can be changed in place, and the state would not notice; "
            "write @dataclass(frozen=True), or make it an rt.Record"
        )
    defaults = {}
    for member in dataclasses.fields(cls):
        if member.default_factory is not dataclasses.MISSING:
            defaults[member.name] = member.default_factory()
        else:
            defaults[member.name] = MISSING if member.default is dataclasses.MISSING else member.default
    return defaults
