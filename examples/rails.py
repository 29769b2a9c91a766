"""Rails: a first-person arena in which one shot kills, for a headless host and thin clients.

A client predicts its own soldier with `move`, and the host judges each shot by what the shooter saw.
The level is in levels/yard.py, and the drawing in screens/rails/.
"""

import retick as rt
from retick import Fixed, Quat, Vec3, characters, geometry3

from .levels import yard

UP = Vec3(0, 1, 0)
RADIUS = Fixed("0.4")
HALF = Vec3(0, "0.5", 0)
CENTRE = HALF + UP * RADIUS  # from the feet
EYE = Vec3(0, "0.65", 0)  # from the centre
STEP_HEIGHT = Fixed("0.3")
RANGE = 100
# In metres and frames.
SPEED = Fixed("0.14")
GRIP = Fixed("0.022")
AIR_GRIP = Fixed("0.003")
GRAVITY = Fixed("0.0055")
JUMP = Fixed("0.118")
RELOAD_FRAMES = 66
DEAD_FRAMES = 120
SAFE_FRAMES = 60
MAX_PITCH = Fixed("1.55")


class Pad(rt.Input):
    forward: int = rt.held(-1, 1)
    right: int = rt.held(-1, 1)
    yaw: Fixed = rt.held(-rt.PI, rt.PI)  # the angles themselves, so that a lost input leaves no error
    pitch: Fixed = rt.held(-MAX_PITCH, MAX_PITCH)
    jump: bool = rt.tap()
    fire: bool = rt.tap()


class Rules(rt.Settings):
    seconds: int = rt.bounded(5, 3600, default=120)


class Player(rt.Profile):
    name: str = rt.text(12, default="bot")


class Soldier(rt.Record):
    pos: Vec3 = rt.remembered(frames=30)
    vel: Vec3
    yaw: Fixed = rt.blend("angle")
    pitch: Fixed
    here: bool
    alive: bool
    grounded: bool
    reload: int = rt.bounded(0, RELOAD_FRAMES)
    waiting: int = rt.bounded(0, DEAD_FRAMES)  # the frames until it respawns
    safe: int = rt.bounded(0, SAFE_FRAMES)
    frags: int
    deaths: int
    shots: int


class World(rt.State):
    frames_left: int
    soldiers: rt.Table[Soldier] = rt.per_seat()


class Fired(rt.Effect):
    seat: int
    start: Vec3
    end: Vec3


class Jumped(rt.Effect):
    seat: int
    launched: bool


class Fragged(rt.Effect):
    seat: int
    by: int
    pos: Vec3


class Spawned(rt.Effect):
    seat: int
    yaw: Fixed


def body(pos: Vec3) -> geometry3.Capsule[Vec3]:
    return geometry3.Capsule(pos, HALF, RADIUS)


def yaw_toward(way: Vec3) -> Fixed:
    """A soldier with no yaw looks along −z."""
    return rt.atan2(-way.x, -way.z)


def fires(soldier: Soldier, pad: Pad) -> bool:
    return pad.fire and soldier.alive and not soldier.reload


def beam(soldier: Soldier, pad: Pad) -> tuple[Vec3, Vec3]:
    """From the eye to the level. A rail goes through soldiers, so a client can draw it at once."""
    start = soldier.pos + EYE
    end = start + Quat.from_euler(pad.yaw, pad.pitch) * Vec3(0, 0, -RANGE)
    hit = geometry3.raycast(start, end, yard.MESH)
    return start, hit.point if hit else end


def run(soldier: Soldier, seat: int, pad: Pad, ctx: rt.Context) -> None:
    wish = Quat.from_euler(pad.yaw) * Vec3(pad.right, 0, -pad.forward).normalized() * SPEED
    vel = soldier.vel.with_y(0)
    if soldier.grounded or wish:
        vel = vel.move_toward(wish, GRIP if soldier.grounded else AIR_GRIP)
    vel = vel.with_y(soldier.vel.y - GRAVITY)
    if soldier.grounded and soldier.pos.distance_to(yard.JUMP_PAD + CENTRE) < 1:
        vel = yard.LAUNCH
        ctx.emit(Jumped(seat=seat, launched=True), key=seat)
    elif soldier.grounded and pad.jump:
        vel = vel.with_y(JUMP)
        ctx.emit(Jumped(seat=seat, launched=False), key=seat)
    moved = characters.move3(body(soldier.pos), vel, yard.MESH, step=STEP_HEIGHT)
    soldier.pos = moved.pos
    soldier.vel = moved.motion
    soldier.grounded = moved.floor


@rt.compiled
def move(world: World, seat: int, pad: Pad, ctx: rt.Context) -> None:
    """All that a pad does to its own soldier. The host and that player's client both run it."""
    soldier = world.soldiers[seat]
    if not soldier.alive:
        return
    soldier.yaw = pad.yaw
    soldier.pitch = pad.pitch
    if fires(soldier, pad):
        start, end = beam(soldier, pad)
        ctx.emit(Fired(seat=seat, start=start, end=end), key=seat)
        soldier.reload = RELOAD_FRAMES
        soldier.shots += 1
        soldier.safe = 0
    soldier.reload = max(soldier.reload - 1, 0)
    soldier.safe = max(soldier.safe - 1, 0)
    run(soldier, seat, pad, ctx)


def victims(world: World, seat: int, pad: Pad, ctx: rt.Context) -> list[int]:
    """The seats whose soldiers were in the beam, where the shooter saw them."""
    start, end = beam(world.soldiers[seat], pad)
    struck = []
    for other, soldier in enumerate(world.soldiers):
        if other != seat and soldier.alive and not soldier.safe:
            then = ctx.seen(seat, soldier)
            if then is not None and geometry3.raycast(start, end, body(then.pos)):
                struck.append(other)
    return struck


def frag(world: World, seat: int, by: int, ctx: rt.Context) -> None:
    soldier = world.soldiers[seat]
    world.soldiers[by].frags += 1
    if soldier.alive:  # two shots on one frame both score
        soldier.alive = False
        soldier.deaths += 1
        soldier.waiting = DEAD_FRAMES
    ctx.emit(Fragged(seat=seat, by=by, pos=soldier.pos), key=(seat, by))


def elbow_room(world: World, place: Vec3) -> Fixed:
    room = Fixed(RANGE)
    for soldier in world.soldiers:
        if soldier.alive:
            room = min(room, soldier.pos.distance_to(place))
    return room


def respawn(world: World, seat: int, ctx: rt.Context) -> None:
    """At a place that is far from the others, though not always the furthest."""
    merits = [elbow_room(world, place) + ctx.rng.uniform(0, 8) for place in yard.SPAWNS]
    soldier = world.soldiers[seat]
    soldier.pos = yard.SPAWNS[merits.index(max(merits))] + CENTRE
    soldier.vel = Vec3()
    soldier.yaw = yaw_toward(-soldier.pos)
    soldier.alive = True
    soldier.reload = 0
    soldier.safe = SAFE_FRAMES
    ctx.teleport(soldier)
    ctx.emit(Spawned(seat=seat, yaw=soldier.yaw), key=seat)


def setup(world: World, ctx: rt.Context[Rules]) -> None:
    world.frames_left = ctx.settings.seconds * ctx.fps


@rt.compiled
def step(world: World, pads: rt.Inputs[Pad], ctx: rt.Context) -> None:
    for seat in ctx.left:
        world.soldiers[seat] = Soldier()
    for seat in ctx.joined:
        world.soldiers[seat] = Soldier(here=True)
    # Every shot is judged before anyone moves or dies, so that no seat has the first word.
    hits = []
    for seat in ctx.present:
        if fires(world.soldiers[seat], pads[seat]):
            hits += [(other, seat) for other in victims(world, seat, pads[seat], ctx)]
    for seat in ctx.present:
        move(world, seat, pads[seat], ctx)
    for seat, by in hits:
        frag(world, seat, by, ctx)
    for seat in ctx.present:
        soldier = world.soldiers[seat]
        if soldier.waiting:
            soldier.waiting -= 1
        elif not soldier.alive:
            respawn(world, seat, ctx)
    world.frames_left -= 1
    if not world.frames_left:
        ctx.finish()


def short_way(angle: Fixed) -> Fixed:
    return (angle + rt.PI) % rt.TAU - rt.PI


def way_on(soldier: Soldier, seat: int) -> Vec3:
    """Toward a point a little further along this seat's route."""
    route = yard.ROUTES[seat % len(yard.ROUTES)]
    gaps = route - (soldier.pos - CENTRE)
    gaps.y *= 3  # a point on another floor is far away
    return gaps[(gaps.length_squared().argmin() + 2) % len(route)].with_y(0)


def way_to_enemy(world: World, seat: int) -> Vec3 | None:
    """From the eye to the nearest enemy that is in sight."""
    eye = world.soldiers[seat].pos + EYE
    others = (other.pos for at, other in enumerate(world.soldiers) if at != seat and other.alive)
    for place in sorted(others, key=eye.distance_to):
        if not geometry3.raycast(eye, place, yard.MESH):
            return place - eye
    return None


def bot(world: World, seat: int, rng: rt.Random) -> Pad:
    """It runs its route, and turns on whoever it sees: slowly, and with a hand that wanders."""
    soldier = world.soldiers[seat]
    way = way_on(soldier, seat)
    enemy = way_to_enemy(world, seat)
    look = way if enemy is None else enemy
    wander = rt.sin(Fixed(world.frames_left) / 13 + seat) / 14
    turn = short_way(yaw_toward(look) + wander - soldier.yaw)
    yaw = short_way(soldier.yaw + rt.clamp(turn / 2, Fixed("-0.07"), Fixed("0.07")))
    pitch = rt.clamp(rt.atan2(look.y, rt.hypot(look.x, look.z)), -MAX_PITCH, MAX_PITCH)
    ahead = Quat.from_euler(-yaw) * way.normalized()
    return Pad(
        forward=rt.round(-ahead.z * Fixed("1.3")),
        right=rt.round(ahead.x * Fixed("1.3")),
        yaw=yaw,
        pitch=pitch,
        jump=rng.chance(Fixed("0.006")),
        fire=enemy is not None and abs(turn) < Fixed("0.1") and rng.chance(Fixed("0.04")),
    )


game = rt.Game(
    "rails",
    state=World,
    input=Pad,
    setup=setup,
    step=step,
    predict=move,
    settings=Rules,
    profile=Player,
    bot=bot,
    data={"level": yard.MESH},
)
