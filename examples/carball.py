"""Carball: football with cars, for up to four, on rigid bodies. Its drawing is in screens/carball.py.

Lengths are in metres, and y points up. Even seats attack to the right, and odd ones to the left.
"""

import retick as rt
from retick import Fixed, Vec2, physics

GOAL_LINE = 17
GOAL_DEPTH = 3
GOAL_HEIGHT = 7
ROOF = 19
BALL_RADIUS = Fixed("1.1")
WHEEL_RADIUS = Fixed("0.45")
CRATE_HALF = Fixed("0.4")
STACK_ROWS = 4
HULL = tuple(Vec2(x, y) / 100 for x, y in ((-145, -25), (145, -25), (150, 0), (45, 62), (-45, 62), (-150, 0)))
AXLES = Vec2("-0.9", "-0.35"), Vec2("0.9", "-0.35")
TOP_SPEED = 13
TORQUE = 55
BRAKE = 14
JUMP_SPEED = 10
BOOST = 30  # an acceleration
BOOSTED_SPEED = 21
DRIFT = 12  # an acceleration
FULL_TANK = 150
COUNTDOWN_FRAMES = 90
CHEER_FRAMES = 100
STALEMATE_FRAMES = 180
SCENERY = 1
TEAM_LAYERS = 2, 4  # a car passes through its own wheels, and through its team


class Pad(rt.Input):
    dx: int = rt.held(-1, 1)
    tilt: int = rt.held(-1, 1)  # in the air, 1 lifts the nose
    boost: bool = rt.button()
    jump: bool = rt.tap()


IDLE = Pad()


class Rules(rt.Settings):
    seconds: int = rt.bounded(5, 600, default=120)


class Wheel(rt.Record):
    body: rt.Handle[physics.Body]
    axle: rt.Handle[physics.Joint]


class Car(rt.Record):
    body: rt.Handle[physics.Body]
    left: Wheel
    right: Wheel
    facing: int
    fuel: int
    jumps: int
    grounded: bool
    boosting: bool


class World(rt.State):
    space: physics.Space = physics.space(bodies=24, shapes=64, joints=8, substeps=4)
    cars: rt.Table[Car] = rt.per_seat()
    ball: rt.Handle[physics.Body]
    crates: rt.List[rt.Handle[physics.Body]] = rt.many(STACK_ROWS * (STACK_ROWS + 1) // 2)
    scores: rt.IntArray = rt.array(2)
    frames_left: int
    countdown: int
    cheering: int
    scorer: int
    still_for: int  # frames for which the ball has hardly moved


class Knock(rt.Effect):
    pos: Vec2
    speed: Fixed


class Goal(rt.Effect):
    pos: Vec2
    team: int


def outline() -> tuple[Vec2, ...]:
    """The floor, the goals, and a roof with round corners."""
    back = GOAL_LINE + GOAL_DEPTH
    side = [Vec2(back, 0), Vec2(back, GOAL_HEIGHT - 1), Vec2(GOAL_LINE, GOAL_HEIGHT)]
    side += [Vec2(GOAL_LINE - 6, ROOF - 6) + Vec2.from_angle(rt.PI * n / 10) * 6 for n in range(6)]
    return (*side, *(Vec2(-point.x, point.y) for point in reversed(side)))


def attack_of(seat: int) -> int:
    return -1 if seat % 2 else 1


def body_of(world: World, handle: rt.Handle[physics.Body]) -> physics.Body:
    body = world.space.get(handle)
    assert body is not None  # this game keeps no handle of a body that it has removed
    return body


def put(world: World, handle: rt.Handle[physics.Body], pos: Vec2, ctx: rt.Context) -> None:
    body = body_of(world, handle)
    body.pos = pos
    body.vel = Vec2()
    body.angle = body.spin = Fixed(0)
    ctx.teleport(body)


def kick_off(world: World, ctx: rt.Context) -> None:
    """The ball waits on a stack of crates."""
    while world.crates:
        world.space.remove(world.crates.pop())
    for row in range(STACK_ROWS):
        for column in range(row + 1 - STACK_ROWS, STACK_ROWS - row, 2):
            pos = Vec2(column * Fixed("1.1"), 2 * row + 1) * CRATE_HALF
            box = rt.Box(pos, Vec2(CRATE_HALF, CRATE_HALF))
            world.crates.append(world.space.add(box, density=Fixed("0.35"), friction=Fixed("0.2")).handle)
    put(world, world.ball, Vec2(0, 2 * STACK_ROWS * CRATE_HALF + BALL_RADIUS), ctx)
    for seat, car in enumerate(world.cars):
        pos = Vec2(-attack_of(seat) * (10 + seat // 2 * 4 + ctx.rng.uniform(0, 1)), "0.8")
        put(world, car.body, pos, ctx)
        put(world, car.left.body, pos + AXLES[0], ctx)
        put(world, car.right.body, pos + AXLES[1], ctx)
        car.facing = attack_of(seat)
        car.fuel = FULL_TANK
    world.countdown = COUNTDOWN_FRAMES
    world.still_for = 0


def build(space: physics.Space, car: Car, team: int) -> None:
    layer = TEAM_LAYERS[team]
    mask = SCENERY | TEAM_LAYERS[1 - team]
    hull = space.add(physics.Polygon(Vec2(), HULL), density=4, friction=Fixed("0.2"), layer=layer, mask=mask)
    car.body = hull.handle
    for wheel, at in zip((car.left, car.right), AXLES, strict=True):
        tyre = space.add(rt.Circle(at, WHEEL_RADIUS), density=3, friction=4, layer=layer, mask=mask)
        travel = Fixed("-0.12"), Fixed("0.15")
        axle = space.join(hull, tyre, physics.Wheel(at, Vec2(0, 1)), limits=travel, hertz=6, damping=1)
        wheel.body = tyre.handle
        wheel.axle = axle.handle


def setup(world: World, ctx: rt.Context[Rules]) -> None:
    space = world.space
    space.gravity = Vec2(0, -18)
    space.add(physics.Chain(Vec2(), outline(), loop=True), kind="static")
    ball = space.add(rt.Circle(Vec2(), BALL_RADIUS), density=Fixed("0.4"), bounce=Fixed("0.7"))
    ball.gravity_scale = Fixed("0.6")
    ball.damping = Fixed("0.25")
    world.ball = ball.handle
    for seat, car in enumerate(world.cars):
        build(space, car, seat % 2)
    world.frames_left = ctx.settings.seconds * ctx.fps
    kick_off(world, ctx)


def shove(world: World, car: Car, change: Vec2) -> None:
    """Change the velocity of a whole car, so that its wheels are not left behind."""
    for handle in (car.body, car.left.body, car.right.body):
        body_of(world, handle).vel += change


def drive(world: World, car: Car, pad: Pad, ctx: rt.Context) -> None:
    hull = body_of(world, car.body)
    car.facing = pad.dx or car.facing
    for wheel in (car.left, car.right):
        if axle := world.space.joints.get(wheel.axle):
            axle.motor_speed = -pad.dx * TOP_SPEED / WHEEL_RADIUS
            torque = TORQUE if pad.dx and car.grounded else BRAKE
            axle.motor_force = Fixed(0 if car.boosting else torque)
    if not car.grounded:
        # Left alone, a car rights itself, also from its roof.
        lean = (hull.angle + rt.PI) % rt.TAU - rt.PI
        wanted = Fixed(5 * pad.tilt * car.facing) if pad.tilt else -lean * (0 if pad.boost else 5)
        hull.spin = rt.move_toward(hull.spin, wanted, 1)
    if hull.vel.x * pad.dx < TOP_SPEED:  # this steers in the air, and spares the motors a wheelie
        shove(world, car, Vec2(pad.dx * DRIFT, 0) / ctx.fps)
    if pad.jump and car.jumps:
        car.jumps -= 1
        shove(world, car, Vec2(0, JUMP_SPEED - min(hull.vel.y, Fixed(3))))
    nose = Vec2.from_angle(hull.angle) * car.facing
    car.boosting = pad.boost and car.fuel >= 3
    if car.boosting and hull.vel.dot(nose) < BOOSTED_SPEED:
        shove(world, car, nose * BOOST / ctx.fps)
    car.fuel = car.fuel - 2 if car.boosting else min(car.fuel + (not pad.boost), FULL_TANK)


def feel_the_ground(world: World) -> None:
    """Anything under a car but the ball gives it its jumps back, also when it lies on its roof."""
    touches = world.space.touches
    for car in world.cars:
        car.grounded = False
        parts = car.body, car.left.body, car.right.body
        for touch in touches:
            for ours, theirs, lift in (
                (touch.a, touch.b, -touch.normal.y),
                (touch.b, touch.a, touch.normal.y),
            ):
                if ours in parts and theirs != world.ball and lift > Fixed("0.3"):
                    car.grounded |= ours != car.body
                    if body_of(world, car.body).vel.y < 3:
                        car.jumps = 2


def clear_the_goals(world: World) -> None:
    for crate in world.crates.copy():
        if abs(body_of(world, crate).pos.x) > GOAL_LINE:
            world.crates.remove(crate)
            world.space.remove(crate)


def referee(world: World, ctx: rt.Context) -> None:
    ball = body_of(world, world.ball)
    if world.countdown:
        world.countdown -= 1
    elif world.cheering:
        world.cheering -= 1
        if not world.cheering:
            kick_off(world, ctx)
    elif abs(ball.pos.x) > GOAL_LINE + BALL_RADIUS:
        world.scorer = 0 if ball.pos.x > 0 else 1
        world.scores[world.scorer] += 1
        world.cheering = CHEER_FRAMES
        ctx.emit(Goal(pos=ball.pos, team=world.scorer))
    else:
        world.still_for = world.still_for + 1 if ball.vel.length() < 2 else 0
        if world.still_for == STALEMATE_FRAMES:  # the referee throws it up
            ball.vel = Vec2(-ball.pos.x / 3, 14)
            world.still_for = 0
        world.frames_left -= 1
        if not world.frames_left:
            ctx.finish()


@rt.compiled
def step(world: World, pads: rt.Inputs[Pad], ctx: rt.Context) -> None:
    for seat, car in enumerate(world.cars):
        drive(world, car, IDLE if world.countdown else pads[seat], ctx)
    world.space.step(ctx)
    feel_the_ground(world)
    for touch in world.space.began:
        if world.ball in (touch.a, touch.b) and touch.speed > 4:
            ctx.emit(Knock(pos=touch.point, speed=touch.speed), key=touch.a + touch.b)
    clear_the_goals(world)
    referee(world, ctx)


def bot(world: World, seat: int, rng: rt.Random) -> Pad:
    """It gets behind the ball, over it if it must, and then charges. A team's second car does not defend."""
    car = world.cars[seat]
    attack = attack_of(seat)
    hull = body_of(world, car.body)
    ball = body_of(world, world.ball)
    gap = ball.pos + (ball.vel - hull.vel) / 5 - hull.pos
    ahead = gap.x * attack
    behind = Fixed("0.5")  # where it wants to be, from the ball toward its own goal
    if seat >= 2 and ball.pos.x * attack < 0 and abs(gap.x) > 4:
        behind = Fixed(-5)
    elif not -1 < gap.y < 6:  # the ball is out of reach, or under the car
        behind = Fixed(3)
    way = ahead - behind
    dx = rt.sign(way) * attack if abs(way) > Fixed("0.3") else 0
    leaps_over = -4 < ahead < 0 and gap.y < 2
    heads = 0 < ahead < 4 and 2 < gap.y < 6
    is_held_up = abs(hull.vel.x) < 1 and dx != 0 and rng.chance(Fixed("1/25"))
    jump = is_held_up or ((leaps_over or heads) and hull.vel.y < 3 and rng.chance(Fixed("1/3")))
    return Pad(dx=dx, jump=jump, boost=abs(way) > 5 and car.grounded and car.fuel > 20)


game = rt.Game(
    "carball", state=World, input=Pad, setup=setup, step=step, settings=Rules, bot=bot, max_players=4
)
