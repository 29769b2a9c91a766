"""`ValueType`: an immutable value as the integers that hold it, and the conversions both ways."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from types import MemberDescriptorType
from typing import Any

from ..numbers.fixed import Fixed, make
from ..numbers.wide import Fine, fine
from ..subset import declaration_of
from .declare import MISSING
from .handles import Handle
from .leaves import Kind, Leaf

_MAKERS: dict[Kind, Callable[[int], Any]] = {
    Kind.FIXED: make,
    Kind.VEC2: make,
    Kind.FINE: fine,
    Kind.BOOL: bool,
    Kind.HANDLE: Handle,
}


def _maker(leaf: Leaf) -> Callable[[int], Any]:
    return _MAKERS.get(leaf.kind, int) if leaf.enum is None else leaf.enum


def cell_value(leaf: Leaf, raw: Any) -> Any:
    """What a step sees in one cell of a column."""
    return _maker(leaf)(int(raw))


@dataclass(frozen=True)
class ValueType:
    """A scalar, or a *struct*: a named tuple, a frozen dataclass or a declared class such as `Vec2`.

    There is a leaf for each scalar, depth first. Its path starts at the value, as in ".pos.x", and its
    default comes from the members' defaults.
    """

    cls: type
    members: tuple[tuple[str, ValueType], ...]
    leaves: tuple[Leaf, ...]

    def member(self, name: str) -> tuple[ValueType, int]:
        """A member's type, and the index of its first leaf."""
        first = 0
        for candidate, member in self.members:
            if candidate == name:
                return member, first
            first += len(member.leaves)
        raise KeyError(name)

    def to_raws(self, where: str, value: object) -> tuple[int, ...]:
        """A value as the integers to store, or an error that says where and what to write."""
        if not self.members:
            return (self.leaves[0].raw_of(where, value),)
        if type(value) is not self.cls:
            raise TypeError(f"{where}: cannot store {value!r}; use a {self.cls.__name__}")
        self._refuse_other_attributes(where, value)
        raws: tuple[int, ...] = ()
        for name, member in self.members:
            raws += member.to_raws(f"{where}.{name}", getattr(value, name))
        return raws

    def _refuse_other_attributes(self, where: str, value: object) -> None:
        """Only the members are stored, so anything else would be gone when the value is read."""
        for name in (*getattr(value, "__dict__", ()), *self._other_slots):
            if name not in self._expected_attributes and hasattr(value, name):
                raise TypeError(
                    f"{where}: this {self.cls.__name__} has the attribute {name!r}, which is not a field "
                    "and would be lost; declare it as a field, or make it a property"
                )

    @cached_property
    def _expected_attributes(self) -> frozenset[str]:
        return frozenset(dict(self.members)) | {"__orig_class__"}  # which `Pair[int](...)` may set

    @cached_property
    def _other_slots(self) -> tuple[str, ...]:
        if declaration_of(self.cls):  # its slots are how it keeps its members
            return ()
        return tuple(
            name
            for base in self.cls.__mro__
            for name, found in vars(base).items()
            if isinstance(found, MemberDescriptorType) and name not in self._expected_attributes
        )

    @cached_property
    def from_raws(self) -> Callable[[Sequence[int]], Any]:
        """The function that makes a value from its integers. It runs no `__init__` or `__post_init__`."""
        if not self.members:
            maker = _maker(self.leaves[0])
            return lambda raws: maker(raws[0])
        parts = []
        for name, member in self.members:
            first = self.member(name)[1]
            parts.append((member.from_raws, slice(first, first + len(member.leaves))))
        assemble = self._assembler()
        return lambda raws: assemble([read(raws[span]) for read, span in parts])

    def _assembler(self) -> Callable[[list[Any]], Any]:
        """The function that makes a struct from the values of its members."""
        if declaration := declaration_of(self.cls):
            return lambda values: declaration.make(*values)
        if issubclass(self.cls, tuple):
            return partial(tuple.__new__, self.cls)

        def assemble_dataclass(values: list[Any]) -> Any:
            made: Any = object.__new__(self.cls)
            for (name, _), value in zip(self.members, values, strict=True):
                object.__setattr__(made, name, value)
            return made

        return assemble_dataclass

    @cached_property
    def has_column(self) -> bool:
        """Whether there is an array class for many such values."""
        declaration = declaration_of(self.cls)
        return not self.members or bool(declaration and declaration.column)

    @cached_property
    def column_recipe(self) -> tuple[Callable[..., Any], list[tuple[ValueType, int]]]:
        """For a struct that has a column: what makes it from its members' columns, and those members."""
        declaration = declaration_of(self.cls)
        assert declaration and declaration.column
        column = declaration_of(declaration.column)
        assert column
        return column.make, [self.member(name) for name, _ in self.members]

    def placed(self, path: str, where: str, default: object = MISSING) -> tuple[Leaf, ...]:
        """The leaves of a field or member of this type. With no `default`, they keep their own."""
        raws = [leaf.default for leaf in self.leaves] if default is MISSING else self.to_raws(where, default)
        return tuple(
            replace(leaf, path=path + leaf.path, default=raw)
            for leaf, raw in zip(self.leaves, raws, strict=True)
        )


def scalar(cls: type, leaf: Leaf) -> ValueType:
    return ValueType(cls, (), (leaf,))


SCALARS: dict[type, ValueType] = {
    int: scalar(int, Leaf("", Kind.INT)),
    bool: scalar(bool, Leaf("", Kind.BOOL, low=0, high=1)),
    Fixed: scalar(Fixed, Leaf("", Kind.FIXED, blend="linear")),
    Fine: scalar(Fine, Leaf("", Kind.FINE, blend="linear")),
    Handle: scalar(Handle, Leaf("", Kind.HANDLE)),
}
