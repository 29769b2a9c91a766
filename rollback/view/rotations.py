"""Drawing a `Quat` between two states. Here it is floats, with w, x, y and z along the first axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...sim.numbers.wide import FINE_BITS
from ...sim.storage.arena import Column
from .motion import Memory, Rows

Quats: TypeAlias = NDArray[np.float64]
_ONE = float(1 << FINE_BITS)


def read(columns: Sequence[Column], memory: Memory, rows: Rows) -> Quats:
    return np.array([column.over(memory)[rows] / _ONE for column in columns])


def write(columns: Sequence[Column], memory: Memory, rows: Rows, quats: Quats) -> None:
    for column, part in zip(columns, quats, strict=True):
        column.over(memory)[rows] = np.rint(part * _ONE)


def _product(a: Quats, b: Quats) -> Quats:
    scalar = a[:1] * b[:1] - (a[1:] * b[1:]).sum(axis=0)
    return np.concatenate((scalar, a[:1] * b[1:] + b[:1] * a[1:] + np.cross(a[1:], b[1:], axis=0)))


def turn_between(start: Quats, end: Quats) -> Quats:
    """The shorter turn from one rotation to another, as 0 and its axis times its angle, in raw units.

    Such a turn can be scaled, as the gap between two numbers can.
    """
    turn = _product(end, np.concatenate((start[:1], -start[1:])))
    sine = np.linalg.norm(turn[1:], axis=0)
    turn *= np.copysign(2 * np.arctan2(sine, np.abs(turn[0])) / np.maximum(sine, 1e-30), turn[0]) * _ONE
    turn[0] = 0
    return turn


def turned(quats: Quats, turn: Quats) -> Quats:
    half_angle = np.linalg.norm(turn, axis=0) / (2 * _ONE)
    step = turn * np.sinc(half_angle / np.pi) / (2 * _ONE)
    step[0] = np.cos(half_angle)
    return _product(step, quats)
