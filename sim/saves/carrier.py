"""`Carrier`: moves a save's columns into today's declaration by name, and notes what has changed."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..schema.fields import Field
from ..schema.forms import Form, FormField
from ..schema.handles import SERIAL_SHIFT
from ..schema.leaves import Kind, Leaf
from ..storage.arena import Arena, Block, Layout
from .sheets import (
    LIST,
    TEXT,
    Cells,
    Declared,
    Save,
    Sheet,
    block_words,
    declared_in_block,
    declared_in_form,
)

_TAGS = 1 << SERIAL_SHIFT


def place(sheet: str, path: str) -> str:
    """How messages name a column."""
    return f"{sheet}.{path}" if sheet and path else sheet or path


def _moved_members(old: Declared, new: Declared) -> dict[int, int]:
    """The members of an enum that kept their name and not their value."""
    return {
        value: new.members[name]
        for name, value in old.members.items()
        if new.members.get(name, value) != value
    }


def _by_name(values: NDArray[np.int64], old: Declared, new: Declared) -> NDArray[np.int64] | None:
    """Enums or flags in today's numbers. None if one is gone, and its number now means another."""
    moved = _moved_members(old, new)
    kept = {value for name, value in old.members.items() if name in new.members}
    reused = {new.members[name] for name in old.members if name in new.members} - kept
    if old.kind == "flags":
        bits = {before: after for before, after in moved.items() if before.bit_count() == 1}
        if any((values & bit).any() for bit in reused if bit.bit_count() == 1):
            return None
        result = values & ~sum(bits)
        for before, after in bits.items():
            result |= np.where(values & before, after, 0)
        return result
    if np.isin(values, list(reused)).any():
        return None
    result = values.copy()
    for before, after in moved.items():
        result[values == before] = after
    return result


class Carrier:
    """`changes` says what differs besides additions. `stranded` has those whose values could not be kept."""

    def __init__(self, save: Save, layout: Layout[Any] | None) -> None:
        self.changes: list[str] = []
        self.stranded: dict[str, str] = {}  # by place
        self._sheets = save.sheets
        self._tags = np.arange(_TAGS)  # for the low bits of a saved handle, today's, or -1
        blocks = {block.name: (number, block) for number, block in enumerate(layout.blocks if layout else ())}
        for before, (name, sheet) in enumerate(save.sheets.items()):
            after, block = blocks.get(name, (0, None))
            survives = block is not None and (block.pool is None) == (sheet.handles is None)
            self._tags[before << 1] = after << 1 if survives else -1

    def handles(self, values: NDArray[Any]) -> NDArray[np.int64]:
        """Handles in today's numbers. Those of a table or pool that is gone are negated, and name no row."""
        values = values.astype(np.int64)
        before = values % _TAGS
        after = self._tags[before]
        renumbered: NDArray[np.int64] = np.where(after < 0, -np.abs(values), values - before + after)
        return renumbered

    def _note(self, where: str, before: str, after: str, *, kept: bool) -> None:
        change = f"{where} is {before!r} in the save and {after!r} in the game"
        self.changes.append(change)
        if not kept:
            self.stranded[where] = change

    def _note_removed(self, owner: str, saved: dict[str, Cells], declared: dict[str, Declared]) -> None:
        """A field that has become a struct, or has ceased to be one, is not gone: it has another type."""
        for path, cells in saved.items():
            if path in declared:
                continue
            kept = not cells.values.any()
            if any(name.startswith(f"{path}.") for name in declared):
                self._note(place(owner, path), cells.declared.words, "a struct", kept=kept)
            elif whole := next((name for name in declared if path.startswith(f"{name}.")), None):
                self._note(place(owner, whole), "a struct", declared[whole].words, kept=kept)
            else:
                self.changes.append(f"{place(owner, path)} is in the save and not in the game")

    def _converted(self, old: Cells, new: Declared, leaf: Leaf) -> NDArray[Any] | None:
        values: NDArray[Any] | None = old.values
        if old.declared.kind != new.kind:
            return None
        if leaf.kind is Kind.HANDLE:
            renumbered = self.handles(old.values)
            values = np.where((renumbered < 0) & (old.values > 0), 0, renumbered)
        elif _moved_members(old.declared, new):
            values = _by_name(old.values.astype(np.int64), old.declared, new)
        return values if values is not None and leaf.misfit(values) is None else None

    def _carry(self, where: str, old: Cells, new: Declared, leaf: Leaf, *, fits: bool) -> NDArray[Any] | None:
        """A column's values as they are stored today, or None if they cannot be."""
        values = self._converted(old, new, leaf) if fits else None
        kept = values is not None or not old.values.size
        if _moved_members(old.declared, new):
            self._note(where, str(old.declared.members), str(new.members), kept=kept)
        elif old.declared.words != new.words:
            self._note(where, old.declared.words, new.words, kept=kept)
        elif not kept:
            raise ValueError(f"{where} is out of range")
        return values

    # The state

    def fill(self, arena: Arena[Any]) -> None:
        """Put the saved fields in a new arena, which has the defaults."""
        layout = arena.layout
        for name in self._sheets:
            if name and name not in layout.state._containers:
                self.changes.append(f"{name} is in the save and not in the game")
        for block in layout.blocks:
            if sheet := self._sheets.get(block.name):
                self._fill_block(arena, block, sheet)

    def _fill_block(self, arena: Arena[Any], block: Block, sheet: Sheet) -> None:
        words = block_words(arena.layout, block)
        same_kind = (block.pool is None) == (sheet.handles is None)
        rows = min(sheet.rows, block.size) if same_kind else 0
        if sheet.words != words:
            self._note(block.name, sheet.words, words, kept=rows == sheet.rows)
        elif rows != sheet.rows or (not block.pool and rows != block.size):
            raise ValueError(f"{block.name} has the wrong number of rows")
        if block.pool and sheet.handles is not None:
            block.pool[0].over(arena.memory)[:] = rows, rows, sheet.spawned
            block.pool[1].over(arena.memory)[:rows] = self.handles(sheet.handles[:rows])
        declared = declared_in_block(block)
        self._note_removed(block.name, sheet.columns, declared)
        saved = {path: Cells(cells.declared, cells.values[:rows]) for path, cells in sheet.columns.items()}
        for _, field, first in block.record._plain_fields():
            columns = block.columns[first : first + len(field.leaves)]
            targets = [(column.leaf, column.over(arena.memory)[:rows]) for column in columns]
            for leaf, target in targets[:1] if field.kind is Kind.LIST else targets:
                values = None
                if old := saved.get(leaf.path):
                    where = place(block.name, leaf.path)
                    fits = old.values.shape == target.shape
                    values = self._carry(where, old, declared[leaf.path], leaf, fits=fits)
                target[...] = leaf.default if values is None else values
            if field.kind is Kind.LIST:
                self._fill_items(block.name, field, targets, saved, declared)

    def _fill_items(
        self,
        sheet: str,
        field: Field,
        targets: list[tuple[Leaf, NDArray[Any]]],
        saved: dict[str, Cells],
        declared: dict[str, Declared],
    ) -> None:
        """The places of a list whose lengths have been filled in. Those past the end stay zero."""
        (length, lengths), *items = targets
        was_list = length.path in saved and saved[length.path].declared.kind == LIST
        used = np.arange(field.capacity) < lengths[:, None]
        for (leaf, target), member in zip(items, field.held.leaves, strict=True):
            values = None
            if was_list and (old := saved.get(leaf.path)):
                if old.values.ndim != 2 or lengths.max(initial=0) > old.values.shape[1]:
                    raise ValueError(f"the list {place(sheet, length.path)} is longer than its items")
                held = Cells(old.declared, old.values[np.arange(old.values.shape[1]) < lengths[:, None]])
                values = self._carry(place(sheet, leaf.path), held, declared[leaf.path], leaf, fits=True)
            target[used] = member.default if values is None else values

    # Settings and profiles

    def form(self, label: str, kind: type[Form], saved: dict[str, Cells]) -> Form:
        """A field that is new, or stranded, has its default."""
        values = {}
        declared: dict[str, Declared] = {}
        for name, field in kind._fields.items():
            columns = declared_in_form(name, field)
            declared |= columns
            if field.plain is None:
                value = self._text(place(label, name), field, saved[name]) if name in saved else None
            else:
                value = self._value(label, field, columns, saved)
            if value is not None:
                values[name] = value
        self._note_removed(label, saved, declared)
        return kind(**values)

    def _text(self, where: str, field: FormField, old: Cells) -> str | None:
        text = old.values.tobytes().decode() if old.declared.kind == TEXT else None
        if text is not None and len(text) > (field.limit or 0):
            text = None
        if old.declared.words != field.describe():
            self._note(where, old.declared.words, field.describe(), kept=text is not None)
        return text

    def _value(
        self,
        label: str,
        field: FormField,
        declared: dict[str, Declared],
        saved: dict[str, Cells],
    ) -> Any:
        plain = field.plain
        assert plain
        counts = [len(saved[path].values) for path in declared if path in saved]
        if not counts:
            return None
        count = 1 if field.limit is None else min(counts[0], field.limit)
        columns = []
        for leaf in plain.leaves:
            values = None
            if old := saved.get(leaf.path):
                fits = old.values.shape == (count, *leaf.shape)
                values = self._carry(place(label, leaf.path), old, declared[leaf.path], leaf, fits=fits)
                if values is None:
                    return None
            columns.append(np.full(count, leaf.default) if values is None else values)
        if plain.kind is Kind.ARRAY:
            return columns[0][0].astype(np.int64)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        items = [plain.held.from_raws(raws) for raws in rows]
        return items[0] if field.limit is None else items
