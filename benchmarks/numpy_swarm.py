"""The swarm's step in raw numpy: the same algorithm and the same bits, with no checks."""

import numpy as np
from numpy.typing import NDArray

from retick.examples import swarm

Ints = NDArray[np.int64]
RADIUS, REACH, DT = swarm.RADIUS << 16, swarm.RADIUS << 17, swarm.DT.raw


def _multiply(a: Ints, b: Ints | int) -> Ints:
    product = a * b
    product += (product >> 63) & 0xFFFF
    product >>= 16
    return product


def _pairs(x: Ints, y: Ints, side: int) -> tuple[Ints, Ints]:
    count, width = len(x), side // REACH + 5
    keys = (y // REACH + 2) * width + x // REACH + 2
    order = keys.astype(np.uint16).argsort(kind="stable") if width < 256 else keys.argsort()
    starts = np.zeros(width * width + 1, np.int64)
    np.cumsum(np.bincount(keys, minlength=width * width), out=starts[1:])
    keys, x, y = keys[order], x[order], y[order]
    begin = np.concatenate((np.arange(1, count + 1), starts[keys + (width - 1)]))
    end = starts[np.concatenate((keys + 2, keys + (width + 2)))]
    sizes = end - begin
    a = np.repeat(np.arange(2 * count), sizes)
    b = np.arange(len(a)) + (end - np.cumsum(sizes))[a]
    a[a.searchsorted(count) :] -= count
    dx, dy = x[a] - x[b], y[a] - y[b]
    close = np.flatnonzero(dx * dx + dy * dy < REACH * REACH)
    return order[a[close]], order[b[close]]


def step(x: Ints, y: Ints, vx: Ints, vy: Ints, side: int) -> None:
    for place, speed in ((x, vx), (y, vy)):
        place += _multiply(speed, DT)
        leaving = ((place < RADIUS) & (speed < 0)) | ((place > side - RADIUS) & (speed > 0))
        speed[leaving] = -speed[leaving]
    a, b = _pairs(x, y, side)
    gx, gy = x[b] - x[a], y[b] - y[a]
    approach = _multiply(vx[b] - vx[a], gx) + _multiply(vy[b] - vy[a], gy)
    square = _multiply(gx, gx) + _multiply(gy, gy)
    hit = np.flatnonzero((approach < 0) & (square > 0))
    scale, a, b = -((-approach[hit] << 16) // square[hit]), a[hit], b[hit]
    for speed, gap in ((vx, gx), (vy, gy)):
        impulse = _multiply(gap[hit], scale)
        np.add.at(speed, a, impulse)
        np.add.at(speed, b, -impulse)
