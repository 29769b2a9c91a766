"""`Save`: a state, its settings and its profiles as named columns that need no game to be read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..machine import Machine
from ..schema.forms import Form, FormField
from ..schema.leaves import Kind, Leaf
from ..storage.arena import HEADER_BYTES, Block, Layout
from ..storage.pools import LIVE, SPAWNED

LIST, TEXT = "list", "text"  # kinds of column besides those of a `Leaf`: a list's length, and UTF-8
POOL = "pool"


@dataclass(frozen=True)
class Declared:
    """What a column was declared to hold. Equal ones give their integers the same meaning."""

    kind: str
    words: str
    members: dict[str, int] = field(default_factory=dict)  # of an enum or of flags


@dataclass(frozen=True)
class Cells:
    """One column. Its first axis is the rows, or for a form the items of the field."""

    declared: Declared
    values: NDArray[Any]


@dataclass(frozen=True)
class Sheet:
    """The state's own fields, a table, or the live rows of a pool."""

    words: str
    rows: int
    columns: dict[str, Cells]
    handles: NDArray[Any] | None = None  # of a pool's rows
    spawned: int = 0


@dataclass(frozen=True)
class Save:
    game: str
    version: str
    frame: int
    seed: int
    head: bytes  # the generator, the seats that are present, and the frame of the finish
    owners: tuple[bytes, ...]  # of each seat: a digest of an identity, or nothing
    settings: dict[str, Cells]
    profiles: tuple[dict[str, Cells], ...]
    sheets: dict[str, Sheet]  # in the order that numbers the handles; the state's own fields are ""
    simulation: bytes | None  # what an existing simulation saved, in place of sheets

    @property
    def players(self) -> int:
        return len(self.profiles)


def _declared(leaf: Leaf, suffix: str = "") -> Declared:
    kind = Kind.FIXED if leaf.kind is Kind.VEC2 else leaf.kind
    members = {name: int(member) for name, member in leaf.enum.__members__.items()} if leaf.enum else {}
    return Declared(kind.name.lower(), leaf.describe() + suffix, members)


def declared_in_block(block: Block) -> dict[str, Declared]:
    found = {column.leaf.path: _declared(column.leaf) for column in block.columns}
    for path, plain, _ in block.record._plain_fields():
        if plain.kind is Kind.LIST:
            found[path] = Declared(LIST, f"list of up to {plain.capacity}")
    return found


def declared_in_form(name: str, form_field: FormField) -> dict[str, Declared]:
    if form_field.plain is None:
        return {name: Declared(TEXT, form_field.describe())}
    suffix = f", up to {form_field.limit}" if form_field.limit else ""
    return {leaf.path: _declared(leaf, suffix) for leaf in form_field.plain.leaves}


def block_words(layout: Layout[Any], block: Block) -> str:
    if not block.name:
        return "fields"
    if layout.state._containers[block.name].rows.count is None:
        return "table of a row per seat"
    return f"{POOL if block.pool else 'table'} of {block.size} rows"


def _form_columns(form: Form) -> Iterator[tuple[str, Cells]]:
    for name, form_field in form._fields.items():
        value = getattr(form, name)
        plain = form_field.plain
        columns: list[NDArray[Any]]
        if plain is None:
            columns = [np.frombuffer(value.encode(), np.uint8)]
        elif plain.kind is Kind.ARRAY:
            columns = [value.raw.astype(plain.leaves[0].dtype)[None]]
        else:
            items = (value,) if form_field.limit is None else value
            raws = np.array([plain.held.to_raws(name, item) for item in items], np.int64)
            columns = list(raws.reshape(len(items), len(plain.leaves)).T)
        for (path, declared), values in zip(declared_in_form(name, form_field).items(), columns, strict=True):
            yield path, Cells(declared, values)


def _sheet(layout: Layout[Any], block: Block, memory: NDArray[np.uint8]) -> Sheet:
    rows = block.size
    handles = None
    spawned = 0
    if block.pool:
        counters = block.pool[0].over(memory).tolist()
        rows = counters[LIVE]
        spawned = counters[SPAWNED]
        handles = block.pool[1].over(memory)[:rows]
    declared = declared_in_block(block)
    columns = {
        column.leaf.path: Cells(declared[column.leaf.path], column.over(memory)[:rows])
        for column in block.columns
    }
    return Sheet(block_words(layout, block), rows, columns, handles, spawned)


def capture(machine: Machine, frame: int, saved: bytes, owners: tuple[bytes, ...] = ()) -> Save:
    """The save of a state of this machine's match. The machine is not touched."""
    game = machine.game
    layout = machine.layout
    memory = np.frombuffer(saved, np.uint8)
    return Save(
        game=game.name,
        version=game.version,
        frame=frame,
        seed=machine.origin.seed,
        head=saved[:HEADER_BYTES],
        owners=owners or (b"",) * machine.players,
        settings=dict(_form_columns(machine.context.settings)),
        profiles=tuple(dict(_form_columns(profile)) for profile in profiles_in(machine, saved)),
        sheets={block.name: _sheet(layout, block, memory) for block in layout.blocks} if layout else {},
        simulation=None if layout else saved[machine.head_bytes :],
    )


def profiles_in(machine: Machine, saved: bytes) -> tuple[Form, ...]:
    """Each seat's profile in a state."""
    found = machine.context._profiles_in(saved[HEADER_BYTES : machine.head_bytes])
    return found or (machine.game.profile(),) * machine.players
