"""`Input`: what one player does on one frame, and its packing into an integer.

Inside retick an input is a *code*: 0 for an empty seat, and otherwise the packed fields with a 1 below
them. Fields are packed relative to their defaults, so the neutral input is code 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeAlias, TypeVar, dataclass_transform

from .declare import MISSING, annotated_fields, class_scope, type_name
from .fixed import make
from .records import no_such
from .schema import Kind, Leaf, raw_values, scalar_leaf, spread
from .vec2 import vector

ABSENT, NEUTRAL = 0, 1
MAX_INPUT_BITS = 1023


@dataclass(frozen=True)
class _Control:
    tap: bool
    low: Any = None
    high: Any = None
    default: Any = None


def held(low: Any = None, high: Any = None, *, default: Any = None) -> Any:
    """Declare an input that is predicted to continue.

    An `int`, `Fixed` or `Vec2` needs its range, which is enforced and sets its width on the wire. An
    `IntEnum` needs none. The default is zero, or the nearest end of the range.
    """
    return _Control(False, low, high, default)


def button() -> Any:
    """Declare a `bool` that is held down, and predicted to stay as it is."""
    return _Control(False)


def tap() -> Any:
    """Declare a `bool` that reaches exactly one frame, however briefly it was set. It is never predicted."""
    return _Control(True)


@dataclass(frozen=True)
class InputField:
    """One field of an input, and where its bits are in a code."""

    name: str
    tap: bool
    leaves: tuple[Leaf, ...]
    shifts: tuple[int, ...]

    def value(self, raws: list[int]) -> Any:
        """The field's value from its raw parts."""
        leaf = self.leaves[0]
        if leaf.kind is Kind.VEC2:
            return vector(*raws)
        return (leaf.enum or {Kind.FIXED: make, Kind.BOOL: bool}.get(leaf.kind, int))(raws[0])


def width(leaf: Leaf) -> int:
    """The bits that one part of an input takes."""
    return (leaf.high - leaf.low).bit_length()


def _leaves(where: str, name: str, annotation: Any, control: Any) -> tuple[Leaf, ...]:
    if control is MISSING and annotation is bool:
        raise TypeError(f"{where}: write `= rt.button()` if it is held, or `= rt.tap()` if it acts once")
    if not isinstance(control, _Control):
        raise TypeError(f"{where}: declare an input with rt.held(low, high), rt.button() or rt.tap()")
    leaf = scalar_leaf(where, name, annotation)
    if leaf is None or leaf.kind is Kind.HANDLE or (control.tap and leaf.kind is not Kind.BOOL):
        wanted = "a tap is a bool" if control.tap else "use int, bool, Fixed, Vec2 or an IntEnum"
        raise TypeError(f"{where}: this input cannot hold {type_name(annotation)}; {wanted}")
    if leaf.limited == (control.low is not None) or leaf.limited == (control.high is not None):
        wanted = "no range" if leaf.limited else "a range, as in rt.held(-1, 1)"
        raise TypeError(f"{where}: {type_name(annotation)} takes {wanted}")
    leaves = spread(leaf, (leaf.default, 0))
    if not leaf.limited:
        lows, highs = (raw_values(leaf.kind, leaf, where, end) for end in (control.low, control.high))
        if any(low > high for low, high in zip(lows, highs, strict=True)):
            raise ValueError(f"{where}: the range {control.low} to {control.high} is empty")
        ranges = zip(leaves, lows, highs, strict=True)
        leaves = tuple(replace(part, low=a, high=b, default=min(max(0, a), b)) for part, a, b in ranges)
    if control.default is None:
        return leaves
    defaults = _checked(where, leaves, control.default)
    return tuple(replace(part, default=raw) for part, raw in zip(leaves, defaults, strict=True))


def _checked(where: str, leaves: tuple[Leaf, ...], value: object) -> tuple[int, ...]:
    kind = leaves[0].kind
    raws = raw_values(kind, leaves[0] if kind in (Kind.BOOL, Kind.ENUM) else Leaf("", kind), where, value)
    for leaf, raw in zip(leaves, raws, strict=True):
        if not leaf.low <= raw <= leaf.high:
            low, high = (leaf.low, leaf.high) if kind is Kind.INT else (make(leaf.low), make(leaf.high))
            raise ValueError(f"{where}: {value} is out of range; it must be from {low} to {high}")
    return raws


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Input:
    """What one player does on one frame. Declare each field with `rt.held`, `rt.button` or `rt.tap`.

    Instances are immutable, and a value out of range raises `ValueError` when one is made.
    """

    _fields: ClassVar[dict[str, InputField]] = {}
    _bits: ClassVar[int] = 1
    _held: ClassVar[int] = NEUTRAL  # the bits of a code that a prediction keeps
    _code: ClassVar[int] = NEUTRAL

    def __init_subclass__(cls) -> None:
        if sum(bool(getattr(base, "_fields", None)) for base in cls.__bases__) > 1:
            raise TypeError(f"{cls.__name__}: only one base class may have fields")
        cls._fields = dict(cls._fields)
        for name, annotation in annotated_fields(cls, class_scope()):
            where, control = f"{cls.__name__}.{name}", vars(cls).get(name, MISSING)
            if name in cls._fields:
                raise TypeError(f"{where}: that name is taken by a base class")
            leaves, shifts = _leaves(where, name, annotation, control), []
            for leaf in leaves:
                shifts.append(cls._bits)
                cls._held |= 0 if control.tap else ((1 << width(leaf)) - 1) << cls._bits
                cls._bits += width(leaf)
            field = cls._fields[name] = InputField(name, control.tap, leaves, tuple(shifts))
            setattr(cls, name, field.value([leaf.default for leaf in leaves]))
        for name, value in vars(cls).items():
            if isinstance(value, _Control):
                raise TypeError(f"{cls.__name__}.{name}: a field needs a type, as in `{name}: int = ...`")
        if cls._bits - 1 > MAX_INPUT_BITS:
            raise ValueError(f"{cls.__name__} takes {cls._bits - 1} bits; the limit is {MAX_INPUT_BITS}")

    def __init__(self, **values: Any) -> None:
        code, owner = NEUTRAL, type(self).__name__
        for name, value in values.items():
            field = self._fields.get(name)
            if field is None:
                raise TypeError(no_such(owner, name, self._fields))
            raws = _checked(f"{owner}.{name}", field.leaves, value)
            for leaf, shift, raw in zip(field.leaves, field.shifts, raws, strict=True):
                code |= (raw - leaf.default) % (leaf.high - leaf.low + 1) << shift
            vars(self)[name] = field.value(list(raws))
        vars(self)["_code"] = code

    @classmethod
    def _unpack(cls, code: int) -> dict[str, list[int]]:
        """The raw parts of each field. A code that no input has raises `ValueError`."""
        if not code & 1 or code >> cls._bits:
            raise ValueError(f"{code} is not the code of a {cls.__name__}")
        fields: dict[str, list[int]] = {}
        for name, field in cls._fields.items():
            raws = fields[name] = []
            for leaf, shift in zip(field.leaves, field.shifts, strict=True):
                offset, span = (code >> shift) % (1 << width(leaf)), leaf.high - leaf.low + 1
                if offset >= span:
                    raise ValueError(f"{cls.__name__}.{name} is out of range")
                raws.append(leaf.low + (offset + leaf.default - leaf.low) % span)
        return fields

    @classmethod
    def _decode(cls, code: int) -> Self:
        pad = object.__new__(cls)
        vars(pad).update({name: cls._fields[name].value(raws) for name, raws in cls._unpack(code).items()})
        vars(pad)["_code"] = code
        return pad

    @classmethod
    def _encode(cls, pad: object) -> int:
        """The code of a pad, or of None for an empty seat."""
        if type(pad) is cls:
            return pad._code
        if pad is None:
            return ABSENT
        raise TypeError(f"expected a {cls.__name__}, not {pad!r}")

    @classmethod
    def _terms(cls) -> Iterator[tuple[str, str]]:
        for field in cls._fields.values():
            for leaf in field.leaves:
                words = "tap" if field.tap else f"held {leaf.describe()}"
                yield f"input {leaf.path}", words + (f", default {leaf.default}" if leaf.default else "")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} is immutable; make a new one")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._code == self._code

    def __hash__(self) -> int:
        return self._code

    def __repr__(self) -> str:
        changed = (name for name in self._fields if getattr(self, name) != getattr(type(self), name))
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"


P = TypeVar("P", bound=Input)

Inputs: TypeAlias = tuple[P, ...]
"""The pads that a step receives: one for each seat, neutral where the seat is empty."""
