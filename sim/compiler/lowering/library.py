"""The code for built-in functions, and for retick's numbers, arrays and context."""

from __future__ import annotations

import math
import operator
from functools import partial
from typing import Any

from ...context import Context, Effect
from ...numbers import choose, kernels, maths
from ...numbers.arrays import FixedArray, IntArray, _Array
from ...numbers.fixed import Fixed
from ...numbers.vec2 import Vec2, Vec2Array
from ...schema.fields import Leaf
from ...schema.handles import Handle
from ...storage.arena import FINISHED
from ..backend.ir import known
from ..backend.memory import Workspace
from ..runtime import standins, unchecked
from ..types import values as t
from ..types.boundary import RANGE
from ..types.values import FIXED, INT, Unsupported, Value, scalar
from . import arithmetic, logic, sequences
from .arithmetic import number, raw, whole
from .emitter import Emitter
from .rules import PURE, RULES, bit_length, rule

_KERNELS = ("sqrt", "sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "log2", "degrees", "radians")
PURE += Fixed, Fixed.from_raw, Vec2, abs, int, bool, min, max, len, maths.atan2, maths.hypot, maths.pow
RULES[kernels.bit_length] = bit_length


def _mathematical(kernel: Any, e: Emitter, x: Value) -> Value:
    return scalar(FIXED, e.kernel(kernel, raw(e, x)))


def _rounding(kernel: Any, e: Emitter, x: Value) -> Value:
    x = number(e, x)
    return scalar(INT, x.word if t.is_whole(x.type) else e.kernel(kernel, x.word))


RULES.update({getattr(maths, name): partial(_mathematical, getattr(kernels, name)) for name in _KERNELS})
rule(maths.floor, math.floor)(partial(_rounding, kernels.floor))
rule(maths.ceil, math.ceil)(partial(_rounding, kernels.ceil))
rule(maths.round, round)(partial(_rounding, kernels.nearest))
rule(int, math.trunc)(partial(_rounding, kernels.truncate))
rule(abs)(arithmetic.absolute)
rule(list.append)(sequences.append)
rule(list.pop)(sequences.pop)
rule(_Array.copy, Vec2Array.copy)(lambda e, array: sequences.copy_array(e, e.ready(array)))
rule(bool, kernels.anywhere)(lambda e, x: logic.as_bool(logic.truth(e, x)))
rule(operator.index)(lambda e, x: scalar(INT, whole(e, x)))
rule(Handle)(lambda e, x: scalar(t.HANDLE, whole(e, x)))
rule(Fixed.from_raw)(lambda e, raw: scalar(FIXED, whole(e, raw)))
rule(kernels.shifted_root)(lambda e, *values: e.routine(unchecked.shifted_root, *values))
rule(maths.atan2)(lambda e, y, x: scalar(FIXED, e.kernel(kernels.atan2, raw(e, y), raw(e, x))))
rule(maths.hypot)(lambda e, x, y: scalar(FIXED, e.kernel(unchecked.hypot, raw(e, x), raw(e, y))))
rule(maths.pow)(lambda e, base, exponent: scalar(FIXED, arithmetic.power(e, raw(e, base), raw(e, exponent))))


@rule(math.isqrt)
def _isqrt(e: Emitter, x: Value, /) -> Value:
    e.require((value := whole(e, x)) >= 0, lambda: ValueError("isqrt() argument must be nonnegative"))
    return scalar(INT, e.kernel(unchecked.shifted_root, value, 0))


@rule(Fixed)
def _fixed(e: Emitter, value: Value) -> Value:
    return scalar(FIXED, raw(e, e.call(Fixed, value) if value.type.cls is str else value))


@rule(vars(Fixed)["raw"])
def _raw(e: Emitter, value: Value) -> Value:
    if value.type is t.NUMBER:
        e.require(1 ^ value.parts[1], lambda: AttributeError("'int' object has no attribute 'raw'"))
    return scalar(INT, e.ready(value).word)


@rule(Vec2)
def _vector(e: Emitter, x: Value | None = None, y: Value | None = None) -> Value:
    return Value(t.VEC2, tuple(_fixed(e, axis).word if axis else 0 for axis in (x, y)))


@rule(Vec2.normalized)
def _normalized(e: Emitter, vector: Value) -> Value:
    return Value(t.VEC2, e.routine(kernels.normalize, *(scalar(INT, x) for x in e.ready(vector).parts)).parts)


@rule(choose.where)
def _where(e: Emitter, mask: Value, yes: Value, no: Value) -> Value:
    if (mask := e.ready(mask)).type != t.BOOL:
        raise Unsupported(f"in compiled code, where takes a bool, not {mask.type}")
    yes, no = _alike(e, yes, no) if t.is_number(e.ready(yes).type) else (yes, no)
    return e.choose(mask.word, yes, no)


def _alike(e: Emitter, *values: Value) -> list[Value]:
    """Numbers as all `Fixed` if one is."""
    numbers = [number(e, value) for value in values]
    if all(t.is_whole(value.type) for value in numbers):
        return numbers
    return [arithmetic.like(raw(e, value), *numbers) for value in numbers]


@rule(choose.clamp)
def _clamp(e: Emitter, x: Value, low: Value, high: Value) -> Value:
    x, low, high = _alike(e, x, low, high)
    return _extreme(False, e, _extreme(True, e, x, low), high)


def _extreme(
    highest: bool, e: Emitter, *values: Value, key: Value | None = None, default: Value | None = None
) -> Value:
    if len(values) > 1 and key is None and default is None:
        best = values[0]
        for value in values[1:]:
            best = e.choose(logic.ordered(e, "gt" if highest else "lt", value, best), value, best)
        return best
    items = values[0] if len(values) == 1 else t.struct(tuple, values)
    found = e.call(standins.extreme, items, key or t.const(None), t.const(highest))

    def empty() -> Value:
        return default or e.fail(lambda: ValueError("min and max need at least one item"))

    return e.branch(logic.truth(e, found), lambda: sequences.subscript(e, found, t.const(0)), empty)


rule(min)(partial(_extreme, False))
rule(max)(partial(_extreme, True))


@rule(len)
def _len(e: Emitter, value: Value, /) -> Value:
    items = sequences.items_of(value := e.usable(value))
    if value.type.cls is Vec2:
        raise Unsupported("a Vec2 has no len(); its size is .length()")
    return (
        t.const(len(items))
        if items is not None
        else scalar(INT, sequences.length(e, sequences.sequence(e, value)))
    )


@rule(range)
def _range(e: Emitter, first: Value, second: Value | None = None, third: Value | None = None, /) -> Value:
    start, stop = (whole(e, first), whole(e, second)) if second else (0, whole(e, first))
    step = whole(e, third) if third else 1
    e.require(e.ne(step, 0), lambda: ValueError("range() arg 3 must not be zero"))
    return Value(RANGE, (start, stop, step))


def _narrow(cls: Any) -> bool:
    return cls is not int and issubclass(cls, int)


def _of_dict(name: str, e: Emitter, table: Value, /) -> Value:
    return t.const(
        e.program.literals.setdefault((table.type, name), tuple(getattr(vars(table.type)["obj"], name)()))
    )


RULES.update({getattr(dict, name): partial(_of_dict, name) for name in ("keys", "values", "items")})


@rule(isinstance)
def _isinstance(e: Emitter, value: Value, classes: Value, /) -> Value:
    options: Any = [getattr(item.type, "obj", None) for item in sequences.items_of(classes) or [classes]]
    kind = value.type.inner if isinstance(value.type, t.Maybe) else e.usable(value).type
    if (
        kind is t.NUMBER
        or isinstance(kind, t.Choice)
        or (isinstance(kind, t.Whole) and any(map(_narrow, options)))
    ):
        raise Unsupported("compiled code cannot tell which class this has")
    if isinstance(value.type, t.Maybe):
        return logic.as_bool(
            e.select(value.word, issubclass(kind.cls, tuple(options)), isinstance(None, tuple(options)))
        )
    return t.const(issubclass(kind.cls, tuple(options)))


@rule(print)
def _print(e: Emitter, *values: Value) -> Value:
    return e.python(lambda _, *objects: print(*objects), values)


@rule(vars(_Array)["shape"])
def _shape(e: Emitter, array: Value) -> Value:
    sequences.length(e, array := e.ready(array))
    return t.struct(tuple, [scalar(INT, side) for side in array.parts[4:]])


def _zeros(leaf: Leaf, e: Emitter, count: Value) -> Value:
    size = whole(e, count)
    e.require(size >= 0, lambda: ValueError("negative dimensions are not allowed"))
    address = e.allocate(e.checked("mul", size, 8))
    e.invoke("zero_bytes", address, size * 8)
    return Value(t.Array(leaf, tag=t.SCRATCH), (address, 0, 0, 0, size))


rule(IntArray.zeros)(partial(_zeros, t.INTS))
rule(FixedArray.zeros)(partial(_zeros, t.FIXEDS))
rule(Vec2Array.zeros)(
    lambda e, count: t.struct(Vec2Array, [_zeros(t.FIXEDS, e, count) for _ in "xy"], ("x", "y"))
)


def _emitted(workspace: Workspace, effect: Effect, key: Any) -> None:
    workspace.context.emit(effect, key=key)


@rule(Context.emit)
def _emit(e: Emitter, context: Value, effect: Value, *, key: Value | None = None) -> Value:
    if not issubclass(effect.type.cls, Effect) or known(context.parts[0] if context.parts else 0):
        raise Unsupported(f"emit needs the step's own ctx and an Effect, not {effect.type}")
    return e.python(_emitted, [effect, key or t.const(0)])


@rule(Context.teleport)
def _teleport(e: Emitter, context: Value, row: Value) -> Value:
    if not isinstance((row := e.ready(row)).type, t.Row):
        raise Unsupported(f"teleport takes a row, not {row.type}")
    return e.python(
        lambda space, handle: space.context._teleports.append(handle), [scalar(INT, row.parts[3])]
    )


@rule(Context.finish)
def _finish(e: Emitter, context: Value) -> Value:
    frame, *_, header = e.ready(context).parts  # the generator is the header's first word
    e.store(header, FINISHED, frame + 1, None)
    return t.const(None)
