"""What an upgrade function sees of a save: its values by name, without the classes that declared them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import no_such
from ..numbers.fixed import make
from ..numbers.quat import from_members
from ..numbers.vec2 import Vec2
from ..numbers.vec3 import Vec3
from ..numbers.wide import fine
from ..schema.handles import SERIAL_SHIFT, Handle
from .carrier import Carrier, place
from .sheets import LIST, Cells, Save

_MAKERS: dict[str, Callable[[int], Any]] = {"fixed": make, "fine": fine, "bool": bool, "handle": Handle}
# A save holds no classes, so retick's own are known by the names and the kind of their parts.
_STRUCTS: tuple[tuple[str, str, Callable[..., object]], ...] = (
    ("xy", "fixed", Vec2),
    ("xyz", "fixed", Vec3),
    ("wxyz", "fine", from_members),
)


@dataclass(frozen=True)
class OldSave:
    """The first argument of an upgrade function."""

    version: str
    frame: int
    state: Any  # an `OldRow`, or the bytes of an existing simulation


class OldRow:
    """A saved state, row, nested record or struct. Its attributes are its fields."""

    __slots__ = ("_at", "_past", "_prefix", "_sheet")

    def __init__(self, past: Past, sheet: str, prefix: str, at: tuple[int, ...]) -> None:
        self._past = past
        self._sheet = sheet
        self._prefix = prefix
        self._at = at

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._past.value(self._sheet, self._prefix + name, self._at)

    def __repr__(self) -> str:
        return f"<saved {place(self._sheet, self._prefix.rstrip('.')) or 'state'}>"


def _nested(maker: Callable[[int], Any], raws: Any) -> Any:
    return [_nested(maker, raw) for raw in raws] if isinstance(raws, list) else maker(raws)


class Past:
    """Reads a save's values on demand, and remembers in `read` which places were asked for."""

    def __init__(self, save: Save, carrier: Carrier) -> None:
        self.read: set[str] = set()
        self._sheets = save.sheets
        self._carrier = carrier
        self._rows: dict[str, list[OldRow]] = {}
        state = OldRow(self, "", "", (0,)) if save.simulation is None else save.simulation
        self.save = OldSave(save.version, save.frame, state)

    def value(self, sheet: str, path: str, at: tuple[int, ...]) -> Any:
        """`at` is the row, and then the place in a list."""
        columns = self._sheets[sheet].columns
        self.read.add(place(sheet, path))
        if path in columns:
            return self._cell(sheet, path, columns[path], at)
        if not sheet and path in self._sheets:
            return self._rows_of(path)
        if sheet and path == "handle":
            return self._handle(sheet, at[0])
        names = [*columns] if sheet else [*columns, *self._sheets]
        inside = [name for name in names if name.startswith(f"{path}.")]
        if not inside:
            raise AttributeError(no_such(f"the saved {sheet or 'state'}", path, filter(None, names)))
        for parts, kind, maker in _STRUCTS:
            is_named_so = inside == [f"{path}.{part}" for part in parts]
            if is_named_so and all(self._is_one(kind, columns.get(name), at) for name in inside):
                return maker(*(self.value(sheet, name, at) for name in inside))
        return OldRow(self, sheet, f"{path}.", at)

    @staticmethod
    def _is_one(kind: str, cells: Cells | None, at: tuple[int, ...]) -> bool:
        return cells is not None and cells.declared.kind == kind and cells.values.ndim == len(at)

    def _cell(self, sheet: str, path: str, cells: Cells, at: tuple[int, ...]) -> Any:
        kind = cells.declared.kind
        raws = np.asarray(cells.values[at])
        if kind == LIST:
            items = self._sheets[sheet].columns
            room = next(one.values.shape[-1] for name, one in items.items() if name.startswith(f"{path}[]"))
            return [self.value(sheet, f"{path}[]", (*at, item)) for item in range(min(int(raws), room))]
        if kind == "handle":
            raws = self._carrier.handles(raws)
        return _nested(_MAKERS.get(kind, int), raws.tolist())

    def _rows_of(self, sheet: str) -> list[OldRow]:
        if sheet not in self._rows:
            self._rows[sheet] = [OldRow(self, sheet, "", (row,)) for row in range(self._sheets[sheet].rows)]
        return self._rows[sheet]

    def _handle(self, sheet: str, row: int) -> Handle[Any]:
        handles = self._sheets[sheet].handles
        if handles is None:
            saved = (row + 1) << SERIAL_SHIFT | list(self._sheets).index(sheet) << 1
        else:
            saved = handles[row]
        return Handle(self._carrier.handles(np.asarray(saved)))
