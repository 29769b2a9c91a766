"""Local dicts, in insertion order, and local sets, which have no order and so cannot be looped over."""

from __future__ import annotations

from functools import partial
from typing import Any

from ...subset import assemble, declared, inlined, refuse
from . import hashing
from .hashing import CHANGES, LIVE, REMOVED, Index
from .primitives import expect

COMPILABLE = True
SET_ORDER = "the order of a set differs between processes; loop over sorted(...), or use a dict"


def _python_dict(index: Index) -> dict[Any, Any]:
    entries = zip(index.keys, index.values, index.codes, strict=True)
    return {key: value for key, value, code in entries if code != REMOVED}


def _is_live(index: Index, changes: int, entry: int) -> bool:
    if index.counts[CHANGES] != changes:
        raise RuntimeError("dictionary changed size during iteration")
    return entry < len(index.codes) and index.codes[entry] != REMOVED


def _key(index: Index, entry: int) -> Any:
    return index.keys[entry]


def _value(index: Index, entry: int) -> Any:
    return index.values[entry]


def _item(index: Index, entry: int) -> Any:
    return index.keys[entry], index.values[entry]


@declared(None, _index=Index, _pick=object)
class View:
    """What `keys`, `values` and `items` give."""

    _index: Index
    _pick: Any

    def __len__(self) -> int:
        return self._index.counts[LIVE]

    @inlined
    def __iter__(self) -> Any:
        """It looks one entry past the end, so that a change in the last turn of a loop is noticed too."""
        index = self._index
        entries = filter(partial(_is_live, index, index.counts[CHANGES]), range(len(index.codes) + 1))
        return map(partial(self._pick, index), entries)


@declared(_python_dict, _index=Index)
class Dict:
    _stands_for = dict
    _index: Index

    def __len__(self) -> int:
        return self._index.counts[LIVE]

    @inlined
    def __iter__(self) -> Any:
        return iter(self.keys())

    def __contains__(self, key: Any) -> bool:
        return hashing.find(self._index, key) >= 0

    def _entry(self, key: Any) -> int:
        entry = hashing.find(self._index, key)
        if entry < 0:
            raise KeyError(key)
        return entry

    def __getitem__(self, key: Any) -> Any:
        return self._index.values[self._entry(key)]

    def __setitem__(self, key: Any, value: Any) -> None:
        expect(self._index.keys, key)
        expect(self._index.values, value)
        entry = hashing.find(self._index, key)
        if entry < 0:
            hashing.add(self._index, key, value)
        else:
            self._index.values[entry] = value

    def __delitem__(self, key: Any) -> None:
        hashing.remove(self._index, self._entry(key))

    def get(self, key: Any, default: Any = None, /) -> Any:
        entry = hashing.find(self._index, key)
        return default if entry < 0 else self._index.values[entry]

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        if key not in self:
            hashing.add(self._index, key, default)
        return self[key]

    def pop(self, key: Any, /, *default: Any) -> Any:
        if len(default) > 1:
            refuse("pop takes a key, and at most one default")
        if default and key not in self:
            return default[0]
        value = self[key]
        del self[key]
        return value

    def popitem(self) -> Any:
        if not self:
            raise KeyError("popitem(): dictionary is empty")
        last = len(self._index.codes) - 1
        item = _item(self._index, last)
        hashing.remove(self._index, last)
        return item

    def clear(self) -> None:
        hashing.clear(self._index)

    @inlined
    def update(self, other: Any = (), /) -> None:
        for key, value in other.items() if isinstance(other, dict) else other:
            self[key] = value

    def __eq__(self, other: Any) -> bool:
        refuse("compiled code cannot compare dicts; compare sorted lists of their items")

    @inlined
    def copy(self) -> Dict:
        return new_dict(self)

    def keys(self) -> View:
        return assemble(View, self._index, _key)

    def values(self) -> View:
        return assemble(View, self._index, _value)

    def items(self) -> View:
        return assemble(View, self._index, _item)


@declared(lambda index: set(_python_dict(index)), _index=Index)
class Set:
    _stands_for = set
    _index: Index

    def __len__(self) -> int:
        return self._index.counts[LIVE]

    def __iter__(self) -> Any:
        refuse(SET_ORDER)

    def __contains__(self, key: Any) -> bool:
        return hashing.find(self._index, key) >= 0

    def add(self, key: Any, /) -> None:
        expect(self._index.keys, key)
        if key not in self:
            hashing.add(self._index, key, None)

    def discard(self, key: Any, /) -> None:
        entry = hashing.find(self._index, key)
        if entry >= 0:
            hashing.remove(self._index, entry)

    def remove(self, key: Any, /) -> None:
        if key not in self:
            raise KeyError(key)
        self.discard(key)

    def clear(self) -> None:
        hashing.clear(self._index)

    @inlined
    def update(self, keys: Any = (), /) -> None:
        for key in keys.members() if isinstance(keys, Set) else keys:
            self.add(key)

    @inlined
    def copy(self) -> Set:
        return new_set(self)

    @inlined
    def __or__(self, other: Set) -> Set:
        return new_set(self.members() + other.members())

    @inlined
    def __and__(self, other: Set) -> Set:
        smaller, larger = (self, other) if len(self) < len(other) else (other, self)  # as Python chooses
        return new_set([key for key in smaller.members() if key in larger])

    @inlined
    def __sub__(self, other: Set) -> Set:
        return new_set([key for key in self.members() if key not in other])

    @inlined
    def __ior__(self, other: Set) -> Set:
        self.update(other.members())
        return self

    def __isub__(self, other: Set) -> Set:
        for key in other.members():
            self.discard(key)
        return self

    def __iand__(self, other: Set) -> Set:
        refuse("compiled code has no &= for sets; write a = a & b")

    def __eq__(self, other: Any) -> bool:
        return len(self) == len(other) and all(key in self for key in other.members())

    @inlined
    def members(self) -> list[Any]:
        """For uses in which the order cannot matter."""
        return list(assemble(View, self._index, _key))


@inlined
def new_dict(items: Any = (), /) -> Dict:
    made = assemble(Dict, hashing.new_index())
    made.update(items)
    return made


@inlined
def new_set(keys: Any = (), /) -> Set:
    made = assemble(Set, hashing.new_index())
    made.update(keys)
    return made


@inlined
def _get_constant(table: Any, key: Any, default: Any = None, /) -> Any:
    return table[key] if key in table else default  # noqa: SIM401


def look_up(keys: Any, values: Any, wanted: Any) -> Any:
    """An item of a constant dict."""
    for at, key in enumerate(keys):
        if key == wanted:
            return values[at]
    raise KeyError(wanted)


FUNCTIONS: dict[Any, Any] = {dict: new_dict, dict.copy: new_dict, dict.get: _get_constant, set: new_set}
