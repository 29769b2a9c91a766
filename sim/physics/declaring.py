"""`physics.space(...)`, which gives a `Space` in the state its sizes and its settings."""

from __future__ import annotations

from typing import Any

from ..schema.declare import MAX_ROWS, GroupOptions, whole_number
from .limits import MAX_SUBSTEPS, MAX_UNIT
from .space import Space
from .state import DEFAULT_BODIES, contacts_for, shapes_for


def space(
    bodies: int = DEFAULT_BODIES,
    *,
    shapes: int | None = None,
    joints: int | None = None,
    contacts: int | None = None,
    sleep: bool = True,
    unit: int = 1,
    substeps: int | None = None,
) -> Any:
    """Declare a `Space` for up to this many bodies. `unit` is how many of the game's lengths make a metre.

    By default it has two shapes a body and 256 more, a joint a body, contacts enough for a dense pile, and
    substeps to suit its gravity. With `sleep`, bodies at rest cost next to nothing.

    Examples:
        >>> class World(rt.State):
        ...     space: physics.Space = physics.space(bodies=500, unit=32)
    """
    bodies = whole_number("the bodies of a space", bodies, 1, MAX_ROWS // 8)
    given = {
        "shapes": shapes_for(bodies) if shapes is None else shapes,
        "joints": bodies if joints is None else joints,
        "contacts": contacts_for(bodies) if contacts is None else contacts,
    }
    rows = {name: whole_number(f"the {name} of a space", count, 0, MAX_ROWS) for name, count in given.items()}
    if not isinstance(sleep, bool):
        raise TypeError(f"sleep must be True or False, not {sleep!r}")
    defaults = {
        "sleep": int(sleep),
        "substeps": 0 if substeps is None else whole_number("substeps", substeps, 1, MAX_SUBSTEPS),
        "inner.unit": whole_number("the unit of a space", unit, 1, MAX_UNIT),
    }
    return GroupOptions(Space, {"bodies": bodies, **rows}, defaults)
