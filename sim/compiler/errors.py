"""The exceptions that pass between the compiler's stages. An author sees none of them."""

from __future__ import annotations

from typing import NamedTuple


class Place(NamedTuple):
    """A line of an author's code."""

    file: str
    line: int
    function: str


class Unsupported(Exception):
    """Something cannot be compiled. The frontend adds the author's lines that lead to it."""

    trace: tuple[Place, ...] | None = None


class Refused(Unsupported):
    """The same, from `subset.refuse`, in words that are meant for the author."""


class NoSource(Exception):
    """A function cannot be read, so it can only be interpreted."""


class Mismatch(Exception):
    """An object does not fit the type that the code was compiled for."""
