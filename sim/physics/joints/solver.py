"""The impulses that hold a joint together, and those of its spring, motor and limits."""

from __future__ import annotations

from ...numbers.wide import held_multiply
from ...subset import never_inlined
from ..fine import ONE, div, limited, mul
from ..limits import MAX_IMPULSE
from ..softness import Softness
from ..solids import Clock, Solid
from .axes import Axis
from .links import Link, impulses_for, total_impulse

TRUSTED = True

_MOST_SPEED = ONE << 13


@never_inlined
def _speed(link: Link, axis: Axis) -> int:
    a, b = link.a, link.b
    return mul(axis.x, b.vx - a.vx) + mul(axis.y, b.vy - a.vy) + mul(axis.b, b.spin) - mul(axis.a, a.spin)


def _change(solid: Solid, x: int, y: int, spin: int) -> None:
    """Long arms can multiply a speed from joint to joint, so it is held even between two impulses."""
    solid.vx = limited(solid.vx + x, _MOST_SPEED)
    solid.vy = limited(solid.vy + y, _MOST_SPEED)
    solid.spin = limited(solid.spin + spin, 4 * solid.top_spin)


@never_inlined
def _apply(link: Link, axis: Axis, impulse: int) -> None:
    a, b = link.a, link.b
    x, y = mul(axis.x, impulse), mul(axis.y, impulse)
    own_x, own_y = mul(x, link.share), mul(y, link.share)
    _change(a, -own_x, -own_y, -held_multiply(held_multiply(link.turning_a, axis.a), impulse))
    _change(b, x - own_x, y - own_y, held_multiply(held_multiply(link.turning_b, axis.b), impulse))


def warm_start(links: list[Link]) -> None:
    for link in links:
        _apply(link, total_impulse(link), ONE)


def _correction(soft: Softness, error: int, clock: Clock) -> int:
    """The speed at which an error is to be undone."""
    return limited(mul(soft.rate, limited(error, clock.top_speed)), clock.top_speed)


def _softened(impulse: int, soft: Softness) -> int:
    return limited(impulse - mul(soft.give, impulse), MAX_IMPULSE)


def _pull_to_rest(link: Link, soft: Softness, clock: Clock) -> None:
    free = link.axes.free
    speed = _speed(link, free) + _correction(soft, free.position - link.tuning.rest, clock)
    impulse = _softened(link.spring - div(speed, link.free_yield), soft)
    _apply(link, free, impulse - link.spring)
    link.spring = impulse


def _drive(link: Link) -> None:
    driven = link.axes.driven
    tuning = link.tuning
    wanted = link.motor + div(tuning.motor_speed - _speed(link, driven), link.driven_yield)
    impulse = limited(wanted, tuning.motor_force)
    _apply(link, driven, impulse - link.motor)
    link.motor = impulse


@never_inlined
def _stop(link: Link, before: int, room: int, sign: int, soft: Softness, clock: Clock) -> int:
    """The new impulse of a limit that is `room` away, and pushes in the direction of `sign`."""
    speed = sign * _speed(link, link.axes.free)
    if room > 0:
        impulse = before - div(speed + min(room, clock.top_speed) * clock.rate, link.free_yield)
    else:
        impulse = _softened(before - div(speed + _correction(soft, room, clock), link.free_yield), soft)
    impulse = max(min(impulse, MAX_IMPULSE), 0)
    _apply(link, link.axes.free, sign * (impulse - before))
    return impulse


def _lock(link: Link, soft: Softness, clock: Clock) -> None:
    one = link.axes.first
    two = link.axes.second
    first, second = impulses_for(
        link,
        _speed(link, one) + _correction(soft, one.position, clock),
        _speed(link, two) + _correction(soft, two.position, clock),
    )
    first, second = _softened(link.first - first, soft), _softened(link.second - second, soft)
    _apply(link, one, first - link.first)
    _apply(link, two, second - link.second)
    link.first = first
    link.second = second


@never_inlined
def _solve_one(link: Link, soft: Softness, clock: Clock) -> None:
    tuning = link.tuning
    if tuning.hertz or link.is_held:
        _pull_to_rest(link, soft if link.is_held else link.spring_soft, clock)
    if tuning.motor_force:
        _drive(link)
    if tuning.limited:
        position = link.axes.free.position
        link.lower = _stop(link, link.lower, position - tuning.lower, 1, soft, clock)
        link.upper = _stop(link, link.upper, tuning.upper - position, -1, soft, clock)
    if link.first_yield:
        _lock(link, soft, clock)


def solve(links: list[Link], clock: Clock, firm: bool) -> None:
    """One pass. A firm one undoes no errors, and so takes back the speed that a soft one added."""
    for link in links:
        _solve_one(link, Softness(0, 0) if firm else link.soft, clock)
