"""Two faces that have only just met.

They have no last impulses to start from, and solving one point after the other would tip a box that lands
flat. So both points are solved at once before each pass, which then finds little left to do.
"""

from __future__ import annotations

from ..subset import never_inlined
from .contact_solver import Constraint, Lever, follow, parting, push
from .fine import ONE, div, dot, mul
from .scene import Meeting

TRUSTED = True

_IMPACT_SPEED = ONE // 2
_LEAST_INDEPENDENCE = ONE >> 10  # below this, the two points are as good as one


def find_impacts(meetings: list[Meeting], constraints: list[Constraint]) -> list[Constraint]:
    impacts = []
    for at in range(len(meetings)):
        if constraints[at].has_two and meetings[at].speed > _IMPACT_SPEED:
            impacts.append(constraints[at])
    return impacts


@never_inlined
def strike(c: Constraint, lever: Lever, impulse: int) -> None:
    """Apply an impulse along the normal, at one point."""
    c.a.spin -= mul(lever.spin_a, impulse)
    c.b.spin += mul(lever.spin_b, impulse)
    c.total += impulse
    push(c, impulse, 0)


@never_inlined
def strike_both(c: Constraint, first_speed: int, second_speed: int) -> bool:
    """Make both points part at these speeds, and return True; unless that would take a pull at either."""
    one = c.first_lever
    two = c.second_lever
    coupling = ONE + dot(one.spin_a, two.a, one.spin_b, two.b)
    on_first, on_second = mul(one.mass, coupling), mul(two.mass, coupling)
    independence = ONE - mul(on_first, on_second)
    alone_first = mul(one.mass, first_speed - parting(c, one))
    alone_second = mul(two.mass, second_speed - parting(c, two))
    if independence < _LEAST_INDEPENDENCE:
        return False
    first = div(alone_first - mul(on_first, alone_second), independence)
    second = div(alone_second - mul(on_second, alone_first), independence)
    if c.first + first < 0 or c.second + second < 0:
        return False
    strike(c, one, first)
    strike(c, two, second)
    c.first += first
    c.second += second
    return True


@never_inlined
def land(impacts: list[Constraint], rate: int, most_gap: int) -> None:
    """Let those whose points are both this near close just their gaps."""
    for c in impacts:
        follow(c)
        if max(c.first_gap, c.second_gap) <= most_gap:
            strike_both(c, -max(c.first_gap, 0) * rate, -max(c.second_gap, 0) * rate)
