"""A platform fighter of several hundred lines, with dataclasses and enums, for timing a launch.

Its eight fighters come from one template with other numbers, as eight separate functions. It keeps to the
subset that the first release compiles.
"""

_HEAD = """
import enum
from dataclasses import dataclass

import retick as rt
from retick import Fixed, Vec2


class Stance(enum.IntEnum):
    STAND = 0
    JUMP = 1
    STRIKE = 2
    GUARD = 3
    STUNNED = 4


Kind = enum.IntEnum("Kind", [(f"K{n}", n) for n in range(8)])


@dataclass(frozen=True)
class Blow:
    damage: int
    startup: int
    active: int
    reach: Vec2
    push: Fixed


@dataclass(frozen=True)
class Body:
    speed: Fixed
    jump: Fixed
    weight: Fixed
    half: Vec2


class Pad(rt.Input):
    dx: int = rt.held(-1, 1)
    guard: bool = rt.button()
    jump: bool = rt.tap()
    light: bool = rt.tap()
    heavy: bool = rt.tap()


class Fighter(rt.Record):
    pos: Vec2
    vel: Vec2
    kind: Kind
    stance: Stance
    blow: int = rt.bounded(0, 1)
    timer: int
    facing: int = 1
    damage: int
    lives: int = 3


class Shot(rt.Record):
    pos: Vec2
    vel: Vec2
    owner: rt.Handle[Fighter]


class World(rt.State):
    fighters: rt.Table[Fighter] = rt.per_seat()
    shots: rt.Pool[Shot] = rt.pool(64)


class Struck(rt.Effect):
    damage: int


FLOOR = rt.Box(Vec2(0, 120), Vec2(300, 20))
GRAVITY = Fixed("0.4")


def fall(fighter, body):
    fighter.vel += Vec2(0, GRAVITY * body.weight)
    slide = rt.move_and_slide(rt.Box(fighter.pos, body.half), fighter.vel, FLOOR)
    fighter.pos = slide.pos
    if slide.floor:
        fighter.vel = Vec2(fighter.vel.x * Fixed("0.8"), 0)
    return slide.floor


def hurt(victim, damage, direction, push, ctx):
    if victim.stance is Stance.GUARD:
        damage //= 4
    else:
        victim.stance, victim.timer = Stance.STUNNED, 8 + damage
    victim.damage += damage
    victim.vel += direction.normalized() * push * (1 + Fixed(victim.damage) / 100)
    ctx.emit(Struck(damage=damage), key=victim.handle)


def strike(world, fighter, blow, ctx):
    area = rt.Box(fighter.pos + Vec2(blow.reach.x * fighter.facing, 0), blow.reach)
    for other in world.fighters:
        if other is not fighter and rt.overlaps(area, rt.Circle(other.pos, 12)):
            hurt(other, blow.damage, other.pos - fighter.pos, blow.push, ctx)
"""
_FIGHTER = """

BODY_{n} = Body(Fixed("2.{n}"), Fixed("7.{n}"), Fixed("1.{n}"), Vec2(8 + {n}, 16))
BLOWS_{n} = Blow(3 + {n}, 3, 2, Vec2(14, 6), Fixed(2)), Blow(11 + {n}, 9 + {n}, 4, Vec2(22, 9), Fixed(5))


def act_{n}(world, fighter, pad, ctx):
    grounded = fall(fighter, BODY_{n})
    fighter.timer -= 1
    match fighter.stance:
        case Stance.STAND | Stance.JUMP:
            fighter.vel = fighter.vel.with_x(BODY_{n}.speed * pad.dx)
            fighter.facing = pad.dx or fighter.facing
            fighter.stance = Stance.STAND if grounded else Stance.JUMP
            if pad.jump and grounded:
                fighter.vel = fighter.vel.with_y(-BODY_{n}.jump)
            elif pad.light or pad.heavy:
                fighter.stance, fighter.blow = Stance.STRIKE, int(pad.heavy)
                fighter.timer = BLOWS_{n}[fighter.blow].startup + BLOWS_{n}[fighter.blow].active
            elif pad.guard and grounded:
                fighter.stance = Stance.GUARD
        case Stance.STRIKE:
            blow = BLOWS_{n}[fighter.blow]
            if fighter.timer == blow.active:
                strike(world, fighter, blow, ctx)
                if fighter.blow and world.shots.free and ctx.rng.chance(Fixed("0.{n}5")):
                    aim = Vec2(fighter.facing * (4 + {n}), 0).rotated(Fixed("0.{n}"))
                    world.shots.spawn(pos=fighter.pos, vel=aim, owner=fighter.handle)
            if fighter.timer <= 0:
                fighter.stance = Stance.STAND
        case _:
            if fighter.timer <= 0 and not pad.guard:
                fighter.stance = Stance.STAND
"""
_TAIL = """

ACTS = act_0, act_1, act_2, act_3, act_4, act_5, act_6, act_7


@rt.compiled
def step(world, pads, ctx):
    for seat in ctx.present:
        fighter = world.fighters[seat]
        ACTS[fighter.kind](world, fighter, pads[seat], ctx)
        if fighter.pos.length() > 600:
            fighter.pos, fighter.vel, fighter.damage = Vec2(), Vec2(), 0
            fighter.lives -= 1
            ctx.teleport(fighter)
            if not fighter.lives:
                ctx.finish()
    for shot in world.shots:
        shot.pos += shot.vel
        near = min(world.fighters, key=lambda fighter: (fighter.pos - shot.pos).length_squared())
        if near.handle != shot.owner and (near.pos - shot.pos).length() < 14:
            hurt(near, 5, shot.vel, Fixed(3), ctx)
            world.shots.kill(shot)
        elif abs(shot.pos.x) > 600:
            world.shots.kill(shot)


game = rt.Game("brawler", state=World, input=Pad, step=step)
"""
SOURCE = _HEAD + "".join(_FIGHTER.format(n=n) for n in range(8)) + _TAIL
