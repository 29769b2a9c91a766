"""Generated expressions and programs give the interpreter's bits when compiled."""

import ast
import operator
import random

import programs
import pytest
from compilekit import load, outcome, really_compiled
from games import Pad

import retick as rt
from retick import Fixed, Vec2
from retick.sim.machine import Machine

EDGES = [0, 1, 2, 3, 63, 64, 65535, 65536, 1 << 31, (1 << 47) - 1, 1 << 47, 1 << 62, (1 << 63) - 1]
FORMS = {
    "I": "I+I I-I I*I I//I I%I I<<S I>>S I&I I|I I^I ~I -I abs(I) I**S F//F F//I int(F) round(F) "
    "rt.floor(F) rt.ceil(F) F.raw min(I,I) max(I,I,I) rt.clamp(I,I,I) B+B divmod(I,I)[1] sum((I,I)) "
    "(I,I,I)[I%3] rt.floor(N) rt.sign(N) divmod(F,N)[0] rt.move_toward(I,I,S) ",
    "F": "F+F F-I I-F F*F I*F F/F F/I I/F F%F F%I -F abs(F) F**S F**F rt.sqrt(N) rt.sin(F) rt.cos(N) "
    "rt.tan(F) rt.asin(F) rt.acos(F) rt.exp(F) rt.log(F) rt.atan2(F,N) rt.hypot(F,F) rt.pow(F,F) "
    "Fixed(N) Fixed.from_raw(I) V.x V.y V.dot(V) V.cross(V) V.length() V.angle() rt.lerp(F,I,F) "
    "rt.clamp(F,I,N) rt.where(B,F,I) N*F F/N rt.atan(N) rt.log2(F) rt.degrees(F) rt.radians(N) "
    "divmod(I,F)[1] rt.move_toward(F,I,F) V.distance_to(V) ",
    "N": "min(F,I) max(I,F) F_if_B_else_I N+N N*N N-I -N abs(N) N%N I_or_F F_and_I rt.clamp(N,I,N) "
    "rt.where(B,N,I) ",
    "V": "Vec2(F,N) V+V V-V V*F I*V V/F V/I -V V.normalized() V.rotated(F) V.with_y(I) rt.lerp(V,V,F) "
    "V_if_B_else_V V.reflect(V) V.move_toward(V,F) Vec2.from_angle(N) ",
    "B": "I<I F<=F I>F F>=I F==I N!=N N<I V==V not_V not_N B&B B^B B_and_B B_or_B I<F<I I_in_(I,I) "
    "(I,F)<(I,F) ",
}
LEAVES = {
    "I": ["i", "j", "i", "3", "-7", "0"],
    "S": ["s", "2", "0"],
    "F": ["f", "g", "f", 'Fixed("0.5")', "Fixed(-3)"],
    "N": ["f", "i"],
    "V": ["v", "Vec2(g, f)"],
    "B": ["b", "i > 0"],
}


def expression(rng, kind, depth):
    if not depth or kind == "S":
        return rng.choice(LEAVES[kind])
    form = rng.choice(FORMS[kind].split()).replace("Fixed", "\0").replace("Vec", "\1")
    parts = (f"({expression(rng, c, rng.randrange(depth))})" if c in LEAVES else c for c in form)
    text = "".join(parts).replace("\0", "Fixed").replace("\1", "Vec")
    for word in ("if", "else", "or", "and", "in", "not"):
        text = text.replace(f")_{word}_", f") {word} ").replace("not_(", "not (")
    return text


def number(rng):
    size = rng.choice(
        [rng.choice(EDGES), rng.getrandbits(rng.randrange(64)), rng.getrandbits(18), rng.randrange(9)]
    )
    return rng.choice([size, size, -size, -size - 1])


def fits(text, names):
    """Whether every int on the way is small enough that compiled code has no excuse to raise."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.expr) and not isinstance(node, ast.Constant):
            try:
                value = eval(ast.unparse(node), {"rt": rt, "Fixed": Fixed, "Vec2": Vec2, **names})
            except Exception:
                continue
            if (isinstance(value, int) and abs(value) >= 1 << 47) or (
                isinstance(value, Fixed) and value.raw == -1 << 63
            ):
                return False
    return True


@pytest.mark.parametrize("seed", range(12))
def test_expressions(seed):
    rng = random.Random(seed)
    texts = [expression(rng, rng.choice("IFNVB"), rng.choice([1, 1, 2, 3])) for _ in range(60)]
    whole = load(
        "def run(which, i, j, s, f, g, v, b):\n    return (\n"
        + "".join(f"        ({text}) if which == {at} else None,\n" for at, text in enumerate(texts))
        + "    )\n"
    )["run"]
    fast, exact = really_compiled(whole), 0
    for at, text in enumerate(texts):
        for _ in range(40):
            fixed = [Fixed.from_raw(number(rng)) for _ in range(4)]
            values = [number(rng), number(rng), rng.choice([0, 1, 2, 5, 40, 63, 64, 70]), *fixed[:2]]
            values += [Vec2(*fixed[2:]), rng.random() < 0.5]
            expected, got = outcome(whole, at, *values), outcome(fast, at, *values)
            exact += got == expected and isinstance(got, str)
            if got != expected:
                assert got is OverflowError, (text, values)
                assert not fits(text, dict(zip("ijsfgvb", values, strict=True))), (text, values)
    assert exact > 1200


@pytest.mark.parametrize("sign", ["add", "sub", "mul", "truediv", "floordiv", "mod"])
def test_fixed_arithmetic_is_exact_over_the_whole_range(sign):
    text = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"}[sign]
    fast, rng = really_compiled(load(f"def f(a, b):\n    return a {text} b")["f"]), random.Random(1)
    for _ in range(4000):
        a, b = Fixed.from_raw(number(rng)), Fixed.from_raw(number(rng))
        if (a.raw, b.raw) != (-1 << 63, -1):
            assert outcome(fast, a, b) == outcome(getattr(operator, sign), a, b), (a, b)


class Inner(rt.Record):
    small: int = rt.bounded(-100, 100, default=4)
    spot: Vec2


class Thing(rt.Record):
    size: Fixed = Fixed(1)
    count: int
    inner: Inner
    marks: rt.IntArray = rt.array(3, low=0, high=255, default=9)
    friend: rt.Handle["Thing"]


class World(rt.State):
    things: rt.Pool[Thing] = rt.pool(17)
    fixed: rt.Table[Thing] = rt.table(3)
    total: int
    level: Fixed


class Ping(rt.Effect):
    value: object


def statements(rng, depth, rows, looping):
    """Lines that use the variables n (an int), x (an int or a Fixed) and kept (a row or None)."""
    row, new = rng.choice(rows), f"row{depth}"
    test = rng.choice(
        [
            f"{row}.count % 3 == 0",
            "ctx.rng.chance(Fixed('0.4'))",
            "pads[0].fire",
            f"x < {row}.size",
            f"{row} is kept",
        ]
    )
    simple = [
        f"n = (n * 31 + {row}.count + {row}.inner.small + {row}.marks[n % 3]) % 1009",
        f"x += {row}.size / 7",
        "x = n % 5",
        f"{row}.count += ctx.rng.between(-2, 5) + pads[0].dx",
        f"{row}.inner.spot += Vec2(x, n) / 9",
        f"{row}.inner.small = n % 102",
        f"{row}.marks[-1 - n % 3] = n % 256",
        f"{row}.size = ctx.rng.uniform(0, 9)",
        f"{row}.inner = {rng.choice(rows)}.inner",
        f"kept = {row}",
        f"kept = world.things.get({row}.friend)",
        f"if kept is not None and kept.handle in world.things: n += kept.count; {row}.friend = kept.handle",
        f"if {row} in world.things and {test}: world.things.kill({row}); {'continue' if looping else 'pass'}",
        "if kept and kept in world.things: world.things.kill(kept.handle)",
        f"if world.things.free: kept = world.things.spawn(count=n, size=x % 9, friend={row}.handle)",
        "for _ in range(world.things.free // 2): world.things.spawn(count=ctx.rng.below(50))",
        "n += sum(c for c in world.things.col(Thing.count) if c % 2) % 7 + len(world.things)",
        "kept = min(world.things, key=lambda t: (t.count, t.size), default=None)",
        f"ctx.emit(Ping(value=(x, n, {row}.inner.spot)), key={row})",
        f"if {test}: {rng.choice(['break', 'continue']) if looping else 'n += 1'}",
    ]
    kind = rng.randrange(7) if depth < 3 else 9
    if kind > 2:
        return [rng.choice(simple)]
    source = rng.choice(
        ["world.things", "world.things", "world.fixed", "sorted(world.things, key=lambda t: t.count % 4)"]
    )
    head = f"for {new} in {source}:" if kind else f"if {test}:"
    inner = [
        line
        for _ in range(3)
        for line in statements(rng, depth + 1, rows + [new] * 3 * bool(kind), looping or kind)
    ]
    return [head, *(f"    {line}" for line in inner), "else:", f"    {rng.choice(simple)}"]


@pytest.mark.parametrize("seed", range(16))
def test_programs(seed):
    rng = random.Random(seed)
    lines = ["n, x, kept = world.total, 0, None", "if world.things.free: world.things.spawn(count=ctx.frame)"]
    lines += [line for _ in range(7) for line in statements(rng, 1, ["world.fixed[n % 3]"], False)]
    lines += ["world.total, world.level = n, x"]
    step = load("def step(world, pads, ctx):\n    " + "\n    ".join(lines), Thing=Thing, Ping=Ping)["step"]
    machines = [
        Machine.start(rt.Game("g", state=World, input=Pad, step=rules), 1, seed)
        for rules in (step, really_compiled(step))
    ]
    played, first = 0, machines[0].save()
    for frame in range(1000):  # some programs raise on most frames, and those compare no states
        if played == 60:
            break
        code, before = Pad(dx=rng.randint(-1, 1), fire=rng.random() < 0.5)._code, machines[0].save()
        slow, fast = (outcome(machine.step, frame, (code,)) for machine in machines)
        assert fast == slow
        if isinstance(slow, str):
            played += 1
            assert machines[1].save() == machines[0].save() != before
        else:
            assert slow in (rt.StaleError, rt.PoolFull, OverflowError), "the generator wrote nonsense"
            for machine in machines:
                machine.load(before if frame % 4 else first)  # a state may be one that always raises
                machine.world.total += frame
                machine.world.things.kill(machine.world.things.handles[:3])
                machine.world._arena.settle()
    assert played == 60


@pytest.mark.parametrize("first", range(0, 120, 20))
def test_programs_of_lists_dicts_calls_and_classes(first):
    assert sum(map(programs.compare, range(first, first + 20))) > 15 * programs.CALLS
