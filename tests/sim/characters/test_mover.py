"""The character mover, against plain geometry. Each scene runs from an interpreted and a compiled step."""

import itertools
import math
import random
from typing import NamedTuple

import pytest
from compilekit import really_compiled
from hypothesis import given, settings
from hypothesis import strategies as st

import retick as rt
from retick import Fixed, Vec2, characters, physics
from retick.characters import Platform
from retick.sim.characters.solving import solve
from retick.sim.compiler.entry import interpreted
from retick.sim.compiler.prepare import reachable

BIT = Fixed.from_raw(1)
GRAVITY = Vec2(0, "0.5")
HALF = Vec2(4, 8)
FAR_AWAY = Vec2(-9000, -9000)
NO_TILES = rt.TileMap(rt.IntArray([[0]]), 16)
NO_CHAIN = physics.Chain(FAR_AWAY, (Vec2(), Vec2(1, 0)))
NO_PLATFORM = Platform(rt.Box(FAR_AWAY, HALF))
both_shapes = pytest.mark.parametrize("round_", [False, True], ids=["box", "capsule"])


class Level(NamedTuple):
    """Every scene has the same types, so that one piece of machine code serves all. y points down."""

    tiles: rt.TileMap = NO_TILES
    chain: physics.Chain = NO_CHAIN
    platform: Platform = NO_PLATFORM
    step: Fixed = Fixed(0)
    max_slope: Fixed = rt.radians(50)
    snap: bool = True
    drop: bool = False
    up: Vec2 = Vec2(0, -1)


def move_shape(shape, motion, level):
    tiles, chain, platform, step, max_slope, snap, drop, up = level
    return characters.move(
        shape, motion, tiles, chain, platform, up=up, step=step, max_slope=max_slope, snap=snap, drop=drop
    )


def move(round_, pos, half, motion, level):
    if round_:
        return move_shape(physics.Capsule(pos, Vec2(0, half.y - half.x), half.x), motion, level)
    return move_shape(rt.Box(pos, half), motion, level)


compiled_move = really_compiled(move)


class Hero:
    """Every move is made from Python and from compiled code, and some by the interpreter alone."""

    def __init__(self, round_, x, feet, level, half=HALF):
        self.round, self.level, self.half = round_, level, half
        self.pos, self.vel, self.frames = Vec2(x, Fixed(feet) - half.y), Vec2(), 0

    @property
    def feet(self):
        return self.pos.y + self.half.y

    def move(self, motion):
        arguments = self.round, self.pos, self.half, motion, self.level
        self.moved = move(*arguments)
        assert compiled_move(*arguments) == self.moved
        if self.frames % 16 == 1:
            assert interpreted()(move)(*arguments) == self.moved
        self.pos, self.vel, self.frames = self.moved.pos, self.moved.motion, self.frames + 1
        return self.moved

    def run(self, speed, frames=1):
        return [self.move(Vec2(speed, self.vel.y) + GRAVITY) for _ in range(frames)]


def chain(*points, one_way=False):
    return physics.Chain(Vec2(), tuple(Vec2(x, y) for x, y in points), one_way=one_way)


def tiles(*rows):
    return rt.TileMap(rt.IntArray([[cell == "#" for cell in row] for row in rows]), 16)


def slope(degrees, *more):
    """Flat up to x = 0, and then rising for 100."""
    top = Vec2.from_angle(-rt.radians(degrees)) * 100
    return chain((-500, 0), (0, 0), top, *(top + Vec2(*point) for point in more))


def near(value, expected, bits=3):
    return abs(float(value) - float(expected)) <= bits / 65536


FLOOR = chain((-500, 0), (500, 0))


@both_shapes
def test_it_lands_exactly_and_crosses_seams_between_tiles_at_full_speed(round_):
    hero = Hero(round_, 10, 20, Level(tiles("." * 20, "." * 20, "#" * 20, "#.#" * 6 + "##")))
    hero.run(0, 20)
    assert (hero.feet, hero.moved.floor, hero.moved.normal, hero.vel) == (32, True, Vec2(0, -1), Vec2())
    assert all(moved.floor and not moved.wall for moved in hero.run(Fixed("2.3"), 100))
    assert hero.pos == Vec2(10 + Fixed("2.3") * 100, 24)


@both_shapes
def test_it_falls_along_a_wall_of_tiles_as_in_the_open(round_):
    hero, free = (Hero(round_, 12, 16, level) for level in (Level(tiles(*[".#"] * 30)), Level()))
    assert all(moved.wall and not moved.floor for moved in hero.run(3, 35))
    free.run(0, 35)
    assert (hero.pos, hero.vel, hero.moved.normal) == (free.pos, free.vel, Vec2(-1, 0))


@pytest.mark.parametrize("aside", [-9, -3, -1, 1, 3, 9])
def test_a_box_that_comes_to_a_seam_corner_first_slides_on(aside):
    for way in (Vec2(1, 0), Vec2(-1, 0), Vec2(0, 1), Vec2(0, -1)):
        along = Vec2(way.y, way.x) * aside
        boxes = [rt.Box(way * 12 + along.normalized() * n, Vec2(8, 8)) for n in (-4, 12)]
        assert characters.move(rt.Box(Vec2(), Vec2(4, 4)), way * 3 + along, *boxes).pos == along


@both_shapes
@pytest.mark.parametrize("speed", [Fixed("0.3"), 7, -7])
def test_it_keeps_its_speed_over_the_seams_of_a_slope(round_, speed):
    ramp = [Vec2.from_angle(rt.radians(-20)) * 7 * n for n in range(-60, 60)]
    hero = Hero(round_, 0, -5, Level(chain=chain(*ramp)))
    hero.run(0, 10)
    start = hero.pos
    assert all(moved.floor and not moved.wall for moved in hero.run(speed, 50))
    assert float(hero.pos.distance_to(start)) == pytest.approx(abs(float(speed)) * 50, abs=0.005)


@both_shapes
def test_it_crosses_the_seams_between_triangles(round_):
    a, b = Vec2(-100, 30), Vec2(100, -30)
    top = [rt.lerp(a, b, Fixed(n) / 13) for n in range(14)]
    fan = [physics.Polygon(Vec2(), (p, q, Vec2(0, 90))) for p, q in itertools.pairwise(top)]
    pos, floors = Vec2(-90, 0), 0
    for frame in range(90):
        shape = physics.Capsule(pos, Vec2(0, 4), 4) if round_ else rt.Box(pos, HALF)
        moved = characters.move(shape, Vec2(2 * (frame >= 10), 3), *fan)
        assert not moved.wall and (frame < 10 or near(moved.pos.distance_to(pos), 2, 20))
        pos, floors = moved.pos, floors + moved.floor
    assert floors > 80


@both_shapes
@pytest.mark.parametrize("step", [0, 3])
@pytest.mark.parametrize("wall", [(0, -90), (-30, -90), (20, -90)], ids=["upright", "overhanging", "leaning"])
def test_it_walks_up_a_slope_into_a_wall_and_stops_without_jitter(round_, step, wall):
    hero = Hero(round_, -20, 0, Level(chain=slope(30, wall), step=Fixed(step)))
    hero.run(Fixed("2.7"), 60)
    rest = hero.run(Fixed("2.7"), 20)
    assert len({moved.pos for moved in rest}) == 1 and hero.pos.x > 70
    assert all(moved.floor and moved.wall and moved.motion == Vec2() for moved in rest)


@pytest.mark.parametrize("seed", [*range(12), 251])
def test_on_rough_ground_it_comes_to_rest_against_a_wall(seed):
    rng = random.Random(seed)

    def between(low, high):
        return Fixed.from_float(rng.uniform(low, high))

    points = [Vec2(-20, -400), Vec2(-20, 0), Vec2(10, 0)]
    for _ in range(20):
        hill, ledge = Vec2(between(3, 25), between(-15, 15)), Vec2(0, between(-6, 6))
        flat, cliff = Vec2(between(3, 20), 0), Vec2(between(0.1, 6), between(-20, 20))
        points.append(points[-1] + rng.choice([hill, ledge, flat, cliff]))
    level = Level(chain=chain(*points, points[-1].with_y(-400)), step=Fixed(rng.choice([0, 2, 5])))
    speed, pos, fall, moves = between(0.2, 3) + 2 * (seed < 12), Vec2(0, -8), Fixed(0), []
    for _ in range(150):
        moves.append(compiled_move(seed % 2 == 1, pos, HALF, Vec2(speed, fall) + GRAVITY, level))
        pos, fall = moves[-1].pos, moves[-1].motion.y
    assert {(moved.pos, moved.floor, moved.wall) for moved in moves[-6:]} == {(pos, True, True)}


@both_shapes
@pytest.mark.parametrize("degrees", [10, 35, 49])
def test_it_stands_still_on_a_slope(round_, degrees):
    hero = Hero(round_, 30, -60, Level(chain=slope(degrees)))
    hero.run(0, 25)
    assert {(moved.pos, moved.floor) for moved in hero.run(0, 30)} == {(hero.pos.with_x(30), True)}
    assert near(hero.moved.normal.x, -math.sin(math.radians(degrees)))


@both_shapes
@pytest.mark.parametrize("speed", [1, 5, 23])
@pytest.mark.parametrize("degrees", [15, 45])
def test_it_stays_on_the_ground_over_a_hill(round_, speed, degrees):
    down = Vec2.from_angle(rt.radians(degrees)) * 100
    level = Level(chain=slope(degrees, down, down + Vec2(500, 0)))
    hero = Hero(round_, -10, 0, level)
    assert all(moved.floor and not moved.wall for moved in hero.run(speed, 250 // speed))
    assert hero.pos.x > 2 * down.x + 5 and near(hero.feet, 0)
    if speed > 1:
        hero = Hero(round_, -10, 0, level._replace(snap=False))
        assert not all(moved.floor for moved in hero.run(speed, 250 // speed))


@both_shapes
@pytest.mark.parametrize(("degrees", "limit"), [(44, 45), (45, 45), (46, 45), (70, 50), (70, 75)])
def test_it_climbs_only_up_to_its_limit_and_slides_down_the_rest(round_, degrees, limit):
    level = Level(chain=slope(degrees), max_slope=rt.radians(limit), step=Fixed(2))
    hero = Hero(round_, -20, 0, level)
    hero.run(2, 40)
    assert hero.feet < -30 if degrees <= limit else near(hero.feet, 0) and hero.moved.wall
    hero = Hero(round_, 20, -90, level)
    hero.run(2 * (degrees > limit), 80)
    assert hero.moved.floor and near(hero.feet, 0) == (degrees > limit)


@both_shapes
def test_running_at_a_steep_slope_adds_nothing_to_a_jump(round_):
    hero = Hero(round_, -20, 0, Level(chain=slope(60)))
    hero.run(6, 10)
    hero.vel = Vec2(0, -5)
    highest = min(moved.pos.y for moved in hero.run(6, 60)) + HALF.y
    assert near(highest, -22.5, 50) and near(hero.feet, 0)


@both_shapes
@pytest.mark.parametrize("speed", [Fixed("0.25"), 2, 9])
@pytest.mark.parametrize("rise", [2, 5])
def test_it_walks_up_and_down_stairs_without_leaving_them(round_, speed, rise):
    stairs = [point for n in range(4) for point in ((10 * n, -rise * n), (10 * n, -rise * (n + 1)))]
    hero = Hero(round_, -8, 0, Level(chain=chain((-500, 0), *stairs, (500, -4 * rise)), step=Fixed(5)))
    for way, height in ((speed, -4 * rise), (-speed, 0)):
        assert all(moved.floor and not moved.wall for moved in hero.run(way, int(54 // speed)))
        assert hero.feet == height


@both_shapes
@pytest.mark.parametrize("speed", [Fixed("0.25"), 3, 9])
@pytest.mark.parametrize(("height", "step"), [("3.1", 3), ("5.1", 5), ("2", 0)])
def test_a_ledge_above_its_step_is_a_wall(round_, speed, height, step):
    top = -Fixed(height)
    hero = Hero(round_, -8, 0, Level(chain=chain((-99, 0), (0, 0), (0, top), (99, top)), step=Fixed(step)))
    hero.run(speed, 30)
    assert hero.feet == 0 and hero.pos.x < 0 and hero.moved.wall


@both_shapes
def test_it_does_not_step_up_under_a_low_roof_and_falls_off_a_cliff(round_):
    roof = Platform(rt.Box(Vec2(0, -20), Vec2(50, 2)))
    ledge = chain((-99, 0), (0, 0), (0, -3), (99, -3))
    hero = Hero(round_, -20, 0, Level(chain=ledge, platform=roof, step=Fixed(4)))
    hero.run(2, 30)
    assert hero.pos.x < 0 and hero.moved.wall and not hero.moved.stuck
    hero = Hero(round_, 0, 0, Level(chain=chain((-99, 0), (9, 0), (9, 12), (299, 12)), step=Fixed(4)))
    assert not all(moved.floor for moved in hero.run(8, 12)) and hero.feet == 12


@both_shapes
def test_a_jump_ends_at_the_ceiling(round_):
    hero = Hero(round_, 24, 48, Level(tiles("###", "...", "...", "###")))
    moved = hero.move(Vec2(1, -40))
    assert (moved.pos, moved.motion, moved.normal) == (Vec2(25, 24), Vec2(1, 0), Vec2(0, 1))
    assert moved.ceiling and not moved.floor and not moved.wall


@both_shapes
def test_between_two_steep_sides_it_has_a_floor_to_jump_from(round_):
    hero = Hero(round_, 3, -80, Level(chain=chain((-30, -90), (0, 0), (30, -90))))
    hero.run(0, 40)
    assert len({moved.pos for moved in hero.run(0, 5)}) == 1 and hero.moved.floor and hero.vel == Vec2()


@both_shapes
@pytest.mark.parametrize("one_way", [False, True])
@pytest.mark.parametrize("way", [Vec2(0, -1), Vec2(1, 0), Vec2(0, 40), Vec2("-33.3", "-27.1")], ids=str)
def test_a_platform_carries_it(round_, one_way, way):
    hero = Hero(round_, 0, 0, Level())
    for frame in range(1, 31):
        hero.level = Level(platform=Platform(rt.Box(Vec2(0, 1) + way * frame, Vec2(10, 1)), way, one_way))
        (moved,) = hero.run(0)
        assert (moved.pos, moved.floor, moved.carried) == (Vec2(0, -8) + way * frame, True, way)


@both_shapes
def test_a_platform_carries_it_no_further_than_a_wall(round_):
    hero = Hero(round_, 0, 0, Level())
    for frame in range(1, 31):
        belt = Platform(rt.Box(Vec2(frame, 1), Vec2(50, 1)), Vec2(1, 0))
        hero.level = Level(chain=chain((20, -50), (20, 0)), platform=belt)
        hero.run(0)
    assert (hero.pos, hero.moved.floor, hero.moved.stuck) == (Vec2(16, -8), True, False)


@both_shapes
def test_a_fast_thin_platform_shoves_it_and_catches_it(round_):
    hero, faller = Hero(round_, 0, 0, Level()), Hero(round_, 0, 0, Level())
    for frame in range(1, 9):
        ram = Platform(rt.Box(Vec2(25 * frame - 70, -10), Vec2(1, 9)), Vec2(25, 0))
        lift = Platform(rt.Box(Vec2(0, 70 - 25 * frame), Vec2(9, 1)), Vec2(0, -25), one_way=True)
        hero.level, faller.level = Level(chain=FLOOR, platform=ram), Level(platform=lift)
        hero.run(0)
        faller.run(0)
    assert (hero.pos, faller.feet, faller.moved.floor) == (Vec2(135, -8), -131, True)


@both_shapes
def test_a_crushed_character_is_stuck_and_stays_out_of_the_floor(round_):
    hero, stuck = Hero(round_, 0, 0, Level()), []
    for frame in range(1, 8):
        hero.level = Level(
            chain=FLOOR, platform=Platform(rt.Box(Vec2(0, frame - 40), Vec2(99, 20)), Vec2(0, 1))
        )
        stuck += [moved.stuck for moved in hero.run(0)]
        assert hero.pos == Vec2(0, -8)
    assert stuck == [False] * 4 + [True] * 3


@both_shapes
@pytest.mark.parametrize("kind", ["platform", "chain"])
def test_a_one_way_floor_is_passed_from_below_and_dropped_through(round_, kind):
    level = Level(tiles("...", "...", "...", "...", "###"))
    if kind == "chain":
        level = level._replace(chain=chain((0, 40), (48, 40), one_way=True))
    else:
        level = level._replace(platform=Platform(rt.Box(Vec2(24, 42), Vec2(24, 2)), one_way=True))
    hero = Hero(round_, 24, 64, level)
    for jump, feet in ((4, 64), (7, 40)):
        hero.vel = Vec2(0, -jump)
        assert not any(moved.ceiling or moved.wall for moved in hero.run(0, 40)) and hero.feet == feet
    hero.level = level._replace(drop=True)
    hero.run(0)
    hero.level = level
    hero.run(0, 20)
    assert hero.feet == 64


@both_shapes
@pytest.mark.parametrize("growth", [BIT, Fixed(1), Fixed(7)], ids=str)
def test_a_resting_character_that_grows_into_the_floor_is_pushed_out_and_stays_up(round_, growth):
    levels = [Level(tiles("...", "...", "###", "###")), Level(chain=chain((0, 32), (16, 32), (48, 32)))]
    if growth == BIT:
        levels.append(Level(platform=Platform(rt.Box(Vec2(24, 33), Vec2(24, 1)), one_way=True)))
    for level in levels:
        hero = Hero(round_, 18, 32, level)
        hero.half += Vec2(0, growth)
        assert {(moved.pos, moved.floor) for moved in hero.run(0, 20)} == {(Vec2(18, 24 - growth), True)}


@both_shapes
def test_it_is_pushed_out_from_between_rows_of_tiles(round_):
    moved = Hero(round_, 42, 40, Level(tiles(*["###..."] * 5))).move(Vec2())
    assert (moved.pos, moved.stuck) == (Vec2(52, 32), False)
    moved = Hero(round_, 100, 100, Level(tiles(*["#" * 12] * 12))).move(Vec2())
    assert moved.stuck and moved.pos == Vec2(100, 92)


def test_with_no_up_it_slides_along_everything():
    hero = Hero(True, 0, -20, Level(chain=chain((-100, 100), (100, -100)), up=Vec2()), Vec2(4, 4))
    moved = [hero.move(Vec2(0, 4)) for _ in range(12)][-1]
    assert moved.wall and not moved.floor and near(moved.motion.x, -2) and near(moved.motion.y, 2)


@pytest.mark.parametrize("degrees", [0, 90, 180, 33])
def test_up_may_point_anywhere_and_lengths_may_be_metres(degrees):
    def turn(x, y):
        return (Vec2(x, y) / 100).rotated(rt.radians(degrees))

    points = [turn(*point) for point in ((-200, 0), (50, 0), (50, 20), (300, 20), (300, 200))]
    level = Level(chain=chain(*points), up=turn(0, 100), step=Fixed("0.25"))
    hero = Hero(True, 0, 0, level, Vec2("0.3", "0.3"))
    hero.pos = turn(0, 30)
    assert all(hero.move(turn(5, -1)).floor for _ in range(80))
    assert hero.pos.distance_to(turn(270, 50)) < Fixed("0.001") and hero.moved.wall


@settings(max_examples=40)
@given(st.integers(0, 1 << 30), st.booleans(), st.sampled_from([0, 5, 16]), st.sampled_from([3, 12, 200]))
def test_no_move_ends_in_a_tile_or_outside_a_thin_fence(seed, round_, step, speed):
    rng = random.Random(seed)
    cells = [[rng.random() < 0.2 and (x, y) != (4, 4) for x in range(9)] for y in range(9)]
    centres = rt.Vec2Array([Vec2(x * 16 + 8, y * 16 + 8) for y in range(9) for x in range(9) if cells[y][x]])
    posts = [Vec2(72, 72) + Vec2.from_angle(rt.TAU * n / 11) * rng.randrange(40, 70) for n in range(11)]
    level = Level(rt.TileMap(rt.IntArray(cells), 16), chain(*posts, posts[0]), step=Fixed(step))
    pos, hair = Vec2(72, 72), 2 * BIT
    for _ in range(60):
        motion = Vec2(*(Fixed.from_raw(rng.randint(-speed << 16, speed << 16)) for _ in range(2)))
        moved = compiled_move(round_, pos, HALF, motion, level)
        pos = moved.pos
        inner = [rt.Circle(pos + Vec2(0, y), 4 - hair) for y in (-4, 0, 4)] if round_ else [rt.Box(pos, HALF)]
        assert not moved.stuck
        assert not any(rt.overlaps(shape, rt.Box(centres, Vec2(8, 8))).any() for shape in inner)
        angles = [(post - pos).angle() for post in posts]
        turns = sum(
            (b - a + rt.PI) % rt.TAU - rt.PI for a, b in zip(angles, angles[1:] + angles[:1], strict=True)
        )
        assert turns > 6  # the fence still goes round it


@pytest.mark.parametrize(
    ("arguments", "options", "error", "words"),
    [
        ((Vec2(), Vec2()), {}, TypeError, "a character is"),
        ((rt.Circle(Vec2(), 1), (1, 0)), {}, TypeError, "motion must be one Vec2"),
        ((rt.Circle(Vec2(), 1), Vec2(), [FLOOR]), {}, TypeError, r"write \*items"),
        ((rt.Circle(Vec2(), 0), Vec2()), {}, ValueError, "at least 0.01"),
        ((rt.Circle(Vec2(), 1), Vec2(2000, 0)), {}, ValueError, "at most 1,024"),
        ((rt.Circle(Vec2(), 1), Vec2()), {"max_slope": 45}, ValueError, "in radians"),
        ((rt.Circle(Vec2(), 1), Vec2()), {"step": -1}, ValueError, "negative"),
        ((rt.Circle(Vec2(), 1), Vec2()), {"step": 0.5}, TypeError, "float"),
    ],
)
def test_bad_arguments_are_named(arguments, options, error, words):
    with pytest.raises(error, match=words):
        characters.move(*arguments, **options)


def test_a_match_compiles_the_geometry_of_an_interpreted_step_beforehand():
    class World(rt.State):
        pos: Vec2

    def step(world, pads, ctx):
        world.pos = characters.move(rt.Circle(world.pos, 1), GRAVITY, FLOOR).pos

    assert solve in reachable(rt.Game("fall", state=World, input=rt.Input, step=step))
