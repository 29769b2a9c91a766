"""Queries and the broad phase against brute force in floats, which shares nothing with the engine."""

import math
from itertools import combinations, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from physicskit import UNITS, Lab, fixed
from pytest import approx

import retick as rt
from retick import Vec2, characters, physics

CLOSE = 3e-4  # metres
places = st.builds(
    complex, *[st.integers(-48, 48).map(lambda n: n / 8)] * 2
)  # coarse, so that ties are common
sizes = st.integers(1, 16).map(lambda n: n / 8)
angles = st.just(0.0) | st.integers(-200, 200).map(lambda n: n / 64)


@st.composite
def convex(draw):
    """A kind, a place, an angle, corners as complex numbers, and a radius."""
    kind, a, b = draw(st.sampled_from(["circle", "box", "capsule", "polygon"])), draw(sizes), draw(sizes)
    corners = {"circle": [0j], "capsule": [complex(-a), complex(a)]}.get(kind)
    if kind == "box":
        corners = [complex(-a, -b), complex(a, -b), complex(a, b), complex(-a, b)]
    if kind == "polygon":
        turns = sorted(draw(st.sets(st.integers(0, 9), min_size=3, max_size=8)), reverse=draw(st.booleans()))
        corners = [complex((a + 1) * math.cos(n * 0.628), (b + 1) * math.sin(n * 0.628)) for n in turns]
    return kind, draw(places), draw(angles), corners, b if len(corners) < 3 else 0


def shape_of(lab, drawn):
    kind, pos, _, corners, radius = drawn
    at, points = lab.vec(pos.real, pos.imag), [lab.vec(c.real, c.imag) for c in corners]
    if kind == "circle":
        return rt.Circle(at, lab.size(radius))
    if kind == "capsule":
        return physics.Capsule(at, points[1], lab.size(radius))
    return rt.Box(at, points[2]) if kind == "box" else physics.Polygon(at, points)


def outline(drawn, move=0j):
    _, pos, angle, corners, radius = drawn
    return [pos + move + corner * complex(math.cos(angle), math.sin(angle)) for corner in corners], radius


def edges(points):
    return list(pairwise([*points, points[0]]))


def to_edge(point, start, end):
    along = min(max(((point - start) / (end - start)).real, 0), 1) if start != end else 0
    return abs(start + along * (end - start) - point)


def distance(first, second):
    """Signed: the depth is the least overlap of their shadows, across any edge."""
    (a, radius_a), (b, radius_b) = first, second
    normals = [(q - p) / abs(q - p) * turn for p, q in edges(a) + edges(b) if p != q for turn in (1j, -1j)]
    shadows = [min((p / n).real for p in b) - max((p / n).real for p in a) for n in normals]
    if shadows and max(shadows) < -1e-9:
        return max(shadows) - radius_a - radius_b
    apart = min(to_edge(p, *edge) for one, other in ((a, b), (b, a)) for p in one for edge in edges(other))
    return apart - radius_a - radius_b


def nearest_on_the_way(gap_at):
    """The least of a convex function between 0 and 1, and where that is."""
    low, high = 0, 1
    for _ in range(34):
        left, right = low + (high - low) * 0.4, low + (high - low) * 0.6
        low, high = (low, right) if gap_at(left) <= gap_at(right) else (left, high)
    return gap_at(low), low


def filled(unit, things, **options):
    lab = Lab(unit, gravity=0, bodies=30, contacts=500)
    return lab, [lab.add(shape_of(lab, thing), angle=thing[2], **options).handle for thing in things]


def as_complex(lab, vector):
    return complex(*lab.metres(vector))


@settings(max_examples=250)
@given(st.sampled_from(UNITS), st.lists(convex(), min_size=1, max_size=6), convex(), st.sampled_from([0, 3]))
def test_overlaps_have_the_depth_and_the_way_out_that_brute_force_finds(unit, things, probe, margin):
    lab, handles = filled(unit, things, kind="static")
    found = lab.space.overlapping(shape_of(lab, probe), angle=fixed(probe[2]), margin=margin * unit)
    by_body = {overlap.body: overlap for overlap in found}
    assert len(by_body) == len(found)
    for handle, thing in zip(handles, things, strict=True):
        gap = distance(outline(thing), outline(probe))
        assert (handle in by_body) == (gap < margin) or gap == approx(margin, abs=CLOSE)
        if overlap := by_body.get(handle):
            assert lab.metres(overlap.depth) == approx(-gap, abs=CLOSE)
            freed = outline(probe, as_complex(lab, overlap.normal * overlap.depth))
            assert distance(outline(thing), freed) == approx(0, abs=CLOSE)


@settings(max_examples=150)
@given(st.sampled_from(UNITS), st.lists(convex(), min_size=1, max_size=4), convex(), places, st.booleans())
def test_casts_and_rays_stop_where_brute_force_first_touches(unit, things, probe, end, is_ray):
    lab, handles = filled(unit, things, kind="static")
    start, way = lab.vec(probe[1].real, probe[1].imag), end - probe[1]
    motion = lab.vec(way.real, way.imag)
    if is_ray:
        probe = "point", probe[1], 0, [0j], 0
        hits, first = lab.space.raycast_all(start, start + motion), lab.space.raycast(start, start + motion)
    else:
        shape, angle = shape_of(lab, probe), fixed(probe[2])
        hits, first = (
            lab.space.cast_all(shape, motion, angle=angle),
            lab.space.cast(shape, motion, angle=angle),
        )
    assert first == next(iter(hits), None) and sorted(hits, key=lambda hit: hit.distance) == list(hits)
    by_body = {hit.body: hit for hit in hits}
    for handle, thing in zip(handles, things, strict=True):

        def gap_at(fraction, thing=thing):
            return distance(outline(thing), outline(probe, way * fraction))

        hit = by_body.get(handle)
        if gap_at(0) < -CLOSE:
            assert hit is None or (not is_ray and hit.distance == 0 and hit.normal.dot(motion) <= 0)
            continue
        least, where = nearest_on_the_way(gap_at)
        assert bool(hit) == (least < 0) or least == approx(0, abs=CLOSE)
        if hit:
            fraction, point = lab.metres(hit.distance) / abs(way), as_complex(lab, hit.point)
            assert gap_at(fraction) == approx(0, abs=CLOSE) and float(hit.fraction) == approx(
                fraction, abs=CLOSE
            )
            assert fraction <= where + CLOSE or least > -CLOSE
            lifted = point + complex(*hit.normal.to_float())
            assert distance(outline(thing), ([point], 0)) == approx(0, abs=CLOSE)
            assert distance(outline(thing), ([lifted], 0)) == approx(1, abs=CLOSE)
            assert distance(outline(probe, way * fraction), ([point], 0)) == approx(0, abs=CLOSE)


@settings(max_examples=60)
@given(st.sampled_from(UNITS), st.lists(convex(), min_size=2, max_size=25), st.data())
def test_a_step_finds_every_pair_that_overlaps(unit, things, data):
    """Sensors and kinematic bodies, so that nothing moves. Only those that were just moved are active."""
    things.append(("box", 0j, 0.5, [-40 - 0.5j, 40 - 0.5j, 40 + 0.5j, -40 + 0.5j], 0))
    lab, handles = filled(unit, things, kind="kinematic")
    for shape in lab.space.shapes:
        shape.sensor = data.draw(st.booleans())
    for body in lab.space.bodies:
        body.pos += lab.vec(data.draw(st.sampled_from([0, 0, 300])), 0)
    lab.run()
    for body, thing in zip(lab.space.bodies, things, strict=True):
        body.pos = lab.vec(thing[1].real, thing[1].imag)
    lab.run()
    found = [(touch.a, touch.b) for touch in lab.space.touches]
    assert len(found) == len(set(found))
    for (a, one, shape_a), (b, other, shape_b) in combinations(
        zip(handles, things, lab.space.shapes, strict=True), 2
    ):
        gap = distance(outline(one), outline(other))
        assert ((a, b) in found) == (gap < 0 and shape_a.sensor != shape_b.sensor) or abs(gap) < CLOSE


@settings(max_examples=100)
@given(st.lists(st.lists(st.integers(0, 1), min_size=5, max_size=5), min_size=4, max_size=4), places, places)
def test_a_tile_map_answers_as_its_tiles_do(cells, start, end):
    lab, tiles = Lab(), rt.TileMap(rt.IntArray(cells), 1)
    lab.add(tiles, kind="static")
    start, end = start / 2 + 2.513 + 2.007j, end + 2.531 + 2.019j
    a, b = lab.vec(start.real, start.imag), lab.vec(end.real, end.imag)
    solid = [complex(x, y) for y, row in enumerate(cells) for x, cell in enumerate(row) if cell]
    gaps = [distance(([at, at + 1, at + 1 + 1j, at + 1j], 0), ([start], 0)) for at in solid]
    assert bool(lab.space.overlapping(a)) == any(gap < 0 for gap in gaps)
    assert bool(lab.space.overlapping(rt.Circle(a, fixed(0.3)))) == any(gap < 0.3 for gap in gaps)
    if all(gap > 0 for gap in gaps):
        ours, theirs = lab.space.raycast(a, b), rt.raycast(a, b, tiles)
        assert bool(ours) == bool(theirs)
        if ours:
            assert ours.normal == theirs.normal and ours.point.distance_to(theirs.point) < fixed(0.002)


def test_filters_and_what_a_query_sees():
    lab = Lab()
    start, end, space = Vec2(0, 0), Vec2(30_000, 0), lab.space
    own, sensor, enemy = lab.ball(2, 0), lab.ball(4, 0, sensor=True), lab.box(6, 0, layer=2)
    fence = lab.chain((20_000, -1), (20_000, 1))
    gate = lab.chain((8, -1), (8, 1), one_way=True)
    assert [hit.body for hit in space.raycast_all(start, end)] == [own.handle, enemy.handle, fence.handle]
    assert space.raycast(start, end, ignore=own.handle, sensors=True).body == sensor.handle
    assert space.raycast(Vec2(9, 0), start).body == gate.handle
    hit = space.raycast(start, end, mask=2)
    assert (hit.point, hit.normal, space.shapes.get(hit.shape).body) == (
        lab.vec(5.5, 0),
        Vec2(-1, 0),
        enemy.handle,
    )
    enemy.pos = Vec2(1, 0)
    space.remove(own)
    assert [hit.point for hit in space.raycast_all(start, end)] == [lab.vec(0.5, 0), Vec2(20_000, 0)]
    assert not space.overlapping(rt.Box(Vec2(2, 0), lab.vec(0.5, 0.5)))  # which only touches
    assert space.raycast(start, start) is None


@pytest.mark.parametrize("unit", [1, 32])
@pytest.mark.parametrize("start", [(0, 0), (-7, 3), (3, -8)])
def test_a_ray_or_a_cast_that_ends_on_a_surface_misses_as_in_the_other_kits(unit, start):
    class Walled(rt.State):
        space: physics.Space = physics.space(bodies=4, unit=unit)

    space = rt.run(rt.Game("walled", state=Walled, input=rt.Input, step=print), []).space
    wall = rt.Box(Vec2(5, 0) * unit, Vec2(1, 9) * unit)
    space.add(wall, kind="static")
    start = Vec2(*start) * unit
    on_it = Vec2(4, 0) * unit
    past_it = on_it + Vec2(unit, 0) / 1000
    assert space.raycast(start, on_it) is rt.raycast(start, on_it, wall) is None
    assert space.raycast(start, past_it) and rt.raycast(start, past_it, wall)
    ball = rt.Circle(start - Vec2(unit, 0), unit)
    assert space.cast(ball, on_it - start) is None and space.cast(ball, past_it - start)


def test_rows_and_their_handles_are_taken_alike():
    class Few(rt.State):
        space: physics.Space = physics.space(bodies=4)

    space = rt.run(rt.Game("few", state=Few, input=rt.Input, step=print), []).space
    a = space.add(rt.Circle(Vec2(0, 0), 1))
    b = space.add(rt.Circle(Vec2(4, 0), 1))
    joint = space.join(a, b, physics.Distance(at_a=a.pos, at_b=b.pos))
    handle = joint.handle
    assert joint.kind is physics.JointKind.DISTANCE
    assert space.anchors(joint) == space.anchors(handle) == (a.pos, b.pos)
    hero = rt.Circle(Vec2(-3, 0), 1)
    moves = [characters.move(hero, Vec2(4, 0), space, ignore=which).pos for which in (a, a.handle, b)]
    assert moves[0] == moves[1] == Vec2(1, 0) != moves[2]
    space.remove(joint)
    with pytest.raises(rt.StaleError, match="joint has been removed"):
        space.anchors(handle)
