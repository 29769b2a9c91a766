"""`State`: the declaration of all that a game remembers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, get_args, get_origin

from ..schema.declare import Rows
from ..schema.handles import MAX_CONTAINERS
from .pools import Pool
from .records import Record
from .tables import Table


@dataclass(frozen=True)
class Container:
    """A declared table or pool."""

    name: str
    record: type[Record]
    rows: Rows


class State(Record):
    """The whole state of a game: fields like a `Record`'s, and tables and pools of records.

    retick makes the instances. Two are equal when their bytes are.
    """

    __slots__ = ("_arena", "_rowsets")
    _containers: ClassVar[dict[str, Container]] = {}
    _arena: Any
    _rowsets: Any
    __annotations__ = {}  # the two above are not fields

    def __init_subclass__(cls) -> None:
        cls._containers = dict(cls._containers)
        super().__init_subclass__()

    @classmethod
    def _declare(cls, where: str, name: str, annotation: Any, given: Any) -> None:
        kind = get_origin(annotation) or annotation
        if kind not in (Table, Pool) and not isinstance(given, Rows):
            super()._declare(where, name, annotation, given)
            return
        if kind not in (Table, Pool) or not isinstance(given, Rows) or given.pooled != (kind is Pool):
            raise TypeError(
                f"{where}: write `rt.Table[Row] = rt.table(n)`, `rt.Table[Row] = rt.per_seat()` "
                "or `rt.Pool[Row] = rt.pool(n)`"
            )
        record = (get_args(annotation) or (None,))[0]
        if not (isinstance(record, type) and issubclass(record, Record)) or issubclass(record, State):
            raise TypeError(
                f"{where}: the rows of a {kind.__name__} must be a Record, as in rt.{kind.__name__}[Ship]"
            )
        if name in cls._containers or len(cls._containers) == MAX_CONTAINERS:
            raise TypeError(
                f"{where}: the name is taken, or there are over {MAX_CONTAINERS} tables and pools"
            )
        at = len(cls._containers)
        cls._containers[name] = Container(name, record, given)
        setattr(cls, name, property(lambda world: world._rowsets[at], doc=f"The {kind.__name__} {name}."))

    def __init__(self, **values: Any) -> None:
        raise TypeError(f"retick makes each {type(self).__name__}; for a first state, use rt.run(game, [])")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._arena.save() == other._arena.save()

    __hash__ = None  # type: ignore[assignment]

    def __copy__(self) -> Any:
        return self._arena.layout.restore(self._arena.save())

    def __deepcopy__(self, memo: object) -> Any:
        return self.__copy__()

    def __repr__(self) -> str:
        parts = (f"{name}={getattr(self, name)!r}" for name in (*self._fields, *self._containers))
        return f"{type(self).__name__}({', '.join(parts)})"
