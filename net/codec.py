"""Varints, and the reading and writing of a message's fields."""

from __future__ import annotations

from typing import Any, get_args

from .limits import MAX_NUMBER_BYTES, MAX_TEXT_BYTES

_SMALL = [bytes([n]) for n in range(128)]
_MAX_SHIFT = 7 * MAX_NUMBER_BYTES


class Malformed(Exception):
    """A peer sent something that the protocol does not allow. It is counted, and never reaches the game."""


def varint(number: int) -> bytes:
    """Seven bits a byte, lowest first; the top bit says that more follow."""
    if number < 128:
        return _SMALL[number]
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)
    return bytes(out)


def varints(data: bytes) -> list[int]:
    """A message that is nothing but varints."""
    numbers, number, shift = [], 0, 0
    for byte in data:
        if byte < 128:
            numbers.append(number | byte << shift if shift else byte)
            number = shift = 0
        else:
            number |= (byte - 128) << shift
            shift += 7
            if shift >= _MAX_SHIFT:
                raise Malformed("a number is too long")
    if shift:
        raise Malformed("the message ends inside a number")
    return numbers


def printable(text: str) -> str:
    """Text from a peer, with whatever could steer a terminal or break a log line replaced."""
    return "".join(char if char.isprintable() else "\ufffd" for char in text)


def write(value: Any) -> bytes:
    """A number, text, bytes, or a tuple of them. The last three start with their length."""
    if isinstance(value, int):
        return varint(value)
    if isinstance(value, tuple):
        return varint(len(value)) + b"".join(map(write, value))
    if isinstance(value, str):
        value = value.encode()[:MAX_TEXT_BYTES].decode(errors="ignore").encode()
    return varint(len(value)) + bytes(value)


class Reader:
    """Reads what `write` wrote."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def _take(self, count: int) -> bytes:
        self._at += count
        if self._at > len(self._data):
            raise Malformed("the message is cut short")
        return self._data[self._at - count : self._at]

    def number(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self._take(1)[0]
            number |= (byte & 127) << shift
            if byte < 128 and not number >> 64:
                return number
        raise Malformed("a number is too long")

    def rest(self) -> bytes:
        return self._take(len(self._data) - self._at)

    def read(self, kind: Any) -> Any:
        number = self.number()
        if kind is int:
            return number
        if kind is bytes:
            return self._take(number)
        if kind is str:
            if number > MAX_TEXT_BYTES:
                raise Malformed("a text is too long")
            return printable(self._take(number).decode(errors="replace"))
        return tuple(self.read(get_args(kind)[0]) for _ in range(number))
