"""Fields of the state that own tables and pools."""

import pytest
from fieldkit import Space, World, game

import retick as rt
from retick import Vec2


def test_a_groups_tables_and_pools_are_numbered_among_the_states():
    assert list(World._containers) == [
        *("players", "space.bodies", "space.anchors", "ghosts", "other.bodies", "other.anchors")
    ]
    world = rt.run(game(capacity={"other.bodies": 50}), [])
    here, there = world.space.bodies.spawn(pos=Vec2(1, 1)), world.other.bodies.spawn()
    world.other.gravity = 9
    assert (world.space.gravity, world.space.bodies.free, world.other.bodies.free) == (2, 5, 49)
    assert world.space.bodies.get(here.handle) is here
    assert world.space.bodies.get(there.handle) is None
    assert "space=Space(gravity=Fixed(2), bodies=<Pool of 1 Body>, anchors=<Table of 2 Anchor>)" in repr(
        world
    )
    with pytest.raises(TypeError, match=r"World\.space\.bodies\[0\]\.pos"):
        here.pos = 1
    world._arena.layout.validate(world._arena.save())


def test_a_group_is_only_ever_a_field_of_the_state():
    world = rt.run(game(), [])
    with pytest.raises(TypeError, match="cannot be replaced"):
        world.space = world.other
    with pytest.raises(TypeError, match="only as a field"):
        Space()
    for base in (rt.Record, Space):
        with pytest.raises(TypeError, match=r"Bad\.inner"):
            type(base)("Bad", (base,), {"__annotations__": {"inner": Space}})
    with pytest.raises(TypeError, match="must be a Record"):

        class Bad(rt.State):
            spaces: rt.Table[Space] = rt.table(2)
