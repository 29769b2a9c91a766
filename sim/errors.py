"""The exceptions that retick adds. Ordinary misuse raises `TypeError`, `ValueError` or `OverflowError`."""

import difflib
from collections.abc import Iterable
from numbers import Rational, Real


class RetickError(Exception):
    """The base of every exception that retick defines."""


class PoolFull(RetickError):
    """A row was spawned in a pool that has no room for it."""


class StaleError(RetickError):
    """A killed row was used, a column taken before its pool changed, or `ctx` or `world` after the step."""


class CompileError(RetickError):
    """A function under `@compiled` uses something that cannot be compiled."""


class ReplayError(RetickError):
    """A save, a replay, a desync report or a trace cannot be written, or cannot be read."""


class NetworkError(RetickError):
    """An address could not be found or listened on."""


def is_float(value: object) -> bool:
    """Whether this is a Python or numpy float, or a numpy array of them."""
    if isinstance(value, Real):
        return not isinstance(value, Rational)
    return getattr(getattr(value, "dtype", None), "kind", "") == "f"


def float_refused(value: object) -> TypeError:
    """The error for a float that met fixed-point arithmetic."""
    if isinstance(value, Real):
        return TypeError(
            f'cannot use the float {value}, because floats differ between machines; write Fixed("{value}"), '
            "or Fixed.from_float(x) to convert on purpose"
        )
    return TypeError(
        "cannot use an array of floats, because floats differ between machines; "
        "use a FixedArray, or FixedArray.from_float(x) to convert on purpose"
    )


def no_such(owner: str, name: str, names: Iterable[str], kind: str = "field") -> str:
    """The message for a misspelt field, or another `kind` of name."""
    names = list(names)
    if close := difflib.get_close_matches(name, names, 1):
        return f"{owner} has no {kind} {name!r}; did you mean {close[0]!r}?"
    return f"{owner} has no {kind} {name!r}; its {kind}s are: {', '.join(names) or 'none'}"
