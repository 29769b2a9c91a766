"""The maths functions against mpmath, within the errors that docs/numbers.md states. Also the generator."""

import random
from collections import Counter

import mpmath
import pytest

import retick as rt
from retick import Fixed, FixedArray, Vec2

mpmath.mp.prec = 120


def spread(low, high, count=1500):
    """Raw values at every scale within a range of units."""
    rng = random.Random(1)
    found = [int(rng.uniform(low, high) * 65536) >> rng.choice([0, 0, 0, 3, 8, 14]) for _ in range(count)]
    return [raw for raw in [*found, int(low * 65536), int(high * 65536), 0, 1] if low <= raw / 65536 <= high]


def worst_error(ours, true, *columns, relative=0):
    """The largest error in last bits, beyond the relative allowance. Arrays must equal scalars."""
    scalars = [ours(*map(Fixed.from_raw, row)) for row in zip(*columns, strict=True)]
    assert ours(*map(FixedArray.from_raw, columns)).tolist() == scalars
    exact = [true(*(mpmath.mpf(raw) / 65536 for raw in row)) * 65536 for row in zip(*columns, strict=True)]
    return max(abs(x.raw - y) - relative * abs(y) for x, y in zip(scalars, exact, strict=True))


@pytest.mark.parametrize(
    ("name", "low", "high", "relative"),
    [
        ("sin", -10_000, 10_000, 0),
        ("cos", -10_000, 10_000, 0),
        ("sin", -1e14, 1e14, 0),
        ("tan", -1.5, 1.5, 0),
        ("asin", -1, 1, 0),
        ("acos", -1, 1, 0),
        ("log", 2**-16, 1e14, 0),
        ("log", 2**-16, 4, 0),
        ("exp", -20, 32, 2**-27),
    ],
)
def test_each_function_is_within_one_last_bit(name, low, high, relative):
    assert worst_error(getattr(rt, name), getattr(mpmath, name), spread(low, high), relative=relative) < 1


@pytest.mark.parametrize("size", [0.001, 100, 1e14])
def test_atan2_is_within_one_last_bit(size):
    ys = spread(-size, size)
    assert worst_error(rt.atan2, mpmath.atan2, ys, random.Random(2).sample(ys, len(ys))) < 1


def test_powers():
    bases = spread(0.1, 100, 500)
    exponents = [random.Random(raw).randrange(-4 << 16, 4 << 16) | 1 for raw in bases]
    assert worst_error(rt.pow, mpmath.power, bases, exponents, relative=2**-24) < 1
    assert Fixed("-1.1") ** 2 == Fixed("1.1") * Fixed("1.1")
    assert rt.pow(FixedArray([-2, 3]), 3).tolist() == [-8, 27]


def test_edge_cases_have_their_documented_results():
    assert rt.hypot(300, 400) == 500
    assert abs(rt.atan2(100, Fixed.from_raw(1)) - rt.PI / 2).raw <= 1
    assert rt.atan2(0, 0) == 0
    assert Vec2(0, 0).normalized() == Vec2(0, 0)
    for v in (Vec2(3, 4), Vec2(1, 1), Vec2("0.001", 1000)):
        assert abs(rt.acos(v.normalized().dot((-v).normalized())) - rt.PI) < Fixed("0.02")


@pytest.mark.parametrize(
    ("function", "x", "error"),
    [
        (rt.sqrt, -1, ValueError),
        (rt.log, 0, ValueError),
        (rt.asin, 2, ValueError),
        (rt.exp, 40, OverflowError),
    ],
)
def test_a_value_outside_the_domain_raises(function, x, error):
    for value in (x, FixedArray([1, x])):
        with pytest.raises(error):
            function(value)


def test_the_generator_gives_the_reference_outputs_of_splitmix64():
    rng = rt.Random(1234567)
    assert [rng.below(2**64) for _ in range(5)] == [
        6457827717110365317,
        3203168211198807973,
        9817491932198370423,
        4593380528125082431,
        16408922859458223821,
    ]


@pytest.mark.parametrize(
    ("draw", "arguments"),
    [
        ("below", (10,)),
        ("between", (-(2**63), 2**63 - 1)),
        ("between", (-5, 2**45)),
        ("uniform", (Fixed("-2.5"), 7)),
        ("chance", (Fixed("0.3"),)),
    ],
)
def test_an_array_draw_equals_that_many_scalar_draws(draw, arguments):
    one, many = rt.Random(9), rt.Random(9)
    assert getattr(many, draw)(*arguments, size=200).tolist() == [
        getattr(one, draw)(*arguments) for _ in range(200)
    ]
    assert one.below(1000) == many.below(1000)


def test_draws_cover_their_range_evenly():
    counts = Counter(rt.Random(3).between(1, 6, size=6000))
    assert sorted(counts) == [1, 2, 3, 4, 5, 6]
    assert all(900 < count < 1100 for count in counts.values())
