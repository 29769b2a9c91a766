"""Armies: a lockstep strategy game for two to four, with 5,000 units. Its drawing is in screens/armies.py.

`armies:walled` is the same game on a map with long walls, around which the units find their way.
`armies:fogged` has fog of war: the host alone runs it, and sends each player only what its units see.
"""

import math

import retick as rt
from retick import Fixed, Vec2, paths

TILE = 20
COLUMNS = 48
ROWS = 30
WIDTH, HEIGHT = TILE * COLUMNS, TILE * ROWS
UNITS = 5000
SPACING = 4
REACH = 4
SPEED = Fixed("0.9")
MAX_SELECTED = 1000  # in one command
SIGHT = 4  # in tiles


class Rules(rt.Settings):
    rocks: rt.IntArray = rt.array((ROWS, COLUMNS), low=0, high=1)


class Unit(rt.Record):
    pos: Vec2
    goal: Vec2 = rt.blend("snap")
    seat: int = rt.bounded(0, 3)
    health: int = rt.bounded(-30_000, 100, default=60)


class Move(rt.Command):
    units: tuple[rt.Handle[Unit], ...] = rt.many(MAX_SELECTED)
    to: Vec2


class Orders(rt.Input):
    orders: tuple[Move, ...] = rt.commands(per_frame=1)


class World(rt.State):
    units: rt.Pool[Unit] = rt.pool(UNITS)


class Clash(rt.Effect):
    fallen: int


def rocky(seed: int) -> Rules:
    """A map with some rocks in the middle third, the same from both sides."""
    rng = rt.Random(seed)
    rocks = Rules().rocks.copy()
    for _ in range(9):
        row, column = rng.below(ROWS), rng.between(COLUMNS // 3, COLUMNS // 2)
        rocks[row, column] = rocks[ROWS - 1 - row, COLUMNS - 1 - column] = 1
    return Rules(rocks=rocks)


def long_walls() -> rt.IntArray:
    """Two walls from the top and the bottom, and one across the middle."""
    walls = Rules().rocks.copy()
    walls[:19, 17] = walls[11:, 30] = 1
    walls[14:16, 4:17] = walls[14:16, 31:44] = 1
    return walls


WALLS = rt.TileMap(long_walls(), TILE)


def formation(count: int, centre: Vec2) -> rt.Vec2Array:
    """The places of a square block, which is kept on the map."""
    side = math.isqrt(count) + 1
    places = rt.IntArray(range(count))
    half = side * SPACING // 2 + 1
    corner = Vec2(
        rt.clamp(centre.x, half, WIDTH - half) - half, rt.clamp(centre.y, half, HEIGHT - half) - half
    )
    return rt.Vec2Array(places % side, places // side) * SPACING + corner


def setup(world: World, ctx: rt.Context) -> None:
    camps = Vec2(120, 130), Vec2(WIDTH - 120, HEIGHT - 130), Vec2(WIDTH - 120, 130), Vec2(120, HEIGHT - 130)
    for seat in range(ctx.players):
        places = formation(world.units.capacity // ctx.players, camps[seat])
        world.units.spawn_many(len(places), pos=places, goal=places, seat=seat)


def obey(world: World, seat: int, move: Move) -> None:
    """A command comes from a player, so it may name units that are dead, repeated or another's."""
    rows = world.units.locate(sorted(set(move.units)))[1]
    rows = rows[world.units.col(Unit.seat)[rows] == seat]
    world.units.col(Unit.goal)[rows] = formation(len(rows), move.to)


def march(world: World, rocks: rt.IntArray) -> None:
    pos = world.units.col(Unit.pos)
    gap = world.units.col(Unit.goal) - pos
    walking = (gap.x != 0) | (gap.y != 0)
    here = pos[walking]
    gap = gap[walking]
    stride = rt.where(gap.length_squared() < SPEED * SPEED, gap, gap.normalized() * SPEED)
    there = here
    for way in (rt.Vec2Array(-stride.y, stride.x), stride):  # straight on, or else sideways around a rock
        spot = rt.Vec2Array(rt.clamp(here.x + way.x, 0, WIDTH - 1), rt.clamp(here.y + way.y, 0, HEIGHT - 1))
        there = rt.where(rocks[spot.y // TILE, spot.x // TILE] == 0, spot, there)
    pos[walking] = there


def walk_around(world: World) -> None:
    """Units that are bound for the same tile share one flow field, which retick finds only once."""
    pos = world.units.col(Unit.pos)
    goals = world.units.col(Unit.goal)
    walking = rt.IntArray(range(len(pos)))[(pos.x != goals.x) | (pos.y != goals.y)]
    here = pos[walking]
    ends = goals[walking]
    tiles = ends.y // TILE * COLUMNS + ends.x // TILE
    order = tiles.argsort()
    ahead = here.copy()
    first = 0
    for last in range(len(order)):
        if last + 1 == len(order) or tiles[order[last + 1]] != tiles[order[last]]:
            group = order[first : last + 1]
            ahead[group] = paths.flow(WALLS, ends[group[0]]).ahead(here[group])
            first = last + 1
    # Each unit aims at its own spot in the next tile, so that an army does not walk in single file.
    gap = rt.Vec2Array(
        ahead.x // TILE * TILE + ends.x % TILE - here.x, ahead.y // TILE * TILE + ends.y % TILE - here.y
    )
    pos[walking] = here + rt.where(gap.length_squared() < SPEED * SPEED, gap, gap.normalized() * SPEED)


def off_the_walls(world: World, to: Vec2) -> None:
    """A place of a formation that is in a wall moves to an open tile beside it, toward the order's point."""
    goals = world.units.col(Unit.goal)
    for row in rt.IntArray(range(len(goals)))[WALLS.cells[goals.y // TILE, goals.x // TILE] != 0]:
        goal = goals[row]
        near = [goal + Vec2(dx, dy) * TILE for dx in (-1, 0, 1) for dy in (-1, 0, 1)]
        free = [spot for spot in near if 0 <= spot.y < HEIGHT and not is_wall(spot)]
        goals[row] = min(free, key=lambda spot: spot.distance_to(to))


def is_wall(spot: Vec2) -> bool:
    return WALLS.cells[spot.y // TILE, spot.x // TILE] != 0


def fight(world: World, ctx: rt.Context) -> None:
    """Each unit strikes the nearest foe in reach."""
    pos = world.units.col(Unit.pos)
    seats = world.units.col(Unit.seat)
    health = world.units.col(Unit.health)
    attacker = ctx.frame % ctx.players
    rows = rt.IntArray(range(len(world.units)))
    foes = rows[seats != attacker]
    struck = rt.Grid(pos[foes], REACH).nearest(pos[seats == attacker], REACH)
    health.add_at(foes[struck[struck >= 0]], -ctx.players)
    if (fallen := health <= 0).any():
        ctx.emit(Clash(fallen=int(fallen.sum())))
        world.units.kill(fallen)


def finish_if_won(world: World, ctx: rt.Context) -> None:
    seats = world.units.col(Unit.seat)
    if ctx.players > 1 and seats.min() == seats.max():
        ctx.finish()


@rt.compiled
def step(world: World, pads: rt.Inputs[Orders], ctx: rt.Context[Rules]) -> None:
    for seat in ctx.present:
        for move in pads[seat].orders:
            obey(world, seat, move)
    march(world, ctx.settings.rocks)
    fight(world, ctx)
    finish_if_won(world, ctx)


@rt.compiled
def step_walled(world: World, pads: rt.Inputs[Orders], ctx: rt.Context) -> None:
    for seat in ctx.present:
        for move in pads[seat].orders:
            obey(world, seat, move)
            off_the_walls(world, move.to)
    walk_around(world)
    fight(world, ctx)
    finish_if_won(world, ctx)


def bot(world: World, seat: int, rng: rt.Random) -> Orders:
    """Now and then it sends a part of its army at some foe."""
    ours = world.units.col(Unit.seat) == seat
    if not rng.chance(Fixed("1/90")) or ours.all() or not ours.any():
        return Orders()
    handles = world.units.handles[ours]
    foes = world.units.col(Unit.pos)[~ours]
    start = rng.below(len(handles)) // 600 * 600
    chosen = tuple(map(rt.Handle[Unit], handles[start : start + 600]))
    return Orders(orders=(Move(units=chosen, to=foes[rng.below(len(foes))]),))


def in_sight(world: World, seats: tuple[int, ...]) -> rt.IntArray:
    """For each tile, row after row: 1 if a unit of these seats is near it, and otherwise 0."""
    occupied = rt.IntArray([0] * (ROWS * COLUMNS))
    for seat in seats:
        pos = world.units.col(Unit.pos)[world.units.col(Unit.seat) == seat]
        occupied[rt.clamp(pos.y // TILE, 0, ROWS - 1) * COLUMNS + rt.clamp(pos.x // TILE, 0, COLUMNS - 1)] = 1
    tiles = rt.IntArray(range(ROWS * COLUMNS))[occupied == 1]
    lit = occupied.copy()
    for down in range(-SIGHT, SIGHT + 1):
        for across in range(-SIGHT, SIGHT + 1):
            if down * down + across * across <= SIGHT * SIGHT + 1:
                rows = rt.clamp(tiles // COLUMNS + down, 0, ROWS - 1)
                lit[rows * COLUMNS + rt.clamp(tiles % COLUMNS + across, 0, COLUMNS - 1)] = 1
    return lit


@rt.compiled
def fog(world: World, seats: tuple[int, ...]) -> None:
    """A player sees the foes near its units, but not their orders. A spectator could tell, so sees none."""
    lit = in_sight(world, seats)
    for unit in world.units:
        if unit.seat not in seats:
            unit.goal = Vec2(0, 0)
            if not lit[unit.pos.y // TILE * COLUMNS + unit.pos.x // TILE]:
                world.units.kill(unit)


def scout(world: World, seat: int, rng: rt.Random) -> Orders:
    """It plays as `bot` does, and searches the map while it sees no foe."""
    ours = world.units.col(Unit.seat) == seat
    if not ours.all() or not ours.any() or not rng.chance(Fixed("1/90")):
        return bot(world, seat, rng)
    start = rng.below(len(ours)) // 600 * 600
    chosen = tuple(map(rt.Handle[Unit], world.units.handles[start : start + 600]))
    return Orders(orders=(Move(units=chosen, to=Vec2(rng.below(WIDTH), rng.below(HEIGHT))),))


game = rt.Game(
    "armies", state=World, input=Orders, setup=setup, step=step, settings=Rules, bot=bot, max_players=4
)
walled = rt.Game(
    "armies walled", state=World, input=Orders, setup=setup, step=step_walled, bot=bot, max_players=4
)
fogged = rt.Game(
    "armies fogged",
    state=World,
    input=Orders,
    setup=setup,
    step=step,
    hide=fog,
    settings=Rules,
    bot=scout,
    max_players=4,
)
