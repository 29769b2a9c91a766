"""Assigning to names, attributes and items, and deleting items."""

from __future__ import annotations

import ast

from ...schema.leaves import Kind
from ...storage.pools import Pool
from ..errors import Unsupported
from ..lowering import operators, sequences, swaps
from ..lowering.protocols import iterated
from ..types import values as t
from ..types.values import Value
from . import attributes
from .expressions import NAMES
from .scopes import Frontend


def _wrong_count(wanted: str, found: int) -> Exception:
    return ValueError(f"expected {wanted} values, got {found}")


def _unpacked(f: Frontend, value: Value, targets: list[ast.expr]) -> list[Value]:
    value = iterated(f, value)
    count = len(targets)
    star = next((at for at, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    if star is None and (items := sequences.items_of(value)) is not None:
        if len(items) != count:
            raise Unsupported(f"cannot unpack {len(items)} values into {count}")
        return items
    if star is not None or value.type.cls is Pool or t.is_transient(value.type):
        value = f.call(list, value)
    value = sequences.sequence(f, value)
    found = sequences.length(f, value)
    if star is None:
        f.require(f.eq(found, count), lambda n: _wrong_count(str(count), n), found)
        return [sequences.item_at(f, value, at) for at in range(count)]
    f.require(found >= count - 1, lambda n: _wrong_count(f"at least {count - 1}", n), found)
    last = [f.call(list.pop, value) for _ in targets[star + 1 :]]
    first = [f.call(list.pop, value, t.const(0)) for _ in targets[:star]]
    return [*first, value, *reversed(last)]


Stores = list[tuple[Value, Value]]  # the live targets of one statement so far, each with its new value


def _assign_attribute(f: Frontend, target: ast.Attribute, value: Value, earlier: Stores) -> None:
    owner = f.present(f.evaluate(target.value))
    field = owner.type.cls._fields.get(target.attr) if isinstance(owner.type, t.Row) else None
    if field and field.kind in (Kind.RECORD, Kind.ARRAY, Kind.LIST):
        swaps.check(f, value, earlier)
        earlier.append((attributes.read(f, owner, target.attr), value))
    attributes.write(f, owner, target.attr, value)


def _assign_item(f: Frontend, target: ast.Subscript, value: Value, earlier: Stores) -> None:
    owner = f.evaluate(target.value)
    key = f.evaluate(target.slice)
    is_table = isinstance(owner.type, t.Rowset)
    if is_table or (isinstance(owner.type, t.StoredList) and key.type.cls is slice):
        swaps.check(f, value, earlier)
        earlier.append((sequences.subscript(f, owner, key) if is_table else owner, value))
    sequences.assign_item(f, owner, key, value)


def bind(f: Frontend, target: ast.expr, value: Value, earlier: Stores) -> None:
    if isinstance(target, ast.Name):
        f.variables[target.id] = value
    elif isinstance(target, ast.Attribute):
        _assign_attribute(f, target, value, earlier)
    elif isinstance(target, ast.Subscript):
        _assign_item(f, target, value, earlier)
    elif isinstance(target, ast.Starred):
        bind(f, target.value, value, earlier)
    else:
        assert isinstance(target, ast.Tuple | ast.List)
        for inner, item in zip(target.elts, _unpacked(f, value, target.elts), strict=True):
            bind(f, inner, item, earlier)


def assign(f: Frontend, node: ast.Assign) -> None:
    value = f.evaluate(node.value)
    earlier: Stores = []
    for target in node.targets:
        bind(f, target, value, earlier)


def annotated(f: Frontend, node: ast.AnnAssign) -> None:
    if node.value:
        f.bind(node.target, f.evaluate(node.value))


def update(f: Frontend, node: ast.AugAssign) -> None:
    def updated(old: Value) -> Value:
        return operators.in_place(f, NAMES[type(node.op)], old, f.evaluate(node.value))

    target = node.target
    if isinstance(target, ast.Name):
        f.bind(target, updated(f.lookup(target.id)))
    elif isinstance(target, ast.Attribute):
        owner = f.evaluate(target.value)
        attributes.write(f, owner, target.attr, updated(attributes.read(f, owner, target.attr)))
    else:
        owner = f.evaluate(target.value)
        key = f.evaluate(target.slice)
        sequences.assign_item(f, owner, key, updated(sequences.subscript(f, owner, key)))


def delete(f: Frontend, node: ast.Delete) -> None:
    for target in node.targets:
        if not isinstance(target, ast.Subscript):
            raise Unsupported(
                "in compiled code, `del` takes an item of a list or dict; for a name, assign None"
            )
        sequences.delete_item(f, f.evaluate(target.value), f.evaluate(target.slice))
