"""`Input`: what one player does on one frame, and its packing into an integer.

Inside retick an input is a *code*: 0 for an empty seat, and otherwise the packed fields with a 1 below
them. Fields are packed relative to their defaults, so the neutral input is code 1.
Above the fields are the *extras*, if there are any: commands, and the profile of a player who joins.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeAlias, TypeVar, dataclass_transform, get_args

from ..codec import Malformed, Reader, write
from ..errors import no_such
from ..numbers.fixed import make
from ..numbers.quat import Quat
from ..numbers.wide import FINE_BITS, Fine
from ..subset import declaration_of
from .annotations import annotated_fields, class_scope, type_name
from .declare import MISSING, whole_number
from .fields import Kind, Leaf
from .forms import Command
from .handles import Handle
from .resolve import value_type
from .values import ValueType

ABSENT = 0
NEUTRAL = 1
MAX_INPUT_BITS = 1023
MAX_COMMAND_BYTES = 14 << 10  # of one seat on one frame
_PROFILE = 0  # the kind of an extra; each command's is its place in the declaration plus one


@dataclass(frozen=True)
class _Control:
    tap: bool
    low: Any = None
    high: Any = None
    default: Any = None


def held(low: Any = None, high: Any = None, *, default: Any = None) -> Any:
    """Declare an input that is predicted to continue.

    An `int`, `Fixed` or vector needs its range, which is enforced and sets its width on the wire. An
    `IntEnum`, `IntFlag` or `Quat` needs none. The default is zero, or the nearest end of the range.
    """
    return _Control(False, low, high, default)


def button() -> Any:
    """Declare a `bool` that is held down, and predicted to stay as it is."""
    return _Control(False)


def tap() -> Any:
    """Declare a `bool` that reaches exactly one frame, however briefly it was set. It is never predicted."""
    return _Control(True)


@dataclass(frozen=True)
class Commands:
    """The field that holds an input's commands."""

    per_frame: int
    name: str = ""
    kinds: tuple[type[Command], ...] = ()


def commands(*, per_frame: int = 4) -> Any:
    """Declare a `tuple[Move | Train, ...]` of commands. Each reaches the step once, in order, and never by
    prediction. Those that do not fit one frame wait for the next."""
    return Commands(whole_number("per_frame", per_frame, 1, 255))


def _commands(where: str, name: str, annotation: Any, given: Commands) -> Commands:
    item, *rest = get_args(annotation) or (None,)
    kinds = get_args(item) or (item,)
    if (
        rest != [...]
        or len(kinds) > 127
        or not all(isinstance(k, type) and issubclass(k, Command) for k in kinds)
    ):
        raise TypeError(f"{where}: write `tuple[Move | Train, ...] = rt.commands()`, with rt.Command classes")
    return Commands(given.per_frame, name, kinds)


def profile_extra(profile: bytes) -> bytes:
    return write(bytes([_PROFILE]) + profile)


@dataclass(frozen=True)
class InputField:
    """One field of an input, and where its bits are in a code."""

    name: str
    tap: bool
    leaves: tuple[Leaf, ...]
    shifts: tuple[int, ...]
    value_type: ValueType

    def value(self, raws: list[int]) -> Any:
        """The field's value from its raw parts."""
        return self.value_type.from_raws(raws)


def width(leaf: Leaf) -> int:
    """The bits that one part of an input takes."""
    return (leaf.high - leaf.low).bit_length()


def _input_type(where: str, annotation: Any, control: Any) -> ValueType:
    if control is MISSING and annotation is bool:
        raise TypeError(f"{where}: write `= rt.button()` if it is held, or `= rt.tap()` if it acts once")
    if not isinstance(control, _Control):
        raise TypeError(f"{where}: declare an input with rt.held(low, high), rt.button() or rt.tap()")
    refusal = f"{where}: this input cannot hold {type_name(annotation)}"
    if control.tap and annotation is not bool:
        raise TypeError(f"{refusal}; a tap is a bool")
    kind = value_type(where, annotation, {})
    if kind is None or kind.cls in (Handle, Fine) or (kind.members and not declaration_of(kind.cls)):
        raise TypeError(f"{refusal}; use int, bool, Fixed, Vec2, Vec3, Quat, an IntEnum or an IntFlag")
    return kind


def _leaves(where: str, name: str, kind: ValueType, control: _Control) -> tuple[Leaf, ...]:
    leaves = kind.placed(name, where)
    if kind.cls is Quat:
        leaves = tuple(replace(part, low=-1 << FINE_BITS, high=1 << FINE_BITS) for part in leaves)
    leaf = leaves[0]
    if leaf.limited == (control.low is not None) or leaf.limited == (control.high is not None):
        wanted = "no range" if leaf.limited else "a range, as in rt.held(-1, 1)"
        raise TypeError(f"{where}: {kind.cls.__name__} takes {wanted}")
    if not leaf.limited:
        lows, highs = (kind.to_raws(where, end) for end in (control.low, control.high))
        if any(low > high for low, high in zip(lows, highs, strict=True)):
            raise ValueError(f"{where}: the range {control.low} to {control.high} is empty")
        ranges = zip(leaves, lows, highs, strict=True)
        leaves = tuple(replace(part, low=a, high=b, default=min(max(0, a), b)) for part, a, b in ranges)
    if control.default is None:
        return leaves
    defaults = _checked(where, kind, leaves, control.default)
    return tuple(replace(part, default=raw) for part, raw in zip(leaves, defaults, strict=True))


def _checked(where: str, kind: ValueType, leaves: tuple[Leaf, ...], value: object) -> tuple[int, ...]:
    raws = kind.to_raws(where, value)
    for leaf, raw in zip(leaves, raws, strict=True):
        if not leaf.low <= raw <= leaf.high:
            low, high = (leaf.low, leaf.high) if leaf.kind is Kind.INT else (make(leaf.low), make(leaf.high))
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
    _commands: ClassVar[Commands | None] = None
    _code: ClassVar[int] = NEUTRAL
    _lag: ClassVar[int] = 0  # see lag.py; only a pad that comes from a match has one

    def __init_subclass__(cls) -> None:
        if sum(bool(getattr(base, "_fields", None)) for base in cls.__bases__) > 1:
            raise TypeError(f"{cls.__name__}: only one base class may have fields")
        cls._fields = dict(cls._fields)
        for name, annotation in annotated_fields(cls, class_scope()):
            where = f"{cls.__name__}.{name}"
            control = vars(cls).get(name, MISSING)
            if name in cls._fields:
                raise TypeError(f"{where}: that name is taken by a base class")
            if isinstance(control, Commands):
                if cls._commands:
                    raise TypeError(
                        f"{where}: an input has one field of commands, which may hold several kinds"
                    )
                cls._commands = _commands(where, name, annotation, control)
                setattr(cls, name, ())
                continue
            kind = _input_type(where, annotation, control)
            leaves = _leaves(where, name, kind, control)
            shifts = []
            for leaf in leaves:
                shifts.append(cls._bits)
                cls._held |= 0 if control.tap else ((1 << width(leaf)) - 1) << cls._bits
                cls._bits += width(leaf)
            field = cls._fields[name] = InputField(name, control.tap, leaves, tuple(shifts), kind)
            setattr(cls, name, field.value([leaf.default for leaf in leaves]))
        for name, value in vars(cls).items():
            if isinstance(value, _Control | Commands) and name != "_commands":
                raise TypeError(f"{cls.__name__}.{name}: a field needs a type, as in `{name}: int = ...`")
        if cls._bits - 1 > MAX_INPUT_BITS:
            raise ValueError(f"{cls.__name__} takes {cls._bits - 1} bits; the limit is {MAX_INPUT_BITS}")

    def __init__(self, **values: Any) -> None:
        code = NEUTRAL
        owner = type(self).__name__
        for name, value in values.items():
            field = self._fields.get(name)
            if self._commands and name == self._commands.name:
                vars(self)[name] = given = (value,) if isinstance(value, Command) else tuple(value)
                code |= self._with_extras(0, self._encoded(self._commands, given))
                continue
            if field is None:
                raise TypeError(no_such(owner, name, self._names()))
            raws = _checked(f"{owner}.{name}", field.value_type, field.leaves, value)
            for leaf, shift, raw in zip(field.leaves, field.shifts, raws, strict=True):
                code |= (raw - leaf.default) % (leaf.high - leaf.low + 1) << shift
            vars(self)[name] = field.value(list(raws))
        vars(self)["_code"] = code

    @classmethod
    def _names(cls) -> list[str]:
        return [*cls._fields, *([cls._commands.name] if cls._commands else [])]

    @classmethod
    def _encoded(cls, field: Commands, given: Sequence[Any]) -> list[bytes]:
        where = f"{cls.__name__}.{field.name}"
        for command in given:
            if type(command) not in field.kinds:
                raise TypeError(
                    f"{where} holds {' or '.join(k.__name__ for k in field.kinds)}, not {command!r}"
                )
        extras = [write(bytes([field.kinds.index(type(c)) + 1]) + c._encode()) for c in given]
        cls._check_room(field, extras)
        return extras

    @classmethod
    def _check_room(cls, field: Commands, extras: Sequence[bytes]) -> None:
        where = f"{cls.__name__}.{field.name}"
        if len(extras) > field.per_frame or sum(map(len, extras)) > MAX_COMMAND_BYTES:
            raise ValueError(
                f"{where} holds at most {field.per_frame} commands and {MAX_COMMAND_BYTES:,} bytes"
            )

    @classmethod
    def _with_extras(cls, code: int, extras: Sequence[bytes]) -> int:
        return code | int.from_bytes(b"".join(extras) + b"\1", "little") << cls._bits if extras else code

    @classmethod
    def _split(cls, code: int) -> tuple[int, bytes | None, list[bytes]]:
        """A code's fields, its profile if it has one, and each of its commands as an extra."""
        if not (number := code >> cls._bits):
            return code, None, []
        data = number.to_bytes((number.bit_length() + 7) // 8, "little")
        reader = Reader(data[:-1])
        profile = None
        found = list[bytes]()
        while not reader.done and len(found) < 256 and (body := reader.read(bytes)):
            if body[0] == _PROFILE and profile is None and not found:
                profile = body[1:]
            else:
                found.append(write(body))
        fields = code & ((1 << cls._bits) - 1)
        extras = found if profile is None else [profile_extra(profile), *found]
        if cls._with_extras(fields, extras) != code:
            raise Malformed("an input has malformed commands")
        return fields, profile, found

    @classmethod
    def _take_commands(cls, waiting: deque[bytes]) -> list[bytes]:
        """The first commands of a queue, as many as one frame holds."""
        taken = list[bytes]()
        room = MAX_COMMAND_BYTES
        while cls._commands and waiting and len(taken) < cls._commands.per_frame and len(waiting[0]) <= room:
            room -= len(waiting[0])
            taken.append(waiting.popleft())
        return taken

    @classmethod
    def _decoded_commands(cls, extras: list[bytes]) -> dict[str, tuple[Command, ...]]:
        field = cls._commands
        bodies = [Reader(extra).read(bytes) for extra in extras]
        if not field or not all(1 <= body[0] <= len(field.kinds) for body in bodies):
            raise Malformed(f"a command that a {cls.__name__} does not hold")
        cls._check_room(field, extras)
        return {field.name: tuple(field.kinds[body[0] - 1]._decode(body[1:]) for body in bodies)}

    @classmethod
    def _unpack(cls, code: int) -> dict[str, list[int]]:
        """The raw parts of each field. A code that no input has raises `ValueError`."""
        if not code & 1:
            raise ValueError(f"this is not the code of a {cls.__name__}")
        fields: dict[str, list[int]] = {}
        for name, field in cls._fields.items():
            raws = fields[name] = []
            for leaf, shift in zip(field.leaves, field.shifts, strict=True):
                offset = (code >> shift) % (1 << width(leaf))
                span = leaf.high - leaf.low + 1
                raw = leaf.low + (offset + leaf.default - leaf.low) % span
                if offset >= span or not leaf.allows(raw):
                    raise ValueError(f"{cls.__name__}.{name} is out of range")
                raws.append(raw)
        return fields

    @classmethod
    def _decode(cls, code: int) -> Self:
        pad = object.__new__(cls)
        if code >> cls._bits and (extras := cls._split(code)[2]):
            vars(pad).update(cls._decoded_commands(extras))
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
        if cls._commands:
            yield f"input {cls._commands.name}", f"{cls._commands.per_frame} commands a frame"
            for number, kind in enumerate(cls._commands.kinds):
                yield f"command {number}", kind.__name__
                yield from kind._terms(f"command {kind.__name__}")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} is immutable; make a new one")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._code == self._code

    def __hash__(self) -> int:
        return self._code

    def __repr__(self) -> str:
        changed = (name for name in self._names() if getattr(self, name) != getattr(type(self), name))
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"


P = TypeVar("P", bound=Input)

Inputs: TypeAlias = tuple[P, ...]
"""The pads that a step receives: one for each seat, neutral where the seat is empty."""
