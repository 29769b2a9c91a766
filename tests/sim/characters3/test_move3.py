"""The character mover in three dimensions."""

import itertools
import math

import pytest
from compilekit import agree
from exact3 import STEP, Maker, core, is_within, pieces

import retick as rt
from retick import Fixed, Quat, Vec2, Vec3
from retick import geometry3 as g3
from retick.characters import Platform, move3
from retick.sim.compiler.entry import interpreted

UP = Vec3(0, 1, 0)
RADIUS, HALF = Fixed("0.375"), Vec3(0, "0.5", 0)
TALL = RADIUS + HALF.y  # from the feet to the centre
GRAVITY = Vec3(0, "-0.006", 0)
BIT = Fixed.from_raw(1)
GROUND = g3.Box(-UP, Vec3(100, 1, 100))


def ribbon(*profile):
    """A wide mesh that follows these points (x, y), as two triangles between each and the next."""
    vertices = [Vec3(x, y, z) for x, y in profile for z in (-50, 50)]
    quads = range(0, len(vertices) - 2, 2)
    return g3.Mesh(vertices, [(at + a, at + b, at + c) for at in quads for a, b, c in ((0, 1, 2), (1, 3, 2))])


def wall(x=0, z=0, yaw=0):
    return g3.Box(Vec3(x, 0, z), Vec3(0, 20, 20), Quat.from_euler(rt.radians(yaw)))


def body(pos):
    return g3.Capsule(pos, HALF, RADIUS)


def run(pos, way, frames, *obstacles, jump=0, **options):
    """Each frame's move of a character that keeps running one way under gravity."""
    moves, velocity = [], UP * Fixed(jump)
    for _ in range(frames):
        moves.append(move3(body(pos), way.with_y(velocity.y) + GRAVITY, *obstacles, **options))
        pos, velocity = moves[-1].pos, moves[-1].motion
    return moves


def landed(x, z, *obstacles):
    moved = move3(body(Vec3(x, 15, z)), -UP * 30, *obstacles)
    assert moved.floor and not moved.motion
    return moved.pos


@pytest.mark.parametrize("motion", [UP, Vec3(2, 0, -1), -UP, Vec3(3, 3, 3)])
@pytest.mark.parametrize("one_way", [False, True])
def test_a_platform_carries_who_stands_on_it(motion, one_way):
    pos, lift = Vec3(0, TALL, 0), g3.Box(-UP / 8, Vec3(1, "1/8", 1))
    for _ in range(20):
        lift = lift._replace(pos=lift.pos + motion)
        moved = move3(body(pos), GRAVITY, Platform(lift, motion, one_way))
        assert (moved.pos, moved.carried, moved.floor, moved.motion) == (pos + motion, motion, True, Vec3())
        pos = moved.pos


def test_a_wall_that_moves_shoves_and_then_crushes():
    pos, push, moves = Vec3(2, TALL, 0), Vec3("1.25", 0, 0), []
    for frame in range(1, 9):
        moves.append(move3(body(pos), GRAVITY, GROUND, wall(x="10.25"), Platform(wall(push.x * frame), push)))
        pos = moves[-1].pos
    assert [moved.pos.x for moved in moves[1:7]] == [push.x * frame + RADIUS for frame in range(2, 8)]
    assert [moved.stuck for moved in moves] == [False] * 7 + [True] and pos.x == Fixed("10.25") - RADIUS


@pytest.mark.parametrize("floor", [GROUND, ribbon((-9, 0), (0, 0), (9, 0))])
def test_one_that_grows_into_the_floor_is_pushed_out_and_stays_up(floor):
    pos = Vec3(0, TALL, 0)
    for _ in range(5):
        moved = move3(g3.Capsule(pos, HALF, RADIUS + BIT), GRAVITY, floor)
        pos = moved.pos
        assert (pos, moved.floor, moved.stuck) == (Vec3(0, TALL + BIT, 0), True, False)


@pytest.mark.parametrize("step", [0, Fixed("0.3")])
@pytest.mark.parametrize("yaws", [[0], [40, -40], [70, -70], [15, -15]])
def test_walking_up_a_slope_into_a_wall_or_a_corner_stops_without_jitter(yaws, step):
    level = ribbon((-9, -5), (9, "6.1")), *(wall(x=3, yaw=yaw) for yaw in yaws)
    moves = run(landed(0, "0.1", level[0]), Vec3("0.13", 0, 0), 90, *level, step=step)
    assert all(moved.floor and not moved.stuck for moved in moves)
    assert len({moved.pos for moved in moves[-30:]}) == 1 and moves[-1].wall and not moves[-1].motion
    assert abs(3 - RADIUS / rt.cos(rt.radians(yaws[0])) - moves[-1].pos.x) < Fixed("0.001")


@pytest.mark.parametrize("speed", ["0.01", "0.2", "3"])
def test_it_stays_on_the_ground_over_a_crest_and_down_a_slope(speed):
    hill = ribbon((-4, 0), (-2, 0), (0, 2), (1, 2), (4, -1), (40, -1))
    moves = run(landed(-3, 0, hill), Vec3(speed, 0, 0), rt.ceil(12 / Fixed(speed)), hill)
    assert all(moved.floor and not moved.wall for moved in moves) and moves[-1].pos.y == TALL - 1
    if speed == "0.2":
        assert not all(moved.floor for moved in run(moves[0].pos, Vec3(speed, 0, 0), 60, hill, snap=False))


def test_it_stands_still_on_a_slope_and_slides_down_a_steep_one_that_it_cannot_climb():
    gentle, steep = ribbon((-9, -7), (9, 7)), ribbon((-9, 0), (0, 0), (5, 9))
    start = landed("0.3", 0, gentle)
    assert {moved.pos for moved in run(start, Vec3(), 20, gentle)} == {start}
    climb = run(Vec3(-1, TALL, 0), Vec3("0.2", 0, 0), 30, steep, step=Fixed("0.3"))
    assert {moved.pos.y for moved in climb} == {TALL} and climb[-1].wall
    fall = run(Vec3(3, 8, 0), Vec3("0.2", 0, 0), 120, steep)
    assert not any(moved.floor for moved in fall if moved.pos.y > TALL) and fall[-1].pos == climb[-1].pos


@pytest.mark.parametrize("way", [Vec3("0.1", 0, 0), Vec3("0.07", 0, "0.07"), Vec3("0.013", 0, "0.17")])
@pytest.mark.parametrize("rise", [0, Fixed("0.37")])
def test_no_seam_between_triangles_or_boxes_catches_it(way, rise):
    places = list(itertools.product(range(-1, 12), repeat=2))
    corners = [at for at, (x, z) in enumerate(places) if x < 11 and z < 11]
    faces = [(at + a, at + b, at + c) for at in corners for a, b, c in ((0, 1, 14), (0, 14, 13))]
    floors = [g3.Mesh([Vec3(x, rise * x, z) for x, z in places], faces)]
    if not rise:
        floors.append(g3.Box(rt.Vec3Array([Vec3(x, -1, z) for x, z in places]), Vec3("0.5", 1, "0.5")))
    for floor in floors:
        moves = run(landed(0, 0, floor), way, 60, floor)
        assert all(moved.floor and not moved.wall and moved.motion == way for moved in moves)
        assert all(
            abs(a.pos.distance_to(b.pos) - way.length()) <= 3 * BIT for a, b in itertools.pairwise(moves)
        )


def test_no_seam_in_a_wall_catches_it_or_turns_it_aside():
    bricks = g3.Box(rt.Vec3Array([Vec3(1, y, z) for y in range(4) for z in range(-1, 9)]), Vec3(1, 1, 1) / 2)
    start = Vec3(Fixed("0.5") - RADIUS, TALL, 0)
    moves = run(start, Vec3("0.1", 0, "0.125"), 60, GROUND, bricks, jump="0.15", step=Fixed("0.3"))
    assert [(moved.pos.x, moved.pos.z) for moved in moves] == [(start.x, Fixed(n) / 8) for n in range(1, 61)]
    for z in ("0.499", "0.5", "0.501"):
        assert run(start.with_z(Fixed(z)), Vec3("0.1", 0, 0), 5, GROUND, bricks)[-1].pos == start.with_z(
            Fixed(z)
        )


def stairs(rise, tread, boxes):
    rise, tread = Fixed(rise), Fixed(tread)
    if boxes:
        return GROUND, *(g3.Box(Vec3(tread * n + 30, 0, 0), Vec3(30, rise * (n + 1), 50)) for n in range(5))
    profile = [(tread * n, rise * (n + up)) for n in range(5) for up in (0, 1)]
    return (ribbon((-60, 0), *profile, (60, 5 * rise)),)


@pytest.mark.parametrize("boxes", [False, True])
@pytest.mark.parametrize("speed", ["0.004", "0.11", "1.5"])
@pytest.mark.parametrize(("rise", "tread"), [("0.125", "0.25"), ("0.25", "0.25"), ("0.5", "0.75")])
def test_it_walks_up_and_down_stairs_at_any_speed_but_not_up_a_higher_ledge(rise, tread, speed, boxes):
    level, way = stairs(rise, tread, boxes), Vec3(speed, 0, Fixed(speed) / 4)
    frames = rt.ceil((1 + 8 * Fixed(tread)) / Fixed(speed))
    start = Vec3("-0.5", TALL, 0)
    up = run(start, way, frames, *level, step=Fixed(rise))
    assert all(moved.floor and not moved.wall for moved in up) and up[-1].pos.y == TALL + 5 * Fixed(rise)
    down = run(up[-1].pos, -way, frames + 1, *level, step=Fixed(rise))
    assert speed == "1.5" or (all(moved.floor for moved in down) and down[-1].pos.y == TALL)
    if rise != "0.125" and speed != "0.004":  # a capsule rolls over a low corner as over a slope
        blocked = run(start, way, frames, *level, step=Fixed(rise) - Fixed("0.01"))
        assert {moved.pos.y for moved in blocked} == {TALL} and blocked[-1].wall


def test_a_jump_ends_at_a_ceiling_and_passes_a_one_way_floor_that_then_holds_it():
    roof, start = g3.Box(Vec3(0, 3, 0), Vec3(2, "0.125", 2)), Vec3(0, TALL, 0)
    moves = run(start, Vec3(), 60, GROUND, roof, jump="0.3")
    (bump,) = (moved for moved in moves if moved.ceiling)
    assert (bump.pos.y, bump.motion, bump.normal, moves[-1].pos) == (
        Fixed("2.875") - TALL,
        Vec3(),
        -UP,
        start,
    )
    shelf = Platform(roof, one_way=True)
    top = run(start, Vec3(), 100, GROUND, shelf, jump="0.3")[-1]
    assert top.floor and top.pos.y == Fixed("3.125") + TALL
    dropped = run(top.pos, Vec3(), 1, GROUND, shelf, drop=True)[-1]
    assert run(dropped.pos, Vec3(), 60, GROUND, shelf)[-1].pos == start


def test_steep_sides_that_hold_it_count_as_a_floor():
    trench = ribbon((-2, 5), (0, 0), (2, 5))
    rim = [Quat.from_euler(rt.TAU * n / 3) * Vec3(3, 7, 0) for n in range(3)]
    funnel = g3.Mesh([Vec3(), *rim], [(0, 1, 2), (0, 2, 3), (0, 3, 1)])
    for pit in (trench, funnel):
        moves = run(Vec3("0.3", 5, "0.1"), Vec3(), 90, pit)
        assert all(moved.floor and not moved.motion.y and moved.pos == moves[-1].pos for moved in moves[-20:])


def test_up_may_be_any_direction():
    moved = move3(g3.Sphere(Vec3(0, 0, 5), 1), Vec3(3, 0, -8), g3.Box(Vec3(), Vec3(9, 9, 0)), up=Vec3(z=7))
    assert moved == (Vec3(3, 0, 1), Vec3(3, 0, 0), True, False, False, False, Vec3(z=1), Vec3())


def test_with_no_up_everything_is_a_wall_to_slide_along():
    moved = move3(g3.Sphere(Vec3(0, 3, 0), 1), Vec3(8, -8, 2), GROUND, wall(x=5), up=Vec3())
    assert moved[:5] == (Vec3(4, 1, 2), Vec3(0, 0, 2), False, True, False)


@pytest.mark.parametrize("scale", [{}, {"size": 64, "centre": 10**12}], ids=["metres", "pixels"])
def test_among_random_rubble_it_never_ends_inside_anything_and_the_interpreter_agrees(scale):
    make, floors, walls = Maker(7, **scale), 0, 0
    corners = [make.centre + Vec3(*signs) * make.size * 7 for signs in itertools.product((-1, 1), repeat=3)]
    sides = (0, 1, 3, 2), (4, 5, 7, 6), (0, 1, 5, 4), (2, 3, 7, 6), (0, 2, 6, 4), (1, 3, 7, 5)
    room = g3.Mesh(corners, [face for a, b, c, d in sides for face in ((a, b, c), (a, c, d))])
    for _ in range(6):
        level = room, make.mesh(25), make.box(), make.round()
        solids = [piece for obstacle in level for piece in pieces(obstacle)]
        shape = g3.Capsule(make.place(6), HALF * make.size, RADIUS * make.size)
        while any(g3.overlaps(shape, obstacle) for obstacle in level):
            shape = shape._replace(pos=make.place(6))
        for frame in range(300):
            motion = (make.way(1) - UP * make.size / 2) * make.rng.choice((Fixed("0.01"), 1, 1, 4))
            moved = move3(shape, motion, *level, step=make.size / 3)
            if frame % 30 == 0:
                with interpreted():
                    assert move3(shape, motion, *level, step=make.size / 3) == moved
                assert not any(is_within(core(shape), solid, -5 * STEP) for solid in solids)
            shape = shape._replace(pos=moved.pos)
            thinner = shape._replace(radius=shape.radius - 5 * BIT)
            assert not moved.stuck and not any(g3.overlaps(thinner, obstacle) for obstacle in level)
            assert max(map(abs, shape.pos - make.centre)) < 7 * make.size
            assert math.isclose(
                moved.normal.length(), moved.floor or moved.wall or moved.ceiling, abs_tol=1e-4
            )
            floors += moved.floor
            walls += moved.wall
    assert floors > 300 and walls > 200


def test_compiled_code_moves_a_character():
    hill = ribbon((-4, 0), (0, 0), (4, 2))

    def walk(pos, motion):
        lift = Platform(g3.Box(Vec3(-3, 1, 0), Vec3(1, 1, 1)), UP)
        shelf = Platform(hill, one_way=True)
        return move3(body(pos), motion, hill, lift, shelf, step=Fixed("0.3")), move3(body(pos), motion)

    results = agree(walk, (Vec3(-3, 1 + TALL, 0), GRAVITY), (Vec3(0, 2, 0), Vec3(1, -2, 0)), (UP, UP * 40000))
    assert "carried=Vec3(0, 1, 0)" in results[0] and "floor=True" in results[1] and results[2] is ValueError


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: move3(g3.Box(UP, UP), UP), "Sphere or a Capsule"),
        (lambda: move3(body(UP), Vec2()), "motion as a Vec3"),
        (lambda: move3(body(UP), UP, Platform(GROUND, Vec2(1, 0))), "motion is a Vec3"),
        (lambda: move3(body(UP), UP, rt.Box(Vec2(), Vec2())), "geometry3"),
        (lambda: move3(body(UP), UP, max_slope=45), "radians"),
        (lambda: move3(body(UP), UP, step=-1), "step is a height"),
        (lambda: move3(body(UP), UP, up=Vec2()), "direction"),
    ],
)
def test_mistakes_say_what_to_do(mistake, words):
    with pytest.raises((TypeError, ValueError), match=words):
        mistake()
