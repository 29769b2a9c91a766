"""The operators on numbers. Each gives the interpreter's result, or fails."""

from __future__ import annotations

import operator
from enum import KEEP, IntFlag
from functools import reduce
from typing import Any

from ...numbers import kernels
from ...numbers.fixed import ONE, RAW_MAX, RAW_MIN, overflow
from ..backend.ir import Part, known, shown
from ..errors import Unsupported
from ..runtime import functions, wide
from ..types import values as t
from ..types.values import FIXED, INT, NUMBER, Value, is_number, is_whole, scalar
from .emitter import Emitter

# The sign of each operator, by its name in `operator`, and so in the special methods.
SIGNS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "pow": "**",
    "lshift": "<<",
    "rshift": ">>",
    "and": "&",
    "or": "|",
    "xor": "^",
    "matmul": "@",
}
BITWISE = "and", "or", "xor"
_FLOAT_RESULT = "int {} int can give a float; use // or *, or make one side Fixed"


def _by_zero() -> Exception:
    return ZeroDivisionError("division by zero")


def number(e: Emitter, value: Value) -> Value:
    value = e.ready(value)
    if not is_number(value.type):
        raise Unsupported(f"expected a Fixed or an int, not {value.type}{advice_for(value)}")
    return value


def advice_for(*values: Value) -> str:
    if any(isinstance(value.type, t.Numpy) for value in values):
        return "; convert it with int() or bool()"
    return "; take one item of it" if any(isinstance(value.type, t.Array) for value in values) else ""


def raw(e: Emitter, value: Value) -> Part:
    """A number as a raw fixed-point value."""
    value = number(e, value)
    return e.scaled(value.word) if is_whole(value.type) else value.word


def whole(e: Emitter, value: Value) -> Part:
    """An int, as `operator.index` takes it."""
    value = e.ready(value)
    if value.type is NUMBER:
        e.require(value.parts[1], lambda: TypeError("expected an int, not a Fixed"))
        return value.word >> 16
    if not is_whole(value.type):
        advice = "; use rt.floor or rt.round" if value.type == FIXED else advice_for(value)
        raise Unsupported(f"expected an int, not {value.type}{advice}")
    return value.word


def _is_int(value: Value) -> Part:
    return value.parts[1] if value.type is NUMBER else is_whole(value.type)


def like(result: Part, *operands: Value) -> Value:
    """A raw result: an int if all the operands are, and else a `Fixed`."""
    if any(operand.type == FIXED for operand in operands):
        return scalar(FIXED, result)
    flag: Part = 1
    for operand in operands:
        flag &= _is_int(operand)
    return Value(NUMBER, (result, flag))


def _wide(e: Emitter, a: Part, b: Part, c: Part) -> Part:
    return e.kernel(wide.scaled_ratio, a, b, c)


def multiply(e: Emitter, a: Part, b: Part) -> Part:
    product, exact = e.overflowing("mul", a, b)
    return e.usually(exact, lambda: e.value(f"sdiv i64 {product}, {ONE}"), lambda: _wide(e, a, b, ONE))


def divide(e: Emitter, a: Part, b: Part) -> Part:
    e.require(e.ne(b, 0), _by_zero)
    small = e.below(a + ((1 << 47) - 1), (1 << 48) - 1)
    return e.usually(
        small, lambda: e.value(f"sdiv i64 {shown(a << 16)}, {shown(b)}"), lambda: _wide(e, a, ONE, b)
    )


def _truncating(e: Emitter, a: Part, b: Part) -> tuple[Part, Part]:
    if not e.trusted:
        e.require(e.ne(b, 0), _by_zero)
        e.require(e.ne(a, RAW_MIN) | e.ne(b, -1), overflow)
    return tuple(e.value(f"{name} i64 {shown(a)}, {shown(b)}") for name in ("sdiv", "srem"))


def floor_divide(e: Emitter, a: Part, b: Part) -> tuple[Part, Part]:
    """Python's `divmod`."""
    if known(b) and b > 0 and not b & (b - 1):
        return a >> (b.bit_length() - 1), a & (b - 1)
    quotient, rest = _truncating(e, a, b)
    under = e.ne(rest, 0) & ((rest ^ b) < 0)
    return quotient - under, e.select(under, rest + b, rest)


def _shift(e: Emitter, name: str, a: Part, count: Part) -> Part:
    if not e.trusted:
        e.require(count >= 0, lambda: ValueError("negative shift count"))
    short = e.select(count > 63, 63, count)
    if name == "rshift":
        return a >> short
    result = e.value(f"shl i64 {shown(a)}, {shown(short)}")
    if not e.trusted:
        e.require(e.eq(result >> short, a) & ((count < 64) | e.eq(a, 0)), overflow)
    return result


def _ints(e: Emitter, sign: str, name: str, a: Part, b: Part) -> Part:
    if name in ("add", "sub", "mul"):
        return e.checked(name, a, b)
    if name in ("floordiv", "mod"):
        return floor_divide(e, a, b)[name == "mod"]
    if name in ("lshift", "rshift"):
        return _shift(e, name, a, b)
    if name in ("and", "or", "xor"):
        return getattr(operator, f"__{name}__")(a, b)
    if name == "pow" and not (known(b) and b < 0):
        e.require(b >= 0, lambda: TypeError(_FLOAT_RESULT.format(sign)))
        return e.kernel(functions.whole_power, a, b, 1)
    raise Unsupported(_FLOAT_RESULT.format(sign))


def power(e: Emitter, base: Part, exponent: Part) -> Part:
    if known(exponent) and exponent == 2 * ONE:
        return multiply(e, base, base)

    def repeated() -> Part:
        return e.call(
            functions.whole_power, scalar(FIXED, base), scalar(INT, exponent >> 16), scalar(FIXED, ONE)
        ).word

    natural = (exponent >= 0) & e.eq(exponent & 0xFFFF, 0)
    return e.usually(natural, repeated, lambda: e.kernel(kernels.power, base, exponent))


def binary(e: Emitter, name: str, a: Value, b: Value) -> Value:
    a = e.ready(a)
    b = e.ready(b)
    sign = SIGNS[name]
    if not is_number(a.type) or not is_number(b.type) or name == "matmul":
        raise Unsupported(f"compiled code cannot do {a.type} {sign} {b.type}{advice_for(a, b)}")
    if name in BITWISE and (flag := _flag_class(a, b)):
        return as_flag(e, flag, _ints(e, sign, name, a.word, b.word))
    bits = name in ("and", "or", "xor", "lshift", "rshift")
    if (is_whole(a.type) and is_whole(b.type)) or (bits and FIXED not in (a.type, b.type)):
        logical = name in ("and", "or", "xor") and a.type == b.type == t.BOOL
        return scalar(t.BOOL if logical else INT, _ints(e, sign, name, whole(e, a), whole(e, b)))
    if bits:
        raise Unsupported(f"{sign} takes ints, not a Fixed")
    if name == "mul" and (is_whole(a.type) or is_whole(b.type)):
        return like(e.checked("mul", a.word, b.word), a, b)
    if name == "truediv":
        e.require(1 ^ (_is_int(a) & _is_int(b)), lambda: TypeError(_FLOAT_RESULT.format(sign)))
        quotient = _truncating(e, a.word, b.word)[0] if is_whole(b.type) else divide(e, raw(e, a), b.word)
        return scalar(FIXED, quotient)
    x, y = raw(e, a), raw(e, b)
    if name == "floordiv":
        return scalar(INT, floor_divide(e, x, y)[0])
    if name == "pow":
        e.require(1 ^ (_is_int(a) & _is_int(b) & (y < 0)), lambda: TypeError(_FLOAT_RESULT.format(sign)))
        return like(power(e, x, y), a, b)
    return like(multiply(e, x, y) if name == "mul" else _ints(e, sign, name, x, y), a, b)


def declared_bits(flag: Any) -> int:
    return int(reduce(operator.or_, map(int, flag.__members__.values()), 0))


def _flag_class(a: Value, b: Value) -> Any:
    """The `IntFlag` that a bitwise operator gives. A flag on the right is asked first only by a plain int."""
    asked = b if a.type == INT else a
    return (
        asked.type.cls
        if is_whole(a.type) and is_whole(b.type) and issubclass(asked.type.cls, IntFlag)
        else None
    )


def as_flag(e: Emitter, flag: Any, bits: Part) -> Value:
    """Python's versions differ over negative flags, so compiled code has none."""
    allowed = bits >= 0 if flag._boundary_ is KEEP else e.eq(bits & ~declared_bits(flag), 0)
    e.require(allowed, lambda n: ValueError(f"compiled code cannot make a {flag.__name__} of {n}"), bits)
    return scalar(t.Scalar(flag), bits)


def inverted(e: Emitter, value: Value) -> Value:
    flag = value.type.cls
    bits = whole(e, value)
    if not issubclass(flag, IntFlag):
        return scalar(INT, -1 ^ bits)
    every = int(~flag(0))
    if any(int(~member) != every & ~int(member) for member in flag.__members__.values()):
        raise Unsupported(f"compiled code cannot invert a {flag.__name__}; use ^ with the flags to change")
    declared = e.eq(bits & ~every, 0)
    e.require(
        declared, lambda: ValueError(f"compiled code inverts only the declared bits of a {flag.__name__}")
    )
    return scalar(t.Scalar(flag), every ^ bits)


def negative(e: Emitter, value: Value) -> Value:
    value = number(e, value)
    return _same_kind(value, e.checked("sub", 0, value.word))


def _same_kind(value: Value, result: Part) -> Value:
    return scalar(INT, result) if is_whole(value.type) else like(result, value)


def positive(e: Emitter, value: Value) -> Value:
    value = number(e, value)
    return _same_kind(value, value.word)


def absolute(e: Emitter, value: Value) -> Value:
    value = number(e, value)
    return _same_kind(value, e.select(value.word < 0, e.checked("sub", 0, value.word), value.word))


def compare(e: Emitter, name: str, a: Value, b: Value) -> Part:
    """ "lt", "le", "gt", "ge" or "eq" on two numbers. An int of any size compares exactly with a `Fixed`."""
    a, b = number(e, a), number(e, b)
    x, y = a.word, b.word
    mixed = is_whole(a.type) != is_whole(b.type)
    if not mixed or (known(n := x if is_whole(a.type) else y) and RAW_MIN <= n << 16 <= RAW_MAX):
        x, y = (raw(e, a), raw(e, b)) if mixed else (x, y)
        return e.eq(x, y) if name == "eq" else getattr(operator, name)(x, y)
    sides = [e.value(f"sext i64 {shown(side.word)} to i128") for side in (a, b)]
    at = int(is_whole(b.type))
    sides[at] = e.value(f"shl i128 {sides[at]}, 16")
    predicate = name if name == "eq" else f"s{name}"
    return e.widened(e.value(f"icmp {predicate} i128 {sides[0]}, {sides[1]}"))
