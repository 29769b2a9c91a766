"""`Table`: a fixed number of rows. Also what tables and pools share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import index
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

from ..gate import Gate
from ..numbers.arrays import FixedArray, IntArray, Selection, integers
from ..numbers.fixed import Fixed
from ..numbers.masks import BoolArray, Mask
from ..numbers.quat import Quat
from ..numbers.vec2 import Vec2, Vec2Array
from ..numbers.vec3 import Vec3, Vec3Array
from ..schema.fields import Kind
from ..schema.handles import SERIAL_SHIFT, Handle, PlainInt
from .accessors import copy_row
from .records import FieldRef, Record
from .store import Store
from .swaps import before_copy

R = TypeVar("R", bound=Record)

if TYPE_CHECKING:

    class Handles(IntArray, Generic[R]):
        """An `IntArray` whose items a type checker takes for handles."""

        @overload  # type: ignore[override]
        def __getitem__(self, key: int) -> Handle[R]: ...
        @overload
        def __getitem__(self, key: Selection) -> Self: ...
        def __getitem__(self, key: Any) -> Any: ...
        def __iter__(self) -> Iterator[Handle[R]]: ...


class Rowset(Store, Generic[R]):
    """Rows of one record class, which can also be taken a column at a time."""

    def __init__(
        self,
        path: str,
        record: type[R],
        arrays: Sequence[NDArray[Any]],
        gate: Gate | None,
        number: int,
        size: int,
    ) -> None:
        super().__init__(path, record._leaves, arrays, gate)
        self._record = record
        self._tag = number << 1
        self._size = size

    def _row_path(self, index: int) -> str:
        return f"{self._path}[{index}]"

    def _live_handles(self) -> NDArray[np.int64]:
        """The handles of the rows in order, which is ascending."""
        raise NotImplementedError

    def _settle(self) -> None:
        """Close the gaps that killed rows left."""

    def __len__(self) -> int:
        return self._size

    if TYPE_CHECKING:

        def get(self, handle: Handle[R] | PlainInt) -> R | None: ...

    @overload
    def col(self, field: Vec2 | Vec2Array) -> Vec2Array: ...
    @overload
    def col(self, field: Vec3 | Vec3Array) -> Vec3Array: ...
    @overload
    def col(self, field: Fixed | FixedArray) -> FixedArray: ...
    @overload
    def col(self, field: bool) -> BoolArray: ...  # type: ignore[overload-overlap]
    @overload
    def col(self, field: int | IntArray) -> IntArray: ...
    def col(self, field: Any) -> Any:
        """One field of every row, as a live array: `world.ships.col(Ship.pos)`. Writes change the state."""
        name = self._record.__name__
        if not isinstance(field, FieldRef) or not issubclass(self._record, field._owner):
            raise TypeError(
                f"{self._path}.col needs a field of {name}, written on the class, as in {name}.pos"
            )
        where = f"{self._path}.col: {field._field.name}"
        value = field._value
        if value is None:
            raise TypeError(f"{where} is a record; name one of its fields")
        if field._field.kind is Kind.LIST:
            raise TypeError(f"{where} is a list, which has no column; loop over the rows, or use rt.array")
        if value.cls is Quat:
            raise TypeError(f"{where} holds a Quat, which has no column; loop over the rows")
        if not value.has_column:
            raise TypeError(
                f"{where} holds a {value.cls.__name__}, which has no column; "
                f"name one of its members: {', '.join(dict(value.members))}"
            )
        self._settle()
        return self._column(value, field._first + field._part, slice(len(self)))

    @property
    def handles(self) -> Handles[R]:
        """The handle of every row, in the order of the columns. It is a copy."""
        return cast("Handles[R]", IntArray(self._live_handles()))

    def locate(self, handles: IntArray | Sequence[int]) -> tuple[Mask, IntArray]:
        """`get` for many handles: a mask of those that are live, and the index of each live one's row."""
        wanted = integers(handles)
        live = self._live_handles()
        rows = np.searchsorted(live, wanted).astype(np.int64, copy=False)
        found: Mask = live[np.minimum(rows, len(live) - 1)] == wanted if len(live) else rows > 0
        return found, IntArray._of((rows[found], len(live)))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} {self._record.__name__}>"


class Table(Rowset[R]):
    """A fixed number of rows, declared with `rt.table(n)` or `rt.per_seat()`, and indexed like a list."""

    _rows: list[R] | None = None

    def _all(self) -> list[R]:
        if self._rows is None:  # made on first use: a table used only by columns never pays for them
            view = self._record._view
            handles = self._live_handles().tolist()
            self._rows = [view(self, at, handle, False) for at, handle in enumerate(handles)]
        return self._rows

    def _live_handles(self) -> NDArray[np.int64]:
        return (np.arange(1, self._size + 1, dtype=np.int64) << SERIAL_SHIFT) | self._tag

    def __iter__(self) -> Iterator[R]:
        return iter(self._all())

    def __getitem__(self, row: int) -> R:
        if type(row) is Handle:
            raise TypeError(f"{self._path}: follow a handle with get(handle), not with [handle]")
        try:
            return (self._rows or self._all())[index(row)]
        except IndexError:
            raise IndexError(f"{self._path} has {self._size} rows, and no row {row}") from None

    def __setitem__(self, row: int, value: R) -> None:
        if type(value) is not self._record:
            raise TypeError(
                f"{self._path}[{row}]: cannot store {type(value).__name__}; use a {self._record.__name__}"
            )
        target = self[row]
        before_copy(value, target)
        copy_row(value, target)

    def get(self, handle: Handle[R] | PlainInt) -> R | None:
        """The row with this handle, or None if it is not one of this table's."""
        serial, tag = divmod(index(handle), 1 << SERIAL_SHIFT)
        return self._all()[serial - 1] if tag == self._tag and 1 <= serial <= self._size else None

    def __contains__(self, row: R | Handle[R] | PlainInt) -> bool:
        return self.get(row.handle if isinstance(row, Record) else row) is not None
