"""What compiled code took from outside its arguments. The code is good only while all of it stays."""

from __future__ import annotations

import dataclasses
from operator import is_
from typing import Any

_Assumed = tuple[Any, str, Any]  # an owner, a name, and what was found under it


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
    def __init__(self) -> None:
        self._seen: set[Any] = set()
        self._globals: list[_Assumed] = []
        self._attributes: list[_Assumed] = []
        self._containers: list[tuple[Any, list[Any]]] = []

    def _note(self, assumed: list[_Assumed], owner: Any, name: str, found: Any) -> None:
        if (id(owner), name) not in self._seen:
            self._seen.add((id(owner), name))
            assumed.append((owner, name, found))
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
        for space, name, found in self._globals:
            if space.get(name) is not found:
                return False
        try:
            for owner, name, found in self._attributes:
                if getattr(owner, name, None) is not found:
                    return False
        except ValueError:  # a closure's variable has been deleted
            return False
        for container, before in self._containers:
            if len(now := _contents(container)) != len(before) or not all(map(is_, now, before)):
                return False
        return True
