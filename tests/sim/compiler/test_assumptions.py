"""Whatever compiled code assumes about a Python object is checked, or refused."""

import enum
import functools
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import pytest
from compilekit import agree, load, really_compiled

import retick as rt
from retick import Fixed, Vec2

NUMBERS = [(n,) for n in range(-2, 7)]


@dataclass(frozen=True)
class Sword:
    length: int
    reach: ClassVar[int] = 1

    def __post_init__(self):
        if self.length > 5:
            object.__setattr__(self, "reach", 2)


SWORDS = Sword(3), Sword(9)


def test_an_attribute_that_hides_one_of_the_class_is_refused_only_if_it_is_read():
    reach = rt.compiled(lambda sword: sword.reach)
    assert reach(Sword(3)) == 1
    for call in (lambda: reach(Sword(9)), lambda: rt.compiled(lambda n: SWORDS[n].reach)(1)):
        with pytest.raises(rt.CompileError, match="has its own reach"):
            call()
    assert really_compiled(lambda n, sword: sword.length + SWORDS[1].reach)(0, Sword(9)) == 11


def test_a_cached_property_is_refused():
    @dataclass(frozen=True)
    class Disc:
        radius: int

        @functools.cached_property
        def area(self):
            return 3 * self.radius**2

    with pytest.raises(rt.CompileError, match="area"):
        rt.compiled(lambda disc: disc.area)(Disc(2))


class Rank(enum.IntEnum):
    LOW = 1
    HIGH = 2

    def __add__(self, other):
        return 100

    def __rmul__(self, other):
        return 200

    def __gt__(self, other):
        return 7

    def __bool__(self):
        return self is Rank.HIGH


class Plain(enum.IntEnum):
    A = 1
    B = 2


class Near(NamedTuple):
    x: int

    def __eq__(self, other):
        return abs(self.x - other.x) < 2


def overridden_operators(n):
    rank = Rank(n % 2 + 1)
    either = rank if n > 2 else n
    return (
        (rank + 1, 1 + rank, either + 1, Rank.LOW + 1),
        (3 * rank, Fixed(3) * rank, True * rank, 3 * either, 3 * Rank.LOW, Fixed(3) * Rank.LOW),
        (n < rank, Fixed(n) < rank, n < either, 0 < Rank.LOW, max(0, rank)),  # noqa: SIM300
        (bool(either), not rank, Near(n) == Near(1), Near(n) != Near(1), Near(n) in (Near(0), Near(5))),
    )


def bools_stay_bools(n):
    flag = n > 2 if n % 2 else n
    mixed = Fixed(n) if n > 4 else n > 0 if n % 2 else Plain.B
    return flag & True, flag | flag, flag is True, mixed, max(mixed, 0), rt.clamp(mixed, 0, 9), mixed + 1


def tells_classes_apart(n):
    value = Plain.A if n > 3 else Fixed(n) if n > 1 else n > 0 if n else None
    return [
        isinstance(value, Plain),
        isinstance(value, int | Fixed),
        isinstance(value, (bool, (Vec2, Fixed))),
        isinstance(n, Plain),
    ]


@pytest.mark.parametrize("function", [overridden_operators, bools_stay_bools, tells_classes_apart])
def test_classes_matter_as_in_python(function):
    assert len({result for result in agree(function, *NUMBERS) if isinstance(result, str)}) > 2


def test_each_member_of_an_enum_has_its_own_attributes():
    class Weapon(enum.IntEnum):
        SWORD = 1
        BOW = 2

    Weapon.damage = 1
    Weapon.BOW.damage = 5
    fast = really_compiled(lambda n: (Weapon(n).damage, Weapon(n).name))
    assert (fast(1), fast(2)) == ((1, "SWORD"), (5, "BOW"))
    Weapon.SWORD.damage = 3
    assert fast(1) == (3, "SWORD")


@pytest.mark.parametrize(
    "change",
    [
        "helper.__defaults__ = (5,)",
        "helper.__kwdefaults__['plus'] = 5",
        "Pair.__new__.__defaults__ = (5,)",
        "Pair.total = five",
        "Pair.__neg__ = five",
        "Mode.__add__ = five",
        "Pair.BONUS = 5",
        "tool.use = five",
        "Tool.use = five",
    ],
)
def test_a_default_or_a_method_that_changes_after_compiling_is_never_run_stale(change):
    scope = load(
        """
        import enum, typing
        class Mode(enum.IntEnum):
            ON = 1
        class Pair(typing.NamedTuple):
            a: int
            b: int = 1
            BONUS = 1
            def total(self):
                return self.a + self.b
            def __neg__(self):
                return 1
        class Tool:
            def use(self):
                return 1
        tool = Tool()
        def five(*_):
            return 5
        def helper(by=1, *, plus=1):
            return by + plus
        def f(n):
            return helper(), Pair(n).total(), -Pair(n), Mode(n) + 1, Pair(n).BONUS, tool.use()
        """
    )
    fast = really_compiled(scope["f"])
    before = fast(1)
    exec(change, scope)
    assert fast(1) == scope["f"](1) != before


def test_a_wrapper_around_a_compiled_or_built_in_function_is_not_skipped():
    def doubled(function):
        @functools.wraps(function)
        def wrapper(a, b, t):
            return 2 * function(a, b, t)

        return wrapper

    first, second = doubled(rt.lerp), doubled(rt.compiled(lambda a, b, t: a + b + t))
    assert agree(lambda n: (first(0, n, 1), second(0, n, 1)), (3,)) == ["(6, 8)"]


def test_an_array_outside_the_state_cannot_be_changed_by_way_of_a_helper():
    source = "def mark(cells, n):\n    cells[n] = 1\ndef f(n):\n    mark(TILES if n else OTHER, n)"
    with pytest.raises(rt.CompileError, match="outside the state"):
        rt.compiled(load(source, TILES=rt.IntArray([0, 0]), OTHER=rt.IntArray([0]))["f"])(1)


def test_a_long_list_constant_gets_a_warning_and_a_tuple_does_not():
    source = "def f(n):\n    return TABLE[n]"
    assert really_compiled(load(source, TABLE=tuple(range(100_000)))["f"])(77) == 77
    with pytest.warns(RuntimeWarning, match="100,000 items, which every call must check.*a tuple"):
        assert really_compiled(load(source, TABLE=list(range(100_000)))["f"])(77) == 77
