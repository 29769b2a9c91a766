"""`Game(data=...)`: a digest of each entry, which is the same on every machine for the same values."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from .numbers.arrays import FixedArray, IntArray
from .numbers.fixed import Fixed
from .numbers.masks import BoolArray
from .schema.forms import Form
from .subset import declaration_of

# So that every entry's name and digest fit in a guest's greeting, and the one that differs can be named.
MAX_ENTRIES = 200
MAX_NAME_BYTES = 100
_SHOWN_CHARACTERS = 24
_PLAIN = frozenset({int, bool, float, str, type(None)})


def data_terms(data: Mapping[str, Any]) -> list[tuple[str, str]]:
    """A term for each entry, in order of name. Data that cannot be compared raises."""
    if not isinstance(data, Mapping):
        raise TypeError(f'data must be a dict, as in {{"moves": MOVES}}, not {type(data).__name__}')
    if len(data) > MAX_ENTRIES:
        raise ValueError(f"data has {len(data):,} entries, and the limit is {MAX_ENTRIES}; nest some in one")
    for name in data:
        if not isinstance(name, str):
            raise TypeError(f"the entries of data are named by text, not by {name!r}")
        if not name.isprintable() or not 0 < len(name.encode()) <= MAX_NAME_BYTES:
            raise ValueError(f"a name in data must be 1 to {MAX_NAME_BYTES} printable bytes, not {name!r}")
    return [(f"data {name}", _described(name, data[name])) for name in sorted(data)]


def _described(name: str, value: Any) -> str:
    """A short value stands for itself, so that a refusal can show it."""
    try:
        text = _canonical(value)
    except RecursionError:
        raise ValueError(f"data[{name!r}] contains itself, or is nested too deeply") from None
    except TypeError as error:
        raise TypeError(f"data[{name!r}] {error}") from None
    if type(value) in _PLAIN and len(text) <= _SHOWN_CHARACTERS:
        return text
    return f"digest {xxh3_64_hexdigest(text.encode())}"


def _canonical(value: Any) -> str:
    """ASCII text that two values share only if the rules cannot tell them apart.

    A dict's order counts, because a step can loop over it.
    """
    if type(value) is int and value.bit_length() > 64:
        return hex(value)  # Python refuses to write very long numbers in decimal
    if type(value) in _PLAIN:
        return ascii(value)
    if isinstance(value, Enum):
        return f"enum({value.name!a},{_canonical(value.value)})"
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return _members(value, value._fields)
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_canonical, value))}]"
    if isinstance(value, Mapping):
        pairs = (f"{_canonical(key)}:{_canonical(item)}" for key, item in value.items())
        return f"{{{','.join(pairs)}}}"
    if isinstance(value, set | frozenset):
        return f"set({','.join(sorted(map(_canonical, value)))})"
    if isinstance(value, np.generic) and not isinstance(value, np.void | np.longdouble | np.clongdouble):
        return _canonical(value.item())
    for plain in (int, float, str):
        if isinstance(value, plain):
            return _canonical(plain(value))
    return _canonical_object(value)


def _canonical_object(value: Any) -> str:
    if isinstance(value, bytes | bytearray):
        return f"bytes({xxh3_64_hexdigest(value)})"
    if isinstance(value, np.ndarray):
        return _array(value)
    if isinstance(value, Fixed):
        return f"Fixed({value.raw})"
    if isinstance(value, FixedArray | IntArray):
        return f"{type(value).__name__}({_array(value.raw)})"
    if isinstance(value, BoolArray):
        return _array(np.asarray(value))
    if isinstance(value, Fraction | Decimal | range):
        return ascii(value)
    if isinstance(value, Form):
        return _members(value, value._fields)
    if declaration := declaration_of(type(value)):
        return _members(value, declaration.members)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _members(value, [field.name for field in dataclasses.fields(value)])
    if isinstance(value, memoryview) or hasattr(value, "typecode"):  # or an array.array
        return _array(np.asarray(value))
    raise TypeError(
        f"holds a {type(value).__name__}, which cannot be compared between peers; "
        "use numbers, text, bytes, arrays, and lists, dicts, sets or dataclasses of them"
    )


def _members(value: Any, names: Any) -> str:
    return f"struct{_canonical({name: getattr(value, name) for name in names})}"


def _array(array: np.ndarray[Any, Any]) -> str:
    if array.dtype.kind not in "biuf":  # the bytes of others may hold addresses or padding
        return f"array({array.dtype.names!a},{_canonical(array.tolist())})"
    cells = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    return f"array({cells.dtype.str},{array.shape},{xxh3_64_hexdigest(cells.tobytes())})"
