"""Arena: a drop-in shooter for eight, with its crowds in columns. Its drawing is in screens/arena.py."""

import retick as rt
from retick import Fixed, Vec2

WIDTH, HEIGHT = 960, 600
SHIP_RADIUS = 12
ENEMY_RADIUS = 10
SHIP_SPEED = Fixed("3.5")
ENEMY_SPEED = Fixed("1.6")
BULLET_SPEED = 6
SPREAD = rt.FixedArray(["-0.24", "-0.12", "0", "0.12", "0.24"])
RELOAD_FRAMES = 7
RAIL_FRAMES = 60
SAFE_FRAMES = 120


class Pad(rt.Input):
    dx: int = rt.held(-1, 1)
    dy: int = rt.held(-1, 1)
    aim: int = rt.held(0, 255)  # in 256ths of a turn
    fire: bool = rt.button()
    rail: bool = rt.tap()


class Rules(rt.Settings):
    seconds: int = rt.bounded(5, 600, default=60)


class Pilot(rt.Profile):
    name: str = rt.text(12, default="bot")


class Ship(rt.Record):
    pos: Vec2
    aim: Fixed = rt.blend("angle")
    here: bool
    score: int
    reload: int
    rail: int
    safe: int


class Bullet(rt.Record):
    pos: Vec2
    vel: Vec2
    seat: int


class Enemy(rt.Record):
    pos: Vec2
    health: int = 4
    target: rt.Handle[Ship] = rt.NO_HANDLE


class World(rt.State):
    frames_left: int
    ships: rt.Table[Ship] = rt.per_seat()
    bullets: rt.Pool[Bullet] = rt.pool(1024)
    enemies: rt.Pool[Enemy] = rt.pool(200)


class Beam(rt.Effect):
    start: Vec2
    end: Vec2


class Burst(rt.Effect):
    pos: Vec2
    ship: bool


def setup(world: World, ctx: rt.Context[Rules]) -> None:
    world.frames_left = ctx.settings.seconds * ctx.fps


def respawn(ship: Ship, ctx: rt.Context) -> None:
    ship.pos = Vec2(ctx.rng.between(300, WIDTH - 300), ctx.rng.between(200, HEIGHT - 200))
    ship.safe = SAFE_FRAMES
    ctx.teleport(ship)


def fire_rail(world: World, ship: Ship, ctx: rt.Context) -> None:
    end = ship.pos + Vec2(WIDTH, 0).rotated(ship.aim)
    hit = rt.raycast(ship.pos, end, rt.Circle(world.enemies.col(Enemy.pos), ENEMY_RADIUS))
    if hit:
        world.enemies.col(Enemy.health)[hit.number] = 0
        ship.score += 10
    ship.rail = RAIL_FRAMES
    ctx.emit(Beam(start=ship.pos, end=hit.point if hit else end), key=ship.handle)


def fly(world: World, seat: int, pad: Pad, ctx: rt.Context) -> None:
    ship = world.ships[seat]
    pos = ship.pos + Vec2(pad.dx, pad.dy).normalized() * SHIP_SPEED
    ship.pos = Vec2(rt.clamp(pos.x, 0, WIDTH), rt.clamp(pos.y, 0, HEIGHT))
    ship.aim = rt.TAU * pad.aim / 256
    ship.reload = max(ship.reload - 1, 0)
    ship.rail = max(ship.rail - 1, 0)
    ship.safe = max(ship.safe - 1, 0)
    if pad.fire and not ship.reload and world.bullets.free >= len(SPREAD):
        ways = rt.Vec2Array(rt.cos(SPREAD + ship.aim), rt.sin(SPREAD + ship.aim))
        world.bullets.spawn_many(len(SPREAD), pos=ship.pos, vel=ways * BULLET_SPEED, seat=seat)
        ship.reload = RELOAD_FRAMES
    if pad.rail and not ship.rail:
        fire_rail(world, ship, ctx)


def chase(world: World, ctx: rt.Context) -> None:
    """Each enemy follows one ship, and picks another when that player leaves."""
    ships = world.ships
    enemies = world.enemies
    if ctx.frame % max(2, 16 // len(ctx.present)) == 0 and enemies.free:
        enemies.spawn(pos=Vec2(WIDTH // 2, HEIGHT // 2) + Vec2(580, 0).rotated(ctx.rng.uniform(0, rt.TAU)))
    targets = enemies.col(Enemy.target)
    for handle in (rt.NO_HANDLE, *(ship.handle for ship in ships if not ship.here)):
        if (lost := targets == handle).any():
            targets[lost] = ships[ctx.rng.choice(ctx.present)].handle
    pos = enemies.col(Enemy.pos)
    pos += (ships.col(Ship.pos)[ships.locate(targets)[1]] - pos).normalized() * ENEMY_SPEED


def collide(world: World, ctx: rt.Context) -> None:
    bullets = world.bullets
    enemies = world.enemies
    pos = bullets.col(Bullet.pos)
    health = enemies.col(Enemy.health)
    pos += bullets.col(Bullet.vel)
    grid = rt.Grid(enemies.col(Enemy.pos), SHIP_RADIUS + ENEMY_RADIUS)
    struck = grid.nearest(pos, ENEMY_RADIUS)
    hit = struck >= 0
    health.add_at(struck[hit], -1)
    world.ships.col(Ship.score).add_at(bullets.col(Bullet.seat)[hit], 1)
    bullets.kill(hit | (pos.x < 0) | (pos.x > WIDTH) | (pos.y < 0) | (pos.y > HEIGHT))
    for ship, rammer in zip(
        world.ships, grid.nearest(world.ships.col(Ship.pos), SHIP_RADIUS + ENEMY_RADIUS), strict=True
    ):
        if ship.here and not ship.safe and rammer >= 0:
            ship.score = max(ship.score - 50, 0)
            ctx.emit(Burst(pos=ship.pos, ship=True), key=ship.handle)
            respawn(ship, ctx)
    dead = health <= 0
    for handle, place in zip(enemies.handles[dead], enemies.col(Enemy.pos)[dead], strict=True):
        ctx.emit(Burst(pos=place, ship=False), key=handle)
    enemies.kill(dead)


def step(world: World, pads: rt.Inputs[Pad], ctx: rt.Context) -> None:
    for seat in ctx.left:
        world.ships[seat].here = False
    for seat in ctx.joined:
        world.ships[seat].here = True
        respawn(world.ships[seat], ctx)
    for seat in ctx.present:
        fly(world, seat, pads[seat], ctx)
    if ctx.present:
        chase(world, ctx)
    collide(world, ctx)
    world.frames_left -= 1
    if not world.frames_left:
        ctx.finish()


def bot(world: World, seat: int, rng: rt.Random) -> Pad:
    """It shoots at the nearest enemy, backs away from a close one, and otherwise keeps to a post."""
    pos = world.ships[seat].pos
    gaps = world.enemies.col(Enemy.pos) - world.ships[seat].pos
    gap = gaps[gaps.length_squared().argmin()] if len(gaps) else Vec2(500, 0)
    way = -gap if gap.length() < 110 else Vec2(WIDTH // 2, HEIGHT // 2) + Vec2(150, 0).rotated(seat) - pos
    dx, dy = ((axis > 20) - (axis < -20) for axis in way)
    aim = rt.round(gap.angle() * 32 / rt.TAU) * 8 % 256
    return Pad(dx=dx, dy=dy, aim=aim, fire=gap.length() < 400, rail=rng.chance(Fixed("0.01")))


game = rt.Game(
    "arena", state=World, input=Pad, setup=setup, step=step, settings=Rules, profile=Pilot, bot=bot
)
