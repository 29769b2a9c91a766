"""`List`: a live view of a list in the state.

A list is a column for its length, and a column of `capacity` places for each scalar of its item. The places
past the length are always zero, so that equal lists have equal bytes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, MutableSequence
from itertools import islice
from operator import index as as_int
from typing import TYPE_CHECKING, Any, ClassVar, Self, SupportsIndex, TypeVar, overload

from numpy.typing import NDArray

from ..schema.fields import Field
from .swaps import before_copy

if TYPE_CHECKING:
    from .records import Record

T = TypeVar("T")


class List(MutableSequence[T]):
    """A list of values in the state, declared as `hand: rt.List[Card] = rt.many(7)`.

    It has the methods and operators of a Python list. `copy`, slices, `+` and `*` give plain lists.
    A change that would pass the capacity raises `OverflowError`, and changes nothing.

    Examples:
        >>> class Player(rt.Record):
        ...     hand: rt.List[int] = rt.many(7)
        >>> player = Player(hand=[9, 2])
        >>> player.hand.append(5)
        >>> sorted(player.hand)
        [2, 5, 9]
    """

    __slots__ = ("_field", "_row")
    __hash__: ClassVar[None] = None  # type: ignore[assignment]
    _row: Record
    _field: Field

    def __init__(self, *items: object) -> None:
        raise TypeError("an rt.List is a field of the state; make a plain list, and assign it to the field")

    @classmethod
    def _view(cls, row: Record, field: Field) -> Self:
        view = object.__new__(cls)
        view._row = row
        view._field = field
        return view

    if TYPE_CHECKING:
        # These tell type checkers that the field is read as a `List`, and takes any iterable.

        def __get__(self, row: object, owner: object = None) -> Self: ...
        def __set__(self, row: object, items: Iterable[T]) -> None: ...

    def _path(self) -> str:
        self._row._locate()
        return self._row._path(self._field.name)

    def _places(self) -> list[NDArray[Any]]:
        """For each scalar of the item, all of this list's places."""
        row = self._row
        at = row._locate()
        first = self._field.first
        return [cells[at] for cells in row._cells[first + 1 : first + len(self._field.leaves)]]

    def _set_length(self, length: int) -> None:
        self._row._cells[self._field.first][self._row._locate()] = length

    def _before_change(self, length: int) -> None:
        """Raise unless the list may be changed, and have this length."""
        if not self._row._gate.is_open:
            raise self._row._store._refusal(self._path())
        if length > self._field.capacity:
            raise OverflowError(
                f"{self._path()} holds at most {self._field.capacity} items; "
                "check its length first, or raise the capacity"
            )

    def _position(self, index: SupportsIndex) -> int:
        position = as_int(index)
        length = len(self)
        if not -length <= position < length:
            raise IndexError(f"{self._path()} has {length} items, and no item {position}")
        return position % length

    def _some_of(self, items: Iterable[T]) -> list[T]:
        """The items, or enough of them to show that they do not fit: an iterator may never end."""
        try:
            iterator = iter(items)
        except TypeError:
            raise TypeError(f"{self._path()}: cannot store {type(items).__name__}; use a list") from None
        return list(islice(iterator, self._field.capacity + 1))

    def _replace_from(self, start: int, items: list[T]) -> None:
        """Keep the first `start` items, and put these after them."""
        end = start + len(items)
        self._before_change(end)
        path = self._path()
        raws = [self._field.held.to_raws(f"{path}[{at}]", item) for at, item in enumerate(items, start)]
        old_end = len(self)
        for part, places in enumerate(self._places()):
            places[start:end] = [item[part] for item in raws]
            places[end:old_end] = 0
        self._set_length(end)

    def _assign(self, items: Iterable[T]) -> None:
        self._replace_from(0, self._some_of(items))

    @property
    def capacity(self) -> int:
        """The most items that the list can hold."""
        return self._field.capacity

    def __len__(self) -> int:
        length: int = self._row._cells[self._field.first][self._row._locate()]
        return length

    def _item(self, position: int) -> T:
        item: T = self._field.held.from_raws([places.item(position) for places in self._places()])
        return item

    @overload
    def __getitem__(self, index: SupportsIndex) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> T | list[T]:
        if isinstance(index, slice):
            return self._items(index)
        return self._item(self._position(index))

    def _items(self, wanted: slice) -> list[T]:
        length = len(self)
        parts = [places[:length][wanted].tolist() for places in self._places()]
        return list(map(self._field.held.from_raws, zip(*parts, strict=True)))

    @overload
    def __setitem__(self, index: SupportsIndex, value: T) -> None: ...
    @overload
    def __setitem__(self, index: slice, value: Iterable[T]) -> None: ...
    def __setitem__(self, index: SupportsIndex | slice, value: Any) -> None:
        if isinstance(index, slice):
            before_copy(value, self._row, self._field)
            given = self._some_of(value)
            items = self.copy()
            items[index] = given
            self._replace_from(0, items)
            return
        position = self._position(index)
        self._before_change(len(self))
        raws = self._field.held.to_raws(f"{self._path()}[{position}]", value)
        for places, raw in zip(self._places(), raws, strict=True):
            places[position] = raw

    def __delitem__(self, index: SupportsIndex | slice) -> None:
        if isinstance(index, slice):
            items = self.copy()
            del items[index]
            self._replace_from(0, items)
            return
        position = self._position(index)
        last = len(self) - 1
        self._before_change(last)
        for places in self._places():
            places[position:last] = places[position + 1 : last + 1]
            places[last] = 0
        self._set_length(last)

    def __iter__(self) -> Iterator[T]:
        position = 0
        while position < len(self):
            yield self._item(position)
            position += 1

    def __reversed__(self) -> Iterator[T]:
        return self._backward_from(len(self) - 1)

    def _backward_from(self, position: int) -> Iterator[T]:
        while 0 <= position < len(self):
            yield self._item(position)
            position -= 1

    def __contains__(self, value: object) -> bool:
        return value in self.copy()

    def copy(self) -> list[T]:
        """The items as a plain list, which a later change to the state leaves alone."""
        return self._items(slice(None))

    def count(self, value: T) -> int:
        """How many items equal this value."""
        return self.copy().count(value)

    def index(self, value: T, start: SupportsIndex = 0, stop: SupportsIndex | None = None) -> int:
        """Where the first item that equals this value is. Raises `ValueError` if there is none."""
        return self.copy().index(value, start, len(self) if stop is None else stop)

    def append(self, value: T) -> None:
        """Add an item at the end."""
        self.insert(len(self), value)

    def insert(self, index: SupportsIndex, value: T) -> None:
        """Add an item before the one at this index."""
        length = len(self)
        position = slice(as_int(index), None).indices(length)[0]
        self._before_change(length + 1)
        raws = self._field.held.to_raws(f"{self._path()}[{position}]", value)
        for places, raw in zip(self._places(), raws, strict=True):
            if position < length:
                places[position + 1 : length + 1] = places[position:length]
            places[position] = raw
        self._set_length(length + 1)

    def extend(self, values: Iterable[T]) -> None:
        """Add all of these items at the end, or none of them."""
        items = self._some_of(values)
        self._replace_from(len(self), items)

    def pop(self, index: SupportsIndex = -1) -> T:
        """Remove and return an item, by default the last."""
        item = self[index]
        del self[index]
        return item

    def remove(self, value: T) -> None:
        """Remove the first item that equals this value. Raises `ValueError` if there is none."""
        del self[self.index(value)]

    def clear(self) -> None:
        """Remove every item."""
        self._replace_from(0, [])

    def reverse(self) -> None:
        """Reverse the items in place."""
        self._replace_from(0, self[::-1])

    def sort(self, *, key: Callable[[T], Any] | None = None, reverse: bool = False) -> None:
        """Sort the items in place. Equal ones keep their order."""
        items: list[Any] = self.copy()
        items.sort(key=key, reverse=reverse)
        self._replace_from(0, items)

    def __add__(self, other: list[T] | List[T]) -> list[T]:
        return self.copy() + list(other) if isinstance(other, list | List) else NotImplemented

    def __radd__(self, other: list[T]) -> list[T]:
        return other + self.copy() if isinstance(other, list) else NotImplemented

    def __iadd__(self, values: Iterable[T]) -> Self:
        self.extend(values)
        return self

    def __mul__(self, times: SupportsIndex) -> list[T]:
        return self.copy() * times

    __rmul__ = __mul__

    def __imul__(self, times: SupportsIndex) -> Self:
        self._before_change(len(self) * as_int(times))
        self._replace_from(0, self * times)
        return self

    def __eq__(self, other: object) -> bool:
        return self.copy() == list(other) if isinstance(other, list | List) else NotImplemented

    def __lt__(self, other: list[T] | List[T]) -> bool:
        return self.copy() < list(other) if isinstance(other, list | List) else NotImplemented

    def __le__(self, other: list[T] | List[T]) -> bool:
        return self.copy() <= list(other) if isinstance(other, list | List) else NotImplemented

    def __gt__(self, other: list[T] | List[T]) -> bool:
        return self.copy() > list(other) if isinstance(other, list | List) else NotImplemented

    def __ge__(self, other: list[T] | List[T]) -> bool:
        return self.copy() >= list(other) if isinstance(other, list | List) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.copy(),)

    def __repr__(self) -> str:
        return repr(self.copy())
