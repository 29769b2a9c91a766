"""`@rt.compiled` as an author meets it."""

import enum
import math
import os
import signal
import subprocess
import sys
import traceback
from dataclasses import dataclass
from typing import NamedTuple

import pytest
from compilekit import agree, load, really_compiled
from games import SHOOTER, Bullet, Pad, Ship, World, once, setup, shooter, step

import retick as rt
from retick import Fixed, Vec2
from retick.examples import swarm, tag
from retick.sim.bots import random_pad
from retick.sim.compiler.backend import native
from retick.sim.compiler.entry import interpreted
from retick.testing import Network


class Mode(enum.IntEnum):
    IDLE = 0
    RUN = 2
    FLY = 5


class Weapon(NamedTuple):
    damage: int
    speed: Fixed = Fixed(2)

    def power(self):
        return self.speed * self.damage


@dataclass(frozen=True)
class Tuning:
    gravity: Fixed
    lives: int = 3


WEAPONS = (Weapon(1), Weapon(7, Fixed("0.5")))
COSTS = {Mode.IDLE: 0, Mode.RUN: Fixed("1.5")}
RAGGED = [[1], [2, 3], [4, 5, 6]]
TUNING = Tuning(Fixed("9.8"))


def scaled(x, by=2, *, plus=0):
    return x * by + plus


def total_starts_as_an_int(n):
    total = 0
    for _ in range(n):
        total += Fixed("0.5")
    return total


def loops(n):
    found = 0
    while n > 0:
        n -= 3
        if n == 4:
            break
        for i in reversed(range(n, -2, -2)):
            if i % 3 == 0:
                continue
            found += i
    else:
        found = -found
    return found


def enums(n):
    mode = Mode(n)
    match mode:
        case Mode.IDLE | Mode.FLY if n:
            return Mode.RUN, mode.value, mode is Mode.FLY
        case _:
            return mode, COSTS[mode], mode in {Mode.RUN, Mode.FLY}


def constants(n):
    weapon = WEAPONS[n]
    return weapon.power(), Weapon(n), RAGGED[n][-1], TUNING.gravity * TUNING.lives


def lists(n):
    items = [i * j % 5 for i in range(n) for j in range(i) if (i + j) % 2]
    items.append(Fixed("2.5"))
    items[0] = items.pop() if n else 1
    return sorted(items, reverse=n > 3), [0] * n, 3 in items, max(items), any(x > 3 for x in items)


def helpers(n):
    def twice(x):
        return scaled(x, plus=n)

    return (
        twice(n),
        twice(Fixed(n)),
        scaled(Vec2(n, 1), 3, plus=Vec2()),
        math.isqrt(n),
        math.floor(Fixed(n) / 2),
    )


def sometimes_unassigned(n):
    if n > 2:
        x = n
    if (y := n * 2) > 2:
        return x + y
    return None


@dataclass(frozen=True, slots=True)
class Blow:
    damage: int
    name: str = "jab"
    critical: bool = False


BLOWS, BONUS, ACTIONS = (Blow(1), Blow(5, "kick")), {0: 50, 1: 70}, {Mode.IDLE: abs, Mode.RUN: scaled}


def choices(n):
    table = BONUS if n > -2 else None
    blow, bonus = BLOWS[n % 2], table[n % 2] if table else 0
    return (
        bonus,
        Blow(n),
        blow.name,
        blow.name == "kick",
        ACTIONS.get(n, scaled)(n),
        isinstance(RAGGED[n % 3], list),
    )


def kinds_of_int_stay_apart(n):
    return (
        Mode.RUN if n > 5 else n > 2 or n,
        [mode for mode in Mode if mode > n],
        Vec2(n, n) in {Vec2(1, 1), Vec2()},
    )


def merged_lists(n):
    items, last = list(range(n)), None
    for turn in range(3):
        items = [item + (last if turn else 0) for item in items if item != turn]
        last = doubled = turn * 2
    else:
        items.append(doubled)
    return items if n % 4 else []


def raises(n):
    assert n != 3, "three"
    if n > 1:
        raise ValueError(f"{n:>3} is {Fixed(n) / 8!r}")
    return [a + b for a, b in zip(range(n), range(2 * n), strict=True)]


@pytest.mark.parametrize(
    "function",
    [
        total_starts_as_an_int,
        loops,
        enums,
        constants,
        lists,
        helpers,
        sometimes_unassigned,
        raises,
        choices,
        kinds_of_int_stay_apart,
        merged_lists,
    ],
)
def test_ordinary_python_compiles(function):
    results = agree(function, *[(n,) for n in range(-3, 12)])
    assert len(set(results)) > 2


def test_an_argument_keeps_its_class_whatever_came_before():
    agree(lambda x: x, (1,), (True,), (Mode.FLY,), (rt.NO_HANDLE,), (Fixed(1),))


def test_special_methods_that_compiled_code_would_pass_over_are_refused():
    class Range(NamedTuple):
        low: int
        high: int

        def __contains__(self, n):
            return self.low <= n <= self.high

    with pytest.raises(rt.CompileError, match="its own __contains__"):
        rt.compiled(lambda n: n in Range(1, 5))(3)
    with pytest.raises(rt.CompileError, match="its own __contains__"):
        rt.compiled(lambda n, span: n in span)(3, Range(1, 5))


def test_an_int_that_leaves_64_bits_raises_instead_of_wrapping():
    def congruential(x):
        return (x * 6364136223846793005 + 1) % 1000

    assert really_compiled(congruential)(1) == congruential(1)
    with pytest.raises(OverflowError):
        really_compiled(congruential)(3)
    assert agree(lambda k, n: k >> n, (-5, 64), (5, 200), (5, -1)) == ["-1", "0", ValueError]


def test_ints_that_would_give_a_float_raise_even_where_they_might_have_been_fixed():
    def mean(n):
        return total_starts_as_an_int(n) / 3

    assert really_compiled(mean)(6) == 1
    with pytest.raises(TypeError, match="float"):
        really_compiled(mean)(0)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("x = n * 0.5", 'write Fixed("0.5")'),
        ("x = n / 2", "can give a float"),
        ("x = n ** -1", "can give a float"),
        ("x = float(n)", "cannot make a float"),
        ("x = math.sqrt(n)", "cannot call math.sqrt; use retick"),
        ("x = math.pi", "cannot use the float"),
        ("x = random.randint(0, n)", "cannot call random.randint; draw from ctx.rng"),
        ("x = [k for k in {n, 1}]", "loop over sorted"),
        ("x = sorted({n, 1}, key=abs)", "a set's order"),
        ("x = {[n]: 1}", "cannot be a key"),
        ("x = [n, Vec2()]", "cannot mix int and Vec2"),
        ("breakpoint()", "RETICK_JIT=0"),
        ("x = collections.deque()", "use a list"),
        ("import os", "at the top of the file"),
        ("del n", "assign None"),
        ("x = len(Vec2(n, n))", "Vec2"),
        ("x = missing + 1", "missing is not defined"),
        ("x = 1 << 70 | n", "does not fit"),
        ("g = lambda: g(); g()", "calls itself"),
        ("x = (Vec2() if n else 1) + 1", "Vec2 on one path and int on another"),
        ("world.shot = 1", "did you mean 'shots'"),
        ("world.shots = Fixed(n)", "rt.floor"),
        ("world.ships[0].pos.x = 1", "with_x"),
        ("world.bullets.spawn_many(n)", "cannot call spawn_many(Pool, int); do that in the interpreted"),
        ("x = (world.ships.col(Ship.hp) > 1).sum() + 1", "convert it with int()"),
        ("SEEN.append(n)", "outside the state"),
        ("SEEN[0] = n", "outside the state"),
        ("global SEEN", "not rolled back"),
        ("with n: pass", "`with`"),
        ('x = Fixed("fast")', "cannot read 'fast'"),
    ],
)
def test_what_cannot_compile_gets_a_short_message_with_the_line(line, words):
    scope = load(
        f"import collections, math, random\nSEEN = [0]\ndef f(world, n):\n    pass\n    {line}\n", Ship=Ship
    )
    with pytest.raises(rt.CompileError) as caught:
        rt.compiled(scope["f"])(rt.run(SHOOTER, []), 1)
    message = str(caught.value)
    assert words in message and ">:5: cannot compile f" in message and line in message
    assert len(message) < 400


def test_an_error_at_run_time_shows_the_lines_of_the_helper_and_its_caller():
    def helper(n):
        return rt.sqrt(n)

    with pytest.raises(ValueError, match="not negative") as caught:
        really_compiled(lambda n: helper(n))(-1)
    frames = traceback.extract_tb(caught.value.__traceback__)
    assert [frame.line for frame in frames[-2:]] == [
        "really_compiled(lambda n: helper(n))(-1)",
        "return rt.sqrt(n)",
    ]
    assert "".join(traceback.format_exception(caught.value)).count("return rt.sqrt(n)") == 1


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("b = w.bullets.spawn(); w.bullets.kill(b); b.pos", rt.StaleError),
        ("c = w.bullets.col(Bullet.pos); w.bullets.spawn(); c[0]", rt.StaleError),
        ("[w.bullets.spawn() for _ in range(17)]", rt.PoolFull),
        ("w.ships[w.shots + 1].hp", IndexError),
        ("w.bullets.get(rt.NO_HANDLE).pos", (TypeError, AttributeError)),
        ("w.bullets.kill(w.ships[0])", ValueError),
        ("w.shots = 1 // w.shots", ZeroDivisionError),
    ],
)
def test_the_state_is_guarded_as_in_the_interpreter(body, error):
    action = load(f"def f(w, ctx):\n    {body}", Bullet=Bullet)["f"]
    for function in (action, really_compiled(action)):
        with pytest.raises(error):
            once(World, function)


def test_a_read_only_state_can_be_read_and_not_written():
    def bump(world):
        world.shots += 1

    state = rt.Timeline(SHOOTER, players=2).state
    assert really_compiled(lambda world: world.ships[1])(state) is state.ships[1]
    with pytest.raises(TypeError, match="read-only"):
        rt.compiled(bump)(state)
    assert state.shots == 0


def test_a_hot_function_takes_and_gives_rows_and_arrays():
    @really_compiled
    def heal(ships, amounts, first):
        for ship, amount in zip(ships, amounts, strict=False):
            ship.hp += amount
        amounts[0] = 1 << 62
        ships[0] = Ship(pos=first.pos, hp=9)
        return ships.col(Ship.hp).copy()

    def action(world, ctx):
        amounts = rt.IntArray([1, 2]) + 0
        assert heal(world.ships, amounts, Ship(pos=Vec2(1, 2))).tolist() == [9, 5]
        with pytest.raises(OverflowError):
            amounts * 4

    assert once(World, action, players=2).ships[0].pos == Vec2(1, 2)


def test_a_changed_constant_is_never_run_stale():
    scope = load("def f(n):\n    return n * settings.speed + BONUS + TABLE[n]", BONUS=0, TABLE=[0, 0])
    scope["settings"] = settings = type("Settings", (), {"speed": 1})
    fast = really_compiled(scope["f"])
    assert fast(1) == 1
    settings.speed = 2
    assert fast(1) == 2
    scope["BONUS"] = 10
    assert fast(1) == 12
    scope["TABLE"][1] = 100
    assert fast(1) == 112


def test_a_file_that_changed_after_import_is_interpreted(tmp_path):
    file, scope = tmp_path / "rules.py", {}
    file.write_text("def f(n):\n    return n + 1\n")
    exec(compile(file.read_text(), str(file), "exec"), scope)
    file.write_text("def f(n):\n    return n + 22\n")
    with pytest.warns(RuntimeWarning, match="has changed"):
        assert rt.compiled(scope["f"])(1) == 2


def random_log(game, frames, players=2):
    rng = rt.Random(5)
    return [
        [random_pad(game.input, rng) if rng.below(9) else None for _ in range(players)] for _ in range(frames)
    ]


@pytest.mark.parametrize("game", [SHOOTER, tag.game], ids=["shooter", "tag"])
def test_whole_games_give_the_same_states_and_effects(game):
    compiled = rt.Game(
        game.name,
        state=game.state,
        input=game.input,
        step=really_compiled(game.step),
        setup=really_compiled(game.setup),
    )
    slow, fast = (rt.Timeline(version, players=8, seed=3) for version in (game, compiled))
    events = 0
    for frame, pads in enumerate(random_log(game, 200, 8)):
        for seat, pad in enumerate(pads):
            slow.add_input(seat, frame, pad)
            fast.add_input(seat, frame, pad)
        events += len(told := slow.advance())
        assert (fast.advance(), fast.checksum()) == (told, slow.checksum())
    assert events


def test_finish_and_presence():
    def rules(world, pads, ctx):
        world.mix = world.mix * 3 + len(ctx.joined) + 2 * sum(ctx.left) + (1 in ctx.present)
        if ctx.frame == 7:
            ctx.finish()

    log = random_log(SHOOTER, 20, 4)
    assert rt.run(shooter(step=really_compiled(rules)), log) == rt.run(shooter(step=rules), log)
    assert rt.run(shooter(step=rules), log) == rt.run(shooter(step=rules), log[:8])


def test_the_three_swarm_styles_agree_on_every_frame():
    timelines = [
        rt.Timeline(swarm.game(150, style), players=2, seed=4) for style in ("columns", *swarm.STYLES)
    ]
    for frame, pads in enumerate(random_log(swarm.game(), 90)):
        for timeline in timelines:
            for seat, pad in enumerate(pads):
                timeline.add_input(seat, frame, pad)
        with interpreted():  # the grid in numpy
            timelines[0].advance()
        for timeline in timelines[1:]:
            timeline.advance()
        assert len({timeline.checksum() for timeline in timelines}) == 1
    assert timelines[0].state.collisions > 50


def play(first, second, pad):
    network = Network(seed=1)
    peers = [network.host(first, players=2, frames=90), network.join(second, link=rt.Link(rtt_ms=150))]
    rng = rt.Random(2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(native, "build", lambda text: pytest.fail("compiled inside update"))
        while any(peer.running for peer in peers):
            network.advance(1 / 120)
            for peer in peers:
                peer.update(random_pad(pad, rng))
    assert peers[0].frame == 90 and peers[0].state == peers[1].state == rt.run(second, peers[0].log)
    assert all(peer.stats.rollbacks and not peer.stats.desyncs for peer in peers)


def test_a_compiled_peer_plays_an_interpreted_one():
    play(swarm.game(60, "compiled"), swarm.game(60, "rows"), swarm.Pad)


def test_hot_functions_are_compiled_before_the_match():
    @really_compiled
    def late(ships: rt.Table[Ship], ship: Ship, push: Fixed) -> None:
        ship.pos += Vec2(push, len(ships))

    @really_compiled
    def unannotated(world, pads):
        world.mix += pads[0].dx

    def rules(world, pads, ctx):
        step(world, pads, ctx)
        unannotated(world, pads)
        if ctx.frame > 40:
            late(world.ships, world.ships[1], 2 if ctx.frame % 2 else Fixed("0.5"))

    play(shooter(step=rules), shooter(step=rules), Pad)


def test_a_function_first_met_in_a_match_is_interpreted_with_one_warning():
    late = rt.compiled(setup)
    game = shooter(
        step=lambda world, pads, ctx: late(world, ctx) if ctx.frame > 40 else step(world, pads, ctx)
    )
    network = Network()
    peer = network.host(game, players=1, frames=60)
    with pytest.warns(RuntimeWarning, match="annotate its parameters") as warned:
        while peer.running:
            peer.update(Pad())
            peer.wait()
    assert len(warned) == 1 and peer.state == rt.run(game, peer.log)


def test_without_llvmlite_it_runs_interpreted_and_says_so_once():
    program = (
        "import sys; sys.modules['llvmlite'] = None\n"
        "import retick as rt; from retick.examples import swarm\n"
        "print(rt.compiled(lambda n: n + 1)(1), rt.compiled(lambda n: n)(3))\n"
        "print(rt.checksum(rt.run(swarm.game(50, 'compiled'), [[None]] * 9)))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.split() == [
        "2",
        "3",
        str(rt.checksum(rt.run(swarm.game(50, "compiled"), [[None]] * 9))),
    ]
    assert done.stderr.count("jit extra") == 1


def test_ctrl_c_ends_a_compiled_loop(tmp_path):
    program = tmp_path / "spin.py"
    program.write_text(
        "import retick as rt\n@rt.compiled\ndef spin(n):\n    print(n)\n    while n:\n        n |= 1\nspin(1)"
    )
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "env": os.environ | {"PYTHONUNBUFFERED": "1"},
    }
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    with subprocess.Popen([sys.executable, program], **options, **restore) as child:
        try:
            assert child.stdout.readline() == b"1\n"
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()


def test_a_loop_over_a_column_of_bools_sees_them_as_they_were_when_it_began():
    class Fuse(rt.Record):
        lit: bool

    class Mine(rt.State):
        fuses: rt.Table[Fuse] = rt.table(5)

    def burn(world, ctx):
        world.fuses[0].lit = True
        for at, lit in enumerate(world.fuses.col(Fuse.lit)):
            if lit is True and at < 4:
                world.fuses[at + 1].lit = True

    for action in (burn, really_compiled(burn)):
        assert [fuse.lit for fuse in once(Mine, action).fuses] == [True, True, False, False, False]


def test_an_attribute_of_an_enum_member_or_that_holds_one_may_change_after_compiling():
    class Weapon(enum.IntEnum):
        SWORD = 1
        BOW = 2

    class Armoury:
        favourite = Weapon.SWORD

    def damage(bonus):
        return Weapon.SWORD.damage + 100 * Armoury.favourite + bonus

    fast, Weapon.SWORD.damage = really_compiled(damage), 5
    assert fast(1) == 106
    Weapon.SWORD.damage = 7
    assert fast(1) == 108
    Armoury.favourite = Weapon.BOW
    assert fast(1) == 208
