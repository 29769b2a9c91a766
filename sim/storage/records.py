"""`Record`: a declared row, whose fields read and write columns of integers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self, dataclass_transform, get_origin

from ..errors import no_such
from ..numbers.fixed import Fixed
from ..numbers.vec2 import Vec2
from ..schema.declare import MISSING, Blend, Range, Rows, annotated_fields, class_scope
from ..schema.fields import Field, Kind, Leaf, plain_field, raw_values
from ..schema.handles import Handle
from .store import Store, read_only

_new = object.__new__


class FieldRef(property):
    """A field as seen on its class, `Ship.pos`: it reads and writes rows, and names a column."""

    def __init__(self, owner: type[Record], field: Field, first: int) -> None:
        super().__init__(*_accessors(field))
        self._owner, self._field, self._first = owner, field, first

    def __getattr__(self, name: str) -> FieldRef:
        if name.startswith("_") or self._field.kind is not Kind.RECORD:
            raise AttributeError(name)
        inner = self._field.record._fields.get(name)
        if inner is None:
            raise AttributeError(no_such(self._field.record.__name__, name, self._field.record._fields))
        return FieldRef(self._owner, inner, self._first + inner.first)


def _store_checked(row: Record, field: Field, value: object) -> None:
    """The general write: converts what it can, and explains what it cannot."""
    index = row._locate() if row._pooled else row._index
    where = row._path(field.name)
    if row._frozen:
        raise read_only(where)
    if field.kind is Kind.ARRAY:
        getattr(row, field.name)[...] = value
    elif field.kind is Kind.RECORD:
        if not isinstance(value, Record) or type(value) is not field.record:
            raise TypeError(f"{where}: cannot store {type(value).__name__}; use a {field.record.__name__}")
        copy_row(value, getattr(row, field.name))
    else:
        for at, raw in enumerate(raw_values(field.kind, field.leaves[0], where, value), field.first):
            row._cells[at][index] = raw


def copy_row(source: Record, target: Record) -> None:
    """Give one row the values of another of its class."""
    start, end = source._locate(), target._locate()
    if target._frozen:
        raise read_only(target._path())
    for at in range(len(target._leaves)):
        target._cells[at][end] = source._cells[at][start]


def _accessors(field: Field) -> tuple[Callable[[Record], Any], Callable[[Record, Any], None]]:
    """A field's getter and setter. Each setter tries the commonest case first, without a call."""
    at, kind = field.first, field.kind

    def get_plain(row: Record) -> Any:
        return row._cells[at][row._locate() if row._pooled else row._index]

    def get_fixed(row: Record) -> Fixed:
        out = _new(Fixed)
        out._raw = row._cells[at][row._locate() if row._pooled else row._index]
        return out

    def get_vec2(row: Record) -> Vec2:
        cells, index, out = row._cells, row._locate() if row._pooled else row._index, _new(Vec2)
        out._x, out._y = cells[at][index], cells[at + 1][index]
        return out

    def get_array(row: Record) -> Any:
        return row._store._column(field, row._first + at, row._locate())

    def get_record(row: Record) -> Record:
        index = row._locate()
        inner: Record = field.record._view(row._store, index, row._handle, row._pooled)
        inner._cells, inner._first = row._cells[at:], row._first + at
        inner._prefix = f"{row._prefix}.{field.name}"
        return inner

    def set_any(row: Record, value: Any) -> None:
        _store_checked(row, field, value)

    def set_fixed(row: Record, value: Any) -> None:
        if type(value) is Fixed and not row._frozen:
            row._cells[at][row._locate() if row._pooled else row._index] = value._raw
        else:
            _store_checked(row, field, value)

    def set_vec2(row: Record, value: Any) -> None:
        if type(value) is Vec2 and not row._frozen:
            cells, index = row._cells, row._locate() if row._pooled else row._index
            cells[at][index], cells[at + 1][index] = value._x, value._y
        else:
            _store_checked(row, field, value)

    if kind in (Kind.ARRAY, Kind.RECORD):
        return (get_array if kind is Kind.ARRAY else get_record), set_any
    if kind in (Kind.FIXED, Kind.VEC2):
        return (get_fixed, set_fixed) if kind is Kind.FIXED else (get_vec2, set_vec2)

    leaf = field.leaves[0]
    low, high = leaf.low, leaf.high
    exact: Any = leaf.enum or {Kind.INT: int, Kind.BOOL: bool, Kind.HANDLE: Handle}[kind]

    def set_plain(row: Record, value: Any) -> None:
        if type(value) is exact and low <= value <= high and not row._frozen:
            row._cells[at][row._locate() if row._pooled else row._index] = value
        else:
            _store_checked(row, field, value)

    if kind in (Kind.INT, Kind.BOOL):
        return get_plain, set_plain
    wrap = leaf.enum._value2member_map_.__getitem__ if leaf.enum else Handle
    return (lambda row: wrap(get_plain(row))), set_plain


class _Declared(type):
    """Gives every record class empty slots, so that a misspelt or undeclared attribute raises."""

    def __new__(mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        return super().__new__(mcs, name, bases, {"__slots__": (), **namespace})


@dataclass_transform(kw_only_default=True, eq_default=False)
class Record(metaclass=_Declared):
    """The declaration of a row: annotate its fields, with defaults where zero is not right.

    Rows of a table or pool are live views of the state. `Ship(hp=3)` makes a free-standing row, which
    can be assigned to a table's row or to a nested field.
    """

    __slots__ = ("_cells", "_first", "_frozen", "_handle", "_index", "_pooled", "_prefix", "_store")
    _fields: ClassVar[dict[str, Field]] = {}
    _leaves: ClassVar[tuple[Leaf, ...]] = ()

    def __init_subclass__(cls) -> None:
        if sum(bool(getattr(base, "_fields", None)) for base in cls.__bases__) > 1:
            raise TypeError(f"{cls.__name__}: only one base class may have fields; nest the others as fields")
        cls._fields = dict(cls._fields)
        for name, annotation in annotated_fields(cls, class_scope()):
            where = f"{cls.__name__}.{name}"
            if name in cls._fields or name == "handle":
                raise TypeError(f"{where}: that name is taken by a base class")
            cls._declare(where, name, annotation, vars(cls).get(name, MISSING))
        for name, value in vars(cls).items():
            if isinstance(value, Rows | Range | Blend):
                raise TypeError(f"{cls.__name__}.{name}: a field needs a type, as in `{name}: ... = ...`")
            if name in cls._fields and not isinstance(value, FieldRef):
                raise TypeError(f"{cls.__name__}.{name}: that name is taken by a field of a base class")

    @classmethod
    def _declare(cls, where: str, name: str, annotation: Any, given: Any) -> None:
        first = len(cls._leaves)
        if isinstance(given, Rows) or hasattr(get_origin(annotation) or annotation, "col"):
            raise TypeError(f"{where}: tables and pools belong directly in the State; link rows with handles")
        if isinstance(annotation, _Declared) and issubclass(annotation, Record):
            if hasattr(annotation, "_containers") or not (given is MISSING or type(given) is annotation):
                raise TypeError(
                    f"{where}: a nested field needs a Record, with a default of that class or none"
                )
            leaves = [replace(leaf, path=f"{name}.{leaf.path}") for leaf in annotation._leaves]
            if given is not MISSING:
                cells = [cell[given._locate()] for cell in given._cells]
                leaves = [
                    x if x.shape else replace(x, default=int(c)) for x, c in zip(leaves, cells, strict=False)
                ]
            field = Field(name, Kind.RECORD, first, tuple(leaves), annotation)
        else:
            field = plain_field(where, name, annotation, given, first)
        cls._fields[name] = field
        cls._leaves += field.leaves
        setattr(cls, name, FieldRef(cls, field, first))

    def __init__(self, **values: Any) -> None:
        self._attach(Store._lone(type(self).__name__, self._leaves), 0, 0, False)
        self._assign(values)

    def _attach(self, store: Store, index: int, handle: int, pooled: bool) -> None:
        self._store, self._cells, self._first, self._prefix = store, store._cells, 0, ""
        self._index, self._handle, self._pooled = index, handle, pooled
        self._frozen = store._frozen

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

    def __reduce__(self) -> Any:
        raise TypeError(
            f"{self._path()} is a view of the state, and cannot be copied or pickled; keep its handle"
        )

    def __repr__(self) -> str:
        store: Any = self._store
        if self._pooled and store._find(self._handle) < 0:
            return f"<killed {type(self).__name__}>"
        return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)!r}' for n in self._fields)})"
