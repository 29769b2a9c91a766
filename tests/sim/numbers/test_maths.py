"""The maths functions against mpmath, within the errors that docs/numbers.md states. Also the generator."""

import random
from collections import Counter
from fractions import Fraction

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
        ("atan", -1e14, 1e14, 0),
        ("atan", -4, 4, 0),
        ("radians", -1e12, 1e12, 0),
        ("radians", -720, 720, 0),
        ("degrees", -2.4e12, 2.4e12, 0),
        ("degrees", -7, 7, 0),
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


@pytest.mark.parametrize("power", [*range(2, 10), 16, 31, 100])
def test_a_whole_power_is_within_the_bound_of_its_multiplications(power):
    largest = min(2 ** (46 / power), 1e4)
    shares = []
    for raw in [*spread(-largest, largest, 300), *spread(-1.05, 1.05, 300)]:
        x = Fraction(raw, 65536)
        error = abs(x) ** power * 65536 - abs((Fixed.from_raw(raw) ** power).raw)
        shares.append(error / ((power - 1) * max(1, abs(x)) ** (power - 2)))
    assert min(shares) >= 0 and 0.25 < max(shares) < 1  # toward zero, and the bound is not loose


def test_the_documented_example_of_a_whole_power():
    x = Fixed("-5.44247")
    assert round(Fraction(x.raw, 65536) ** 4 * 65536 - (x**4).raw) == 52


def test_log2_is_within_one_last_bit_and_exact_for_powers_of_two():
    assert worst_error(rt.log2, lambda x: mpmath.log(x, 2), spread(2**-16, 1e14)) < 1
    assert [rt.log2(Fixed.from_raw(1 << bit)) for bit in range(63)] == list(range(-16, 47))


def test_degrees_raises_just_where_the_result_does_not_fit():
    last = int(((1 << 63) - 8) * mpmath.pi / 180)
    assert (1 << 63) - 100 < rt.degrees(Fixed.from_raw(last)).raw < 1 << 63
    for x in (Fixed.from_raw(last + 2), FixedArray.from_raw([-last - 2])):
        with pytest.raises(OverflowError):
            rt.degrees(x)


def test_divmod_sign_and_move_toward():
    assert divmod(Fixed("-7.5"), 2) == (-4, Fixed("0.5")) and divmod(7, Fixed("2.5")) == (2, 2)
    assert [rt.sign(x) for x in (Fixed.from_raw(-1), 0, 1 << 70)] == [-1, 0, 1]
    assert rt.sign(FixedArray.from_raw([-1, 0, 5])).tolist() == [-1, 0, 1]
    step, places = Fixed("0.75"), [Fixed(2), Fixed("1.25"), Fixed("0.5"), Fixed(0), Fixed(0)]
    assert [rt.move_toward(x, 0, step) for x in places[:-1]] == places[1:]
    assert rt.move_toward(-FixedArray(places[:-1]), 0, step).tolist() == [-x for x in places[1:]]
    with pytest.raises(ValueError, match="not negative"):
        rt.move_toward(1, 5, -1)


def test_distances_reflections_and_steps_of_vectors():
    start, target = Vec2(1, 1), Vec2(301, 401)
    assert start.distance_to(target) == 500 and start.move_toward(target, 5) == Vec2(4, 5)
    assert start.move_toward(target, 500) == target == target.move_toward(target, 0)
    assert Vec2(3, -4).reflect(Vec2(0, 1)) == Vec2(3, 4) and Vec2.from_angle(rt.radians(90)) == Vec2(0, 1)
    many = rt.Vec2Array([start, target])
    assert many.distance_to(start).tolist() == start.distance_to(many).tolist() == [0, 500]
    assert many.reflect(Vec2(-1, 0)).tolist() == [Vec2(-1, 1), Vec2(-301, 401)]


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


def test_an_array_of_vectors_with_two_axes_gives_its_rows():
    many = rt.Vec2Array(rt.IntArray([[1, 2], [3, 4]]), 9)
    assert many[1].tolist() == [rt.Vec2(3, 9), rt.Vec2(4, 9)] == list(many)[1].tolist()
