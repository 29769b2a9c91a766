"""`State`: the declaration of all that a game remembers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, get_args, get_origin

from ..schema.annotations import Scope
from ..schema.declare import MISSING, GroupOptions, Rows
from ..schema.handles import MAX_CONTAINERS
from .pools import Pool
from .records import Record, nested_field
from .tables import Table


@dataclass(frozen=True)
class Container:
    """A declared table or pool."""

    name: str
    record: type[Record]
    rows: Rows


class _Owner(Record):
    """A record that may declare tables and pools."""

    _containers: ClassVar[dict[str, Container]] = {}

    def __init_subclass__(cls) -> None:
        cls._containers = dict(cls._containers)
        super().__init_subclass__()

    @classmethod
    def _declare(cls, where: str, name: str, annotation: Any, given: Any, scope: Scope) -> None:
        kind = get_origin(annotation) or annotation
        if kind not in (Table, Pool) and not isinstance(given, Rows):
            super()._declare(where, name, annotation, given, scope)
            return
        if kind not in (Table, Pool) or not isinstance(given, Rows) or given.pooled != (kind is Pool):
            raise TypeError(
                f"{where}: write `rt.Table[Row] = rt.table(n)`, `rt.Table[Row] = rt.per_seat()` "
                "or `rt.Pool[Row] = rt.pool(n)`"
            )
        record = (get_args(annotation) or (None,))[0]
        if not (isinstance(record, type) and issubclass(record, Record)) or issubclass(record, _Owner):
            raise TypeError(
                f"{where}: the rows of a {kind.__name__} must be a Record, as in rt.{kind.__name__}[Ship]"
            )
        getter = cls._container_getter(len(cls._containers))
        cls._add_container(where, Container(name, record, given))
        setattr(cls, name, property(getter, doc=f"The {kind.__name__} {name}."))

    @classmethod
    def _add_container(cls, where: str, container: Container) -> None:
        if container.name in cls._containers or len(cls._containers) == MAX_CONTAINERS:
            raise TypeError(
                f"{where}: the name is taken, or there are over {MAX_CONTAINERS} tables and pools"
            )
        cls._containers[container.name] = container

    @staticmethod
    def _container_getter(at: int) -> Callable[[Any], Any]:
        """The function that gives an instance's table or pool number `at`."""
        raise NotImplementedError

    @classmethod
    def _names(cls) -> list[str]:
        """The attributes that it declares: its fields, then its own tables and pools."""
        return [*cls._fields, *(name for name in cls._containers if "." not in name)]

    def __repr__(self) -> str:
        parts = (f"{name}={getattr(self, name)!r}" for name in self._names())
        return f"{type(self).__name__}({', '.join(parts)})"


class Group(_Owner):
    """A field of the state that has tables and pools as well as fields. For retick's own use.

    The state numbers them among its own, under names such as "space.bodies".
    """

    __slots__ = ("_first_container",)

    @staticmethod
    def _container_getter(at: int) -> Callable[[Any], Any]:
        return lambda group: group._store._rowsets[group._first_container + at]

    def __init__(self, **values: Any) -> None:
        raise TypeError(f"a {type(self).__name__} exists only as a field of the State")

    def __copy__(self) -> Any:
        raise TypeError(f"{self._path()} exists only as a field of the State; copy the whole state")


class State(_Owner):
    """The whole state of a game: fields like a `Record`'s, and tables and pools of records.

    retick makes the instances. Two are equal when their bytes are.
    """

    __slots__ = ("_arena", "_rowsets")
    if TYPE_CHECKING:  # or they would be taken for fields
        _arena: Any
        _rowsets: Any

    @classmethod
    def _declare(cls, where: str, name: str, annotation: Any, given: Any, scope: Scope) -> None:
        if not (isinstance(annotation, type) and issubclass(annotation, Group)):
            super()._declare(where, name, annotation, given, scope)
            return
        options = GroupOptions(annotation, {}, {}) if given is MISSING else given
        if not isinstance(options, GroupOptions) or options.group is not annotation:
            raise TypeError(f"{where}: a {annotation.__name__} takes no default")
        field = nested_field(where, name, annotation, MISSING, len(cls._leaves))
        leaves = tuple(
            replace(leaf, default=options.defaults.get(own.path, own.default))
            for leaf, own in zip(field.leaves, annotation._leaves, strict=True)
        )
        cls._add(replace(field, leaves=leaves, first_container=len(cls._containers)))
        for container in annotation._containers.values():
            rows = replace(container.rows, count=options.rows.get(container.name, container.rows.count))
            cls._add_container(where, Container(f"{name}.{container.name}", container.record, rows))

    @staticmethod
    def _container_getter(at: int) -> Callable[[Any], Any]:
        return lambda world: world._rowsets[at]

    def _named_rowsets(self) -> dict[str, Any]:
        """Every table and pool by its full name, with those of groups."""
        return dict(zip(self._containers, self._rowsets, strict=True))

    def __init__(self, **values: Any) -> None:
        raise TypeError(f"retick makes each {type(self).__name__}; for a first state, use rt.run(game, [])")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._arena.save() == other._arena.save()

    __hash__ = None  # type: ignore[assignment]

    def __copy__(self) -> Any:
        return self._arena.layout.restore(self._arena.save())

    def __deepcopy__(self, memo: object) -> Any:
        return self.__copy__()
