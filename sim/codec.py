"""Varints, and the reading and writing of a message's fields."""

from __future__ import annotations

import re
import struct
from typing import Any, get_args

import numpy as np

MAX_TEXT_BYTES = 1024
MAX_NUMBER_BYTES = 20_000  # one varint: enough for the widest input with its commands

ONE_BYTE = [bytes([n]) for n in range(128)]  # the varints of small numbers
_LAST_BYTES = bytes(range(128))  # those that end a number
_SMALL_PAIR = struct.Struct("BB").pack
_SHORT_BITS = 280  # longer numbers go through numpy, as shifting them byte by byte takes quadratic time
_NUMBER = re.compile(rb"[\x80-\xff]*[\x00-\x7f]?")
# Control characters, line breaks, what changes the direction of text, and what UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Malformed(ValueError):
    """Bytes from a peer or a file break the format. From a peer, they are counted and dropped."""


def varint(number: int) -> bytes:
    """Seven bits a byte, lowest first; the top bit says that more follow."""
    if number < 128:
        return ONE_BYTE[number]
    if number < 16384:
        return _SMALL_PAIR(number & 127 | 128, number >> 7)
    if number >> _SHORT_BITS:
        count = (number.bit_length() + 6) // 7
        bits = np.unpackbits(np.frombuffer(number.to_bytes(count, "little"), np.uint8), bitorder="little")
        groups = np.packbits(bits[: 7 * count].reshape(count, 7), axis=1, bitorder="little")
        groups[:-1] |= 128
        return groups.tobytes()
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)
    return bytes(out)


def _long(token: bytes) -> int:
    if len(token) > MAX_NUMBER_BYTES or token[-1] > 127:
        raise Malformed("a number is too long, or the message ends inside it")
    if 7 * len(token) <= _SHORT_BITS:
        return varints(token)[0]
    bits = np.unpackbits(np.frombuffer(token, np.uint8)[:, None], axis=1, count=7, bitorder="little")
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


def varints(data: bytes) -> list[int]:
    """A message that is nothing but varints."""
    numbers = []
    number = shift = 0
    plain_from = len(data.rstrip(_LAST_BYTES)) + 1  # from here on, each byte is a number
    for byte in data[:plain_from]:
        if byte < 128:
            if shift:
                numbers.append(number | byte << shift)
                number = shift = 0
            else:
                numbers.append(byte)
        else:
            number |= (byte - 128) << shift
            shift += 7
            if shift >= _SHORT_BITS:
                return [_long(token) for token in _NUMBER.findall(data) if token]
    if shift:
        raise Malformed("the message ends inside a number")
    numbers += data[plain_from:]
    return numbers


def printable(text: str) -> str:
    """Text from a peer, with whatever could steer a terminal or break a log line replaced."""
    return _UNPRINTABLE.sub("\ufffd", text)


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
        self._data = data
        self._at = 0

    def _take(self, count: int) -> bytes:
        self._at += count
        if self._at > len(self._data):
            raise Malformed("the message is cut short")
        return self._data[self._at - count : self._at]

    def number(self) -> int:
        number = shift = 0
        for byte in self._data[self._at : self._at + 10]:
            number |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                if number >> 64:
                    raise Malformed("a number is too long")
                self._at += shift // 7
                return number
        raise Malformed("a number is too long" if shift == 70 else "the message is cut short")

    @property
    def done(self) -> bool:
        return self._at >= len(self._data)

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
