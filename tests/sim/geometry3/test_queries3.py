"""Rays, casts and overlaps in three dimensions, held to brute force in exact arithmetic."""

import itertools
import math
from fractions import Fraction

import exact3
import numpy as np
import pytest
from compilekit import agree
from exact3 import STEP, Maker, core, is_within, moved, pieces, point

import retick as rt
from retick import Fixed, Quat, Vec2, Vec3
from retick import geometry3 as g3
from retick.sim.compiler.entry import interpreted
from retick.sim.data import data_terms

SCALES = {
    "metres": {},
    "on a grid": {"coarse": True},
    "tiny": {"size": "1/128"},
    "huge and far away": {"size": 2000, "centre": 10**12},
}
scales = pytest.mark.parametrize("scale", SCALES.values(), ids=SCALES)
UP = Vec3(0, 1, 0)
SQUARE = g3.Mesh([[-4, 0, -4], [-4, 0, 4], [4, 0, 4], [4, 0, -4]], [[0, 1, 2], [0, 2, 3]])


def both_ways(query, *arguments):
    with interpreted():
        expected = query(*arguments)
    found = query(*arguments)
    assert repr(found) == repr(expected)
    return found


def check_first_contact(shape, motion, target, hit, graze):
    """Nothing is entered on the way, and at the end the shape touches what it hit, at the point given."""
    (corners, radius), way = shape, point(motion)
    length = Fraction(math.hypot(*motion.to_float()))
    share = hit.distance.raw * STEP / length if hit else 1
    there = [moved(corner, way, share) for corner in corners]
    for piece in pieces(target):
        if not is_within(shape, piece, 0) and radius + piece[1]:
            assert not is_within((corners + there, radius), piece, -graze)
    if hit:
        piece = pieces(target)[hit.number]
        assert (
            is_within((there, radius), piece, STEP)
            and abs(hit.fraction.raw * STEP - share) < 2 * STEP + STEP / length
        )
        assert hit.normal.dot(motion.normalized()) <= Fixed.from_raw(2)
    if hit and hit.distance:
        touch = [point(hit.point)], 0
        assert is_within(touch, piece, STEP) and is_within(touch, (there, radius), 2 * STEP)
        slack = 2 * STEP * (1 + max(abs(p) for c in piece[0] for p in exact3.sub(c, touch[0][0])) + piece[1])
        heights = (exact3.dot(exact3.sub(corner, touch[0][0]), point(hit.normal)) for corner in piece[0])
        assert max(heights) + piece[1] <= slack or not radius  # the normal's plane has the piece behind it


@scales
def test_a_cast_stops_at_the_first_contact(scale):
    make, hits = Maker(1, **scale), 0
    for _ in range(70):
        shape, target = make.round()._replace(pos=make.place(8)), make.target()
        motion = (make.place(3) - shape.pos) * make.rng.choice((1, Fixed("1.25")))
        hit = both_ways(g3.cast, shape, motion, target)
        check_first_contact(core(shape), motion, target, hit, 5 * STEP)
        hits += bool(hit and hit.distance)
    assert 20 < hits < 65


@scales
def test_a_ray_hits_the_first_triangle_that_it_crosses(scale):
    make, hits = Maker(2, **scale), 0
    mesh = make.mesh(60)
    triangles = [corners for corners, _ in pieces(mesh)]
    for _ in range(40):
        start = make.place(7)
        end = make.centre * 2 - start + make.way(2)
        hit = both_ways(g3.raycast, start, end, mesh)
        shares = [(exact3.crossing(point(start), point(end), one), at) for at, one in enumerate(triangles)]
        first = min((entry for entry in shares if entry[0] is not None), default=None)
        if hit and not hit.distance:
            assert is_within(([point(start)], 0), (triangles[hit.number], 0), STEP)
        elif first is None:
            assert hit is None
        else:
            place = moved(point(start), point(end - start), first[0])
            assert hit.number == first[1] and max(map(abs, exact3.sub(point(hit.point), place))) <= STEP
            hits += 1
    assert hits > 10


@scales
def test_a_ray_hits_the_first_shape_that_it_enters(scale):
    make, hits = Maker(3, **scale), 0
    for _ in range(80):
        start, end, target = make.place(8), make.place(4), make.rng.choice((make.round, make.box))()
        hit = both_ways(g3.raycast, start, end, target)
        check_first_contact(([point(start)], 0), end - start, target, hit, STEP)
        ends = [([point(one)], 0) for one in (start, end)]
        if not any(is_within(one, core(target), 0) for one in ends):
            assert bool(hit) == is_within(([point(start), point(end)], 0), core(target), 0)
        hits += bool(hit)
    assert hits > 5


@scales
def test_overlaps_are_found_and_the_separation_ends_one(scale):
    make, count = Maker(4, **scale), 0
    for _ in range(50):
        shape, target = make.rng.choice((make.round, make.box))(), make.target()
        found = both_ways(g3.overlapping, shape, target).tolist()
        for number, piece in enumerate(pieces(target)):
            if core(shape)[1] + piece[1]:
                assert (number in found) == is_within(core(shape), piece, -STEP / 256)
            elif not make.coarse:  # where boxes and triangles never merely touch
                assert (number in found) == is_within(core(shape), piece, 0)
        way_out = both_ways(g3.separation, shape, target)
        assert bool(way_out) == bool(found)
        if found and len(pieces(target)) == 1:
            count += 1
            assert not g3.overlaps(shape._replace(pos=shape.pos + way_out), target)
            shorter = way_out.length() * Fixed("0.99") - Fixed.from_raw(3)
            for way in (way_out, *(make.way(1) for _ in range(20))):
                assert g3.overlaps(shape._replace(pos=shape.pos + way.normalized() * shorter), target)
    assert count > 3


def test_no_ray_slips_out_of_a_closed_mesh_at_an_edge_or_a_corner():
    make = Maker(5)
    tips = [axis * sign * 5 + make.way(1) * 2 for axis in (Vec3(x=1), UP, Vec3(z=1)) for sign in (1, -1)]
    faces = list(itertools.product((0, 1), (2, 3), (4, 5)))
    mesh = g3.Mesh([tip * 2 for tip in tips], faces)
    for a, b in itertools.combinations_with_replacement(tips, 2):
        start = make.way(1)
        assert g3.raycast(start, start + (a + b - start) * 100, mesh) or a.dot(b) < -20


def test_the_tree_finds_all_that_each_triangle_alone_does():
    make = Maker(6)
    for count in (0, 1, 8, 9, 17, 300):
        corners = [centre + make.way(1) for centre in (make.place(6) for _ in range(count)) for _ in range(3)]
        mesh = g3.Mesh(corners, np.arange(3 * count))
        alone = [g3.Mesh(corners[3 * at : 3 * at + 3], [0, 1, 2]) for at in range(count)]
        for _ in range(8):
            shape, motion = make.round(), make.way(9)
            touched = [at for at, one in enumerate(alone) if g3.overlaps(shape, one)]
            assert g3.overlapping(shape, mesh).tolist() == touched
            hits = [
                hit._replace(number=at)
                for at, one in enumerate(alone)
                if (hit := g3.cast(shape, motion, one))
            ]
            found = g3.cast(shape, motion, mesh)
            assert (found in hits and found.distance == min(hit.distance for hit in hits)) or not (
                found or hits
            )


def test_the_ends_of_a_ray_follow_the_rules_of_two_dimensions():
    for floor in (SQUARE, g3.Box(-UP, Vec3(4, 1, 4)), g3.Sphere(-UP, 1), g3.Capsule(-UP, Vec3(x=2), 1)):
        assert g3.raycast(UP * 3, -UP, floor) == g3.Hit(0, Vec3(), UP, Fixed(3), Fixed("0.75"))
        assert g3.raycast(Vec3(), -UP, floor).distance == 0
        assert (
            g3.raycast(Vec3(), UP, floor)
            is g3.raycast(UP, Vec3(), floor)
            is g3.raycast(UP, UP, floor)
            is None
        )
        assert g3.raycast(-UP, -UP * 9, floor) is None


def test_a_shape_that_rests_on_a_floor_slides_over_its_seams_and_does_not_overlap_it():
    for shape in (g3.Sphere(Vec3(-3, 1, 1), 1), g3.Capsule(Vec3(-3, 2, 1), UP, 1)):
        assert g3.cast(shape, Vec3(6, 0, 0), SQUARE) is g3.cast(shape, UP, SQUARE) is None
        assert g3.cast(shape, Vec3(6, -1, 0), SQUARE) == g3.Hit(0, Vec3(-3, 0, 1), UP, Fixed(0), Fixed(0))
        assert not g3.overlaps(shape, SQUARE)
        assert g3.separation(shape._replace(radius=1 + Fixed.from_raw(1)), SQUARE) == UP * Fixed.from_raw(1)
    assert not g3.overlaps(g3.Box(UP * 900, Vec3(1, 1000, 900), Quat(1, 1, 0, 0)), SQUARE)


def test_a_fast_small_ball_does_not_pass_a_thin_wall():
    hit = g3.cast(g3.Sphere(UP * 16000, Fixed("1/256")), UP * -32000, SQUARE)
    assert hit.distance == 16000 - Fixed("1/256")


def test_compiled_code_calls_every_query():
    def everything(mesh, places, motion):
        ball = g3.Sphere(Vec3(1, 3, 0), 1)
        crate = g3.Box(Vec3(), Vec3(2, 2, 2), Quat.from_euler(1, 1))
        hit = g3.raycast(ball.pos, ball.pos + motion, SQUARE)
        casts = g3.cast(ball, motion, mesh), g3.cast(ball, motion, g3.Capsule(places, UP, 1))
        found = list(g3.overlapping(crate, g3.Sphere(places, 2)))
        return hit.point if hit else None, casts, found, g3.overlaps(crate, mesh), g3.separation(ball, crate)

    places = rt.Vec3Array([Vec3(9, 0, 0), Vec3(1, -2, 0)])
    first, second = agree(everything, (SQUARE, places, UP * -9), (SQUARE, places, UP * 40000))
    assert first.count("Hit(") == 2 and second is ValueError


def test_a_mesh_takes_the_arrays_of_any_loader_and_counts_as_data():
    floats = SQUARE.vertices.to_float().astype(np.float32)
    alike = [
        g3.Mesh(floats, np.array([[0, 1, 2], [0, 2, 3]], np.uint16)),
        g3.Mesh(floats.ravel().tolist(), (0, 1, 2, 0, 2, 3)),
        g3.Mesh(SQUARE.vertices, SQUARE.triangles),
        g3.Mesh([tuple(vertex) for vertex in SQUARE.vertices], SQUARE.triangles),
    ]
    digests = [
        data_terms({"level": mesh}) for mesh in (SQUARE, *alike, g3.Mesh(floats + 1, SQUARE.triangles))
    ]
    assert digests[:5] == digests[:1] * 5 and digests[5] != digests[0]
    flat = g3.Mesh(floats, [[0, 0, 2], [0, 2, 3]])
    assert g3.raycast(UP, -UP, flat).number == 1


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: g3.Mesh([[0, 0, 0]], [[0, 0, 1]]), "triangle 0 has the corners"),
        (lambda: g3.Mesh([[0, 0]], []), "rows of three"),
        (lambda: g3.Mesh([[0, 1, 2]], [[0.5, 0, 0]]), "vertices first"),
        (lambda: g3.Mesh([[math.nan, 0, 0]], []), "nan"),
        (lambda: g3.Mesh([[0, 0, 0], [20000, 0, 0], [0, 1, 0]], [0, 1, 2]), "split it"),
        (lambda: g3.raycast(Vec2(), Vec2(), SQUARE), "from a Vec3"),
        (lambda: g3.raycast(Vec3(), UP, rt.Box(Vec2(), Vec2())), "geometry3"),
        (lambda: g3.raycast(Vec3(), UP, g3.Sphere(UP, 0.5)), "float"),
        (lambda: g3.raycast(Vec3(), UP, g3.Sphere(UP, -1)), "radius"),
        (lambda: g3.raycast(Vec3(), UP, g3.Sphere(rt.Vec3Array([UP * 10**14]), 1)), "coordinates"),
        (lambda: g3.cast(g3.Sphere(UP, 0), UP, SQUARE), "use raycast"),
        (lambda: g3.cast(g3.Box(UP, UP), UP, SQUARE), "Sphere or a Capsule"),
        (lambda: g3.overlaps(SQUARE, g3.Sphere(UP, 1)), "come second"),
    ],
)
def test_mistakes_say_what_to_do(mistake, words):
    with pytest.raises((TypeError, ValueError, OverflowError), match=words):
        mistake()
