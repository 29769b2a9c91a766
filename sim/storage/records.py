"""`Record`: a declared row, whose fields read and write columns of integers."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self, get_origin

import numpy as np

from ..errors import no_such
from ..schema.annotations import Scope, annotated_fields, class_scope
from ..schema.declare import MISSING, Blend, Cells, GroupOptions, Limit, Range, Remembered, Rows
from ..schema.fields import Field, Kind, Leaf, list_field, plain_field
from ..schema.handles import Handle
from ..schema.values import ValueType
from .accessors import accessors, copy_row
from .lists import List
from .store import Store

_new = object.__new__


class FieldRef(property):
    """A field as seen on its class, `Ship.pos`: it reads and writes rows, and names a column.

    `Ship.box.pos` names a field of a nested record, or a member of a struct.
    """

    def __init__(
        self, owner: type[Record], field: Field, first: int, value: ValueType | None = None, part: int = 0
    ) -> None:
        super().__init__(*accessors(field))
        self._owner = owner
        self._field = field  # as a record declared it
        self._first = first  # the field's first column among the owner's
        self._value = value or field.value  # the type of what is named: the field, or a member of it
        self._part = part  # where that starts among the field's leaves

    def _names(self) -> Collection[str]:
        """What may follow it after a dot."""
        if self._value is None:
            return list(self._field.record._fields)
        return [] if self._field.kind is Kind.LIST else [name for name, _ in self._value.members]

    def __getattr__(self, name: str) -> FieldRef:
        if name.startswith("_") or not (names := self._names()):
            raise AttributeError(name)
        if name not in names:
            owner = self._field.record if self._value is None else self._value.cls
            raise AttributeError(no_such(owner.__name__, name, names))
        if self._value is None:
            inner = self._field.record._fields[name]
            return FieldRef(self._owner, inner, self._first + inner.first)
        member, part = self._value.member(name)
        return FieldRef(self._owner, self._field, self._first, member, self._part + part)


def _prefer_members(name: str) -> None:
    """Let a member with this name hide the attribute that `FieldRef` inherits from `property`."""

    def read(ref: FieldRef) -> Any:
        return ref.__getattr__(name) if name in ref._names() else getattr(super(FieldRef, ref), name)

    setattr(FieldRef, name, property(read))


for _name in ("fget", "fset", "fdel", "getter", "setter", "deleter"):
    _prefer_members(_name)


def nested_field(where: str, name: str, record: type[Record], default: Any, first: int) -> Field:
    """A field that holds a record. Its `default` is a row of that class, or missing."""
    leaves = [replace(leaf, path=f"{name}.{leaf.path}") for leaf in record._leaves]
    if default is not MISSING:
        row = default._locate()
        for path, field, start in record._plain_fields():
            for at, leaf in enumerate(field.leaves, start):
                given = default._cells[at][row]
                if field.kind not in (Kind.ARRAY, Kind.LIST):
                    leaves[at] = replace(leaves[at], default=int(given))
                elif leaf.kind is not Kind.ARRAY and np.any(given != leaf.default):
                    # An IntArray's cells are ignored instead, as the checksums of released games need.
                    raise TypeError(f"{where}: a default cannot fill {path}; do that in `setup`")
    return Field(name, Kind.RECORD, first, tuple(leaves), record=record)


class _Declared(type):
    """Gives every record class empty slots, so that a misspelt or undeclared attribute raises."""

    def __new__(mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        return super().__new__(mcs, name, bases, {"__slots__": (), **namespace})


class Record(metaclass=_Declared):
    """The declaration of a row: annotate its fields, with defaults where zero is not right.

    Rows of a table or pool are live views of the state. `Ship(hp=3)` makes a free-standing row, which
    can be assigned to a table's row or to a nested field. So does `copy.copy(row)`.
    """

    __slots__ = ("_cells", "_first", "_gate", "_handle", "_index", "_pooled", "_prefix", "_store")
    _fields: ClassVar[dict[str, Field]] = {}
    _leaves: ClassVar[tuple[Leaf, ...]] = ()

    def __init_subclass__(cls) -> None:
        if sum(bool(getattr(base, "_fields", None)) for base in cls.__bases__) > 1:
            raise TypeError(f"{cls.__name__}: only one base class may have fields; nest the others as fields")
        cls._fields = dict(cls._fields)
        scope = class_scope()
        for name, annotation in annotated_fields(cls, scope):
            where = f"{cls.__name__}.{name}"
            if name in cls._fields or name == "handle":
                raise TypeError(f"{where}: that name is taken by a base class")
            cls._declare(where, name, annotation, vars(cls).get(name, MISSING), scope)
        for name, value in vars(cls).items():
            if isinstance(value, Rows | Range | Cells | Limit | Blend | Remembered | GroupOptions):
                raise TypeError(f"{cls.__name__}.{name}: a field needs a type, as in `{name}: ... = ...`")
            if name in cls._fields and not isinstance(value, FieldRef):
                raise TypeError(f"{cls.__name__}.{name}: that name is taken by a field of a base class")

    @classmethod
    def _declare(cls, where: str, name: str, annotation: Any, given: Any, scope: Scope) -> None:
        first = len(cls._leaves)
        origin = get_origin(annotation) or annotation
        frames = 0
        if isinstance(given, Remembered):
            frames = given.frames
            given = given.declared
        if isinstance(given, Rows) or (isinstance(origin, type) and issubclass(origin, Store)):
            raise TypeError(f"{where}: tables and pools belong directly in the State; link rows with handles")
        if isinstance(annotation, _Declared) and issubclass(annotation, Record):
            if hasattr(annotation, "_containers") or not (given is MISSING or type(given) is annotation):
                raise TypeError(
                    f"{where}: a nested field needs a Record, with a default of that class or none"
                )
            field = nested_field(where, name, annotation, given, first)
        elif origin is List:
            field = list_field(where, name, annotation, given, first, scope)
        else:
            field = plain_field(where, name, annotation, given, first, scope)
        if frames:
            field = replace(field, leaves=tuple(replace(leaf, remembered=frames) for leaf in field.leaves))
        cls._add(field)

    @classmethod
    def _add(cls, field: Field) -> None:
        cls._fields[field.name] = field
        cls._leaves += field.leaves
        setattr(cls, field.name, FieldRef(cls, field, field.first))

    @classmethod
    def _plain_fields(cls) -> Iterator[tuple[str, Field, int]]:
        """The path, declaration and first column of each field, with nested records opened up."""
        for name, field in cls._fields.items():
            if field.kind is Kind.RECORD:
                for path, inner, first in field.record._plain_fields():
                    yield f"{name}.{path}", inner, field.first + first
            else:
                yield name, field, field.first

    def __init__(self, **values: Any) -> None:
        self._attach(Store._lone(type(self).__name__, self._leaves), 0, 0, False)
        self._assign(values)

    def _attach(self, store: Store, index: int, handle: int, pooled: bool) -> None:
        self._store = store
        self._cells = store._cells
        self._first = 0
        self._prefix = ""
        self._index = index
        self._handle = handle
        self._pooled = pooled
        self._gate = store._gate

    @classmethod
    def _view(cls, store: Store, index: int, handle: int, pooled: bool) -> Self:
        row = _new(cls)
        row._attach(store, index, handle, pooled)
        return row

    def _assign(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            if name not in self._fields:
                raise TypeError(no_such(type(self).__name__, name, self._fields))
            setattr(self, name, value)

    def _locate(self) -> int:
        """Where the row is now: a pool's rows move up when earlier ones are killed."""
        store: Any = self._store
        if self._pooled and store._ids[self._index] != self._handle:
            self._index = store._require(self._handle)
        return self._index

    @property
    def _frozen(self) -> bool:
        """Whether it is read-only for good, as the rows of `peer.state` are."""
        return self._store._frozen

    def _path(self, name: str = "") -> str:
        return self._store._row_path(self._index) + self._prefix + (f".{name}" if name else "")

    @property
    def handle(self) -> Handle[Self]:
        """A reference to this row that can be kept in the state."""
        if not self._handle or self._prefix:
            raise TypeError(f"{self._path()}: only the rows of a table or pool have handles")
        return Handle(self._handle)

    def __hash__(self) -> int:
        return self._handle  # not the address, which would order a set of rows differently on each peer

    def __copy__(self) -> Self:
        made = self._view(Store._lone(type(self).__name__, self._leaves), 0, 0, False)
        copy_row(self, made)
        return made

    def __reduce__(self) -> Any:
        raise TypeError(
            f"{self._path()} is a view of the state, and cannot be deep-copied or pickled; "
            "keep its handle, or use copy.copy(row)"
        )

    def __repr__(self) -> str:
        store: Any = self._store
        if self._pooled and store._find(self._handle) < 0:
            return f"<killed {type(self).__name__}>"
        return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)!r}' for n in self._fields)})"
