"""Handles: integers that name one row for as long as it lives, and no later one of that line of states.

From the top, a handle holds the row's serial number in its table or pool, the number of that table or
pool, and a zero bit. A pool sets that last bit in its own copy to mark a killed row.
"""

from typing import TYPE_CHECKING, Any, Generic, Protocol

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    R_co = TypeVar("R_co", covariant=True, default=Any)
else:
    from typing import TypeVar

    R_co = TypeVar("R_co", covariant=True)

SERIAL_SHIFT = 12
MAX_CONTAINERS = (1 << (SERIAL_SHIFT - 1)) - 1


class Handle(int, Generic[R_co]):
    """A reference to a row that is safe to keep in the state. `get` on its table or pool follows it."""

    __slots__ = ()
    if TYPE_CHECKING:
        denominator: None  # type: ignore[assignment]  # so that it is not a `PlainInt`

    def __repr__(self) -> str:
        return f"Handle({int(self)})" if self else "NO_HANDLE"


class PlainInt(Protocol):
    """For type checkers: an int that is not a `Handle`, such as a handle that was kept in an `IntArray`.

    Accepting `int` instead would also accept the handle of the wrong kind of row.
    """

    @property
    def denominator(self) -> int: ...
    def __index__(self) -> int: ...


NO_HANDLE: Handle[Any] = Handle(0)
"""The handle of nothing: zero, false, and never issued."""
