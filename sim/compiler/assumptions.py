"""What compiled code took from outside its arguments. The code is good only while all of it stays."""

from __future__ import annotations

import dataclasses
from itertools import repeat
from operator import is_
from typing import Any


def _contents(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


class _ClassMethod:
    """Each read of a class's method makes a new object, so it is known by its function."""

    def __init__(self, owner: Any, name: str) -> None:
        self._owner = owner
        self._name = name

    @property
    def function(self) -> Any:
        return getattr(self._owner, self._name).__func__


class Assumptions:
    """They are kept in parallel lists, because every call checks them and `map` is quick."""

    def __init__(self) -> None:
        self._seen: set[Any] = set()
        self._globals: tuple[list[Any], list[str], list[Any]] = [], [], []
        self._attributes: tuple[list[Any], list[str], list[Any]] = [], [], []
        self._containers: list[tuple[Any, list[Any]]] = []

    def _note(self, lists: Any, owner: Any, name: str, found: Any) -> None:
        if (id(owner), name) not in self._seen:
            self._seen.add((id(owner), name))
            for items, item in zip(lists, (owner, name, found), strict=True):
                items.append(item)
            self.contents(found)

    def name(self, space: dict[str, Any], name: str) -> None:
        self._note(self._globals, space, name, space.get(name))

    def attribute(self, owner: Any, name: str) -> None:
        self._note(self._attributes, owner, name, getattr(owner, name, None))

    def method(self, owner: Any, name: str) -> None:
        if (id(owner), name) not in self._seen:
            self._seen.add((id(owner), name))
            self.attribute(_ClassMethod(owner, name), "function")

    def contents(self, obj: Any) -> None:
        """Assume that no list, dict or set in a constant changes."""
        if dataclasses.is_dataclass(obj) and not isinstance(obj, type):
            for field in dataclasses.fields(obj):
                self.attribute(obj, field.name)
        elif isinstance(obj, tuple | list | dict | set) and id(obj) not in self._seen:
            if not isinstance(obj, tuple):
                self._seen.add(id(obj))
                self._containers.append((obj, _contents(obj)))
            for item in _contents(obj):
                if not isinstance(item, int):  # tables of ints may be long
                    self.contents(item)

    def largest(self) -> Any:
        """The list, dict or set that takes longest to check."""
        return max((container for container, _ in self._containers), key=len, default=())

    def hold(self) -> bool:
        spaces, names, found = self._globals
        if not all(map(is_, map(dict.get, spaces, names), found)):
            return False
        owners, names, found = self._attributes
        try:
            if not all(map(is_, map(getattr, owners, names, repeat(None)), found)):
                return False
        except ValueError:  # a closure's variable has been deleted
            return False
        for container, before in self._containers:
            if len(now := _contents(container)) != len(before) or not all(map(is_, now, before)):
                return False
        return True
