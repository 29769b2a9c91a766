"""Duel: a platform fighter for two, in plain rows. Its drawing is in screens/duel.py."""

import retick as rt
from retick import Fixed, Vec2

PLAN = """
#..................#
#..................#
#..................#
#..................#
#.......####.......#
#..................#
#..................#
#..####......####..#
#..................#
#..................#
####################
"""
LEVEL = rt.TileMap(rt.IntArray([[tile == "#" for tile in row] for row in PLAN.split()]), 48)
BODY = Vec2(16, 30)
FIST = Vec2(20, 12)
RUN = Fixed(5)
JUMP = Fixed(16)
GRAVITY = Fixed("0.8")
GRIP = Fixed("0.3")
HEALTH = 8
STUN_FRAMES = 22
BREAK_FRAMES = 90
PUNCH_FRAMES = 20
PUNCH_LANDS = 15  # a punch counts down, and lands on this count


class Pad(rt.Input):
    dx: int = rt.held(-1, 1)
    jump: bool = rt.tap()
    punch: bool = rt.tap()


class Rules(rt.Settings):
    rounds: int = rt.bounded(1, 9, default=2)  # to win


class Fighter(rt.Record):
    pos: Vec2
    vel: Vec2
    facing: int
    grounded: bool
    health: int
    stun: int
    punch: int
    wins: int


class World(rt.State):
    fighters: rt.Table[Fighter] = rt.table(2)
    break_left: int  # frames until the next round


class Jumped(rt.Effect):
    pos: Vec2


class Struck(rt.Effect):
    pos: Vec2
    knockout: bool


def new_round(world: World, ctx: rt.Context) -> None:
    for seat, fighter in enumerate(world.fighters):
        fighter.pos = Vec2(240 + 480 * seat, 450)
        fighter.vel = Vec2()
        fighter.facing = 1 - 2 * seat
        fighter.health = HEALTH
        fighter.stun = 0
        fighter.punch = 0
        ctx.teleport(fighter)


def fist_of(fighter: Fighter) -> rt.Box[Vec2]:
    return rt.Box(fighter.pos + Vec2(34 * fighter.facing, -8), FIST)


def move(fighter: Fighter, pad: Pad, ctx: rt.Context) -> None:
    fighter.stun = max(fighter.stun - 1, 0)
    fighter.punch = max(fighter.punch - 1, 0)
    speed = fighter.vel.x
    fall = fighter.vel.y + GRAVITY
    if not fighter.stun:
        speed = rt.lerp(speed, RUN * pad.dx, GRIP)
        fighter.facing = pad.dx if pad.dx and not fighter.punch else fighter.facing
        if pad.jump and fighter.grounded:
            fall = -JUMP
            ctx.emit(Jumped(pos=fighter.pos), key=fighter.handle)
        if pad.punch and not fighter.punch:
            fighter.punch = PUNCH_FRAMES
    slide = rt.move_and_slide(rt.Box(fighter.pos, BODY), Vec2(speed, fall), LEVEL)
    fighter.pos = slide.pos.with_x(rt.clamp(slide.pos.x, 64, 896))
    fighter.grounded = slide.floor
    fighter.vel = Vec2(0 if slide.wall else speed, 0 if slide.floor or slide.ceiling else fall)


def step(world: World, pads: rt.Inputs[Pad], ctx: rt.Context[Rules]) -> None:
    for seat, fighter in enumerate(world.fighters):
        move(fighter, pads[seat] if seat < len(pads) and not world.break_left else Pad(), ctx)
    first, second = world.fighters
    # Both blows are judged before either lands, so that neither seat has the advantage.
    blows = [
        (striker, target)
        for striker, target in ((first, second), (second, first))
        if striker.punch == PUNCH_LANDS and rt.overlaps(fist_of(striker), rt.Box(target.pos, BODY))
    ]
    if world.break_left:
        world.break_left -= 1
        if not world.break_left and max(first.wins, second.wins) >= ctx.settings.rounds:
            ctx.finish()
        elif not world.break_left:
            new_round(world, ctx)
        return
    for striker, target in blows:
        target.health = target.health - 1
        target.stun = STUN_FRAMES
        target.punch = 0
        target.vel = Vec2(6 * striker.facing, -7)
        ctx.emit(Struck(pos=fist_of(striker).pos, knockout=not target.health), key=target.handle)
        if not target.health:
            striker.wins = striker.wins + 1
            world.break_left = BREAK_FRAMES


def bot(world: World, seat: int, rng: rt.Random) -> Pad:
    gap = world.fighters[1 - seat].pos - world.fighters[seat].pos
    near = abs(gap.x) < 75 and abs(gap.y) < 50
    toward = 1 if gap.x > 0 else -1
    wanders = gap.y > 60 and abs(gap.x) < 200  # off the platform, to come down
    return Pad(
        dx=world.fighters[seat].facing if wanders else toward,
        jump=rng.chance(Fixed("0.1") if gap.y < -60 else Fixed("0.005")),
        punch=near and rng.chance(Fixed("0.12")),
    )


game = rt.Game(
    "duel", state=World, input=Pad, setup=new_round, step=step, settings=Rules, bot=bot, max_players=2
)
