"""An input's *lag*: how far the view that its player saw lay behind the frame on which it acts.

In a game that remembers fields, it has the bits of a code between the fields and the extras. They hold
zero for a plain pad, which sees the present. Otherwise the low ones hold one more than the lag in sixteenths
of a frame, and the high ones one less than the *stride*: a thin client draws between every so many states.
"""

from __future__ import annotations

from typing import Any

from .inputs import ABSENT, Input

STEPS = 16  # in a frame
PLAIN = 0
TIME_BITS = 12
TIME_MASK = (1 << TIME_BITS) - 1
_MAX_STRIDE = 16
_BITS = TIME_BITS + 4
_MASK = (1 << _BITS) - 1


def lag_of(frames: float, stride: int = 1) -> int:
    """A lag as a code holds it. What is out of range is clamped."""
    time = min(1 + round(max(frames, 0) * STEPS), TIME_MASK)
    return time | (stride - 1) << TIME_BITS if stride <= _MAX_STRIDE else time


def with_lag(coded: type[Input], code: int, lag: int) -> int:
    """The same code, of a class that `lagged` made, with another lag."""
    shift = coded._bits - _BITS
    return code & ~(_MASK << shift) | lag << shift


def postponed(coded: type[Input], code: int, frames: int) -> int:
    """The same code for a frame that is so much later, and with the same view."""
    lag = code >> (coded._bits - _BITS) & _MASK
    time = min((lag & TIME_MASK) + frames * STEPS, TIME_MASK)
    return code if lag == PLAIN else with_lag(coded, code, lag & ~TIME_MASK | time)


def lagged(plain: type[Input]) -> type[Input]:
    """A class whose codes have room for a lag. It encodes and decodes the pads of `plain`.

    The room cannot be made in `plain` itself, which may also be the input of a game that remembers nothing.
    """
    shift = plain._bits
    fields = (1 << shift) - 1

    def encode(pad: Any) -> int:
        code = plain._encode(pad)
        if code == ABSENT:
            return code
        lag: int = pad._lag
        return code & fields | lag << shift | code >> shift << (shift + _BITS)

    def decode(code: int) -> Input:
        pad = plain._decode(code & fields | code >> (shift + _BITS) << shift)
        vars(pad)["_lag"] = code >> shift & _MASK
        return pad

    namespace = {
        "_bits": shift + _BITS,
        "_held": plain._held | _MASK << shift,
        "_encode": staticmethod(encode),
        "_decode": staticmethod(decode),
    }
    return type(plain.__name__, (plain,), namespace)
