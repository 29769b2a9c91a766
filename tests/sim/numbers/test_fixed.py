"""`Fixed` and its arrays against exact fractions, and against the fixedpoint package."""

import math
import operator
import pickle
from fractions import Fraction

import numpy as np
import pytest
from fixedpoint import FixedPoint
from hypothesis import given, settings
from hypothesis import strategies as st

import retick as rt
from retick import Fixed, FixedArray, IntArray, Vec2, Vec2Array

LOW, HIGH = -(2**63), 2**63 - 1
raws = st.one_of(
    st.integers(0, 63).flatmap(lambda bits: st.integers(-(2**bits), 2**bits - 1)),
    st.builds(
        lambda bits, near, sign: sign * (2**bits + near),
        st.integers(0, 62),
        st.integers(-1, 1),
        st.sampled_from([1, -1]),
    ),
    st.sampled_from([LOW, LOW + 1, HIGH, 0]),
)
ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv, operator.mod]


def outcome(function, *values):
    try:
        return function(*values)
    except (ArithmeticError, ValueError) as error:
        return type(error)


def exact(function, a, b):
    raw = math.trunc(function(Fraction(a, 65536), Fraction(b, 65536)) * 65536)
    if not LOW <= raw <= HIGH:
        raise OverflowError
    return Fixed.from_raw(raw)


def assert_elementwise(got, expected):
    errors = {value for value in expected if isinstance(value, type)}
    assert got in errors if errors else got == expected


@pytest.mark.parametrize("function", ARITHMETIC)
@settings(max_examples=400)
@given(pairs=st.lists(st.tuples(raws, raws), min_size=1, max_size=4))
def test_arithmetic_is_exact_over_the_whole_range(function, pairs):
    expected = [outcome(exact, function, a, b) for a, b in pairs]
    assert [outcome(function, Fixed.from_raw(a), Fixed.from_raw(b)) for a, b in pairs] == expected
    left, right = (FixedArray.from_raw(side) for side in zip(*pairs, strict=True))
    assert_elementwise(outcome(lambda: function(left, right).tolist()), expected)
    assert_elementwise(outcome(lambda: function(left[:1], right[0]).tolist()), expected[:1])
    assert_elementwise(outcome(lambda: function(left[0], right[:1]).tolist()), expected[:1])


@pytest.mark.parametrize("function", [*ARITHMETIC, operator.lt, operator.eq])
@given(raw=raws, whole=raws)
def test_ints_mix_with_fixed_alike_in_scalars_and_arrays(function, raw, whole):
    x, xs, wholes = Fixed.from_raw(raw), FixedArray.from_raw([raw]), IntArray([whole])
    for got in (
        lambda: function(xs, wholes)[0],
        lambda: function(xs, whole)[0],
        lambda: function(x, wholes)[0],
    ):
        assert outcome(got) == outcome(function, x, whole)
    assert outcome(lambda: function(wholes, xs)[0]) == outcome(function, whole, x)


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "floordiv", "mod", "and_", "or_", "xor", "lshift", "rshift"]
)
@given(a=raws, b=raws)
def test_int_arrays_equal_python_ints_or_raise(name, a, b):
    function, b = getattr(operator, name), b % 80 - 4 if "shift" in name else b
    expected = outcome(function, a, b)
    if not isinstance(expected, type) and not LOW <= expected <= HIGH:
        expected = OverflowError
    assert outcome(lambda: function(IntArray([a]), IntArray([b]))[0]) == expected


@given(raws.filter(lambda raw: raw >= 0), raws, raws)
def test_roots_are_exact(raw, x, y):
    assert (
        rt.sqrt(Fixed.from_raw(raw)).raw
        == rt.sqrt(FixedArray.from_raw([raw])).raw[0]
        == math.isqrt(raw << 16)
    )
    length = outcome(Fixed.from_raw, math.isqrt(x * x + y * y))
    assert outcome(rt.hypot, Fixed.from_raw(x), Fixed.from_raw(y)) == length
    assert outcome(lambda: rt.hypot(FixedArray.from_raw([x]), FixedArray.from_raw([y]))[0]) == length


@pytest.mark.parametrize("function", [operator.add, operator.sub, operator.mul])
@given(a=raws, b=raws)
def test_the_fixedpoint_package_agrees(function, a, b):
    a, b = Fixed.from_raw(a), Fixed.from_raw(b)
    theirs = function(a.to_fixedpoint(), b.to_fixedpoint())
    if theirs.n > 16:
        theirs.round_in(16)
    assert outcome(Fixed.from_fixedpoint, theirs) == outcome(function, a, b)


def test_fixedpoint_values_of_other_formats_convert():
    assert Fixed.from_fixedpoint(FixedPoint(-2.75)) == Fixed("-2.75")
    assert float(Fixed("-2.75").to_fixedpoint()) == -2.75


def test_rounding_is_toward_zero_so_left_mirrors_right_and_friction_stops():
    assert (Fixed(-1) / 2).raw == -32768
    assert [(Fixed.from_raw(raw) * Fixed("0.5")).raw for raw in (3, -3)] == [1, -1]
    speeds, column = [Fixed(5), Fixed(-5)], FixedArray([5, -5])
    for _ in range(200):
        speeds, column = [speed * Fixed("0.9") for speed in speeds], column * Fixed("0.9")
        assert speeds == column.tolist() == [speeds[0], -speeds[0]]
    assert speeds == [0, 0]


@given(raws)
def test_text_and_pickles_round_trip(raw):
    x = Fixed.from_raw(raw)
    assert Fixed(str(x)) == eval(repr(x)) == pickle.loads(pickle.dumps(x)) == x
    assert (math.floor(x), math.ceil(x), round(x), int(x)) == tuple(
        function(Fraction(raw, 65536)) for function in (math.floor, math.ceil, round, int)
    )


@pytest.mark.parametrize(
    ("text", "raw"), [("1/60", 1092), (" 2.5 ", 163840), ("−1", -65536), ("1e3", 65536000), (".5", 32768)]
)
def test_constants_round_to_nearest(text, raw):
    assert Fixed(text).raw == raw


@pytest.mark.parametrize("text", ["", "abc", "1/0", "nan", "1e99999999"])
def test_bad_text_is_refused(text):
    with pytest.raises(ValueError, match="cannot read"):
        Fixed(text)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: Fixed(0.5),
        lambda: Fixed(1) * 0.5,
        lambda: 0.5 + Fixed(1),
        lambda: Fixed(1) < 0.5,
        lambda: np.float64(2) * Fixed(1),
        lambda: Vec2(0.5, 1),
        lambda: Vec2(1, 1) * 0.5,
        lambda: FixedArray([1]) * np.array([0.5]),
        lambda: IntArray([1]) * 0.5,
        lambda: IntArray([1]) / 2,
        lambda: IntArray([0.5]),
        lambda: rt.sqrt(2.0),
        lambda: rt.clamp(Fixed(1), 0, 0.5),
        lambda: rt.lerp(1, 2, 0.5),
        lambda: rt.where(np.array([True]), 0.5, 1),
        lambda: rt.Random(1).uniform(0, 0.5),
    ],
)
def test_floats_are_refused(attempt):
    with pytest.raises(TypeError, match="float"):
        attempt()


def test_sums_and_scatter_add_lose_nothing():
    hp = IntArray([100, 100])
    hp.add_at([0, 0, 0], -10)
    assert hp.tolist() == [70, 100]
    with pytest.raises(IndexError, match="add_at"):
        hp[[0, 0]] -= 10
    assert IntArray([HIGH, HIGH, -HIGH]).sum() == HIGH
    with pytest.raises(OverflowError):
        FixedArray.from_raw([HIGH, 1]).sum()
    with pytest.raises(OverflowError):
        IntArray([0]).add_at([0, 0], HIGH)


def test_a_write_through_raw_or_a_slice_cannot_hide_an_overflow():
    for write in (lambda a: a.raw.__setitem__(0, HIGH), lambda a: a[:1].__setitem__(0, HIGH)):
        values = IntArray.zeros(2)
        write(values)
        with pytest.raises(OverflowError):
            values + 1


def test_choosing_and_blending():
    xs = FixedArray([-3, "0.5", 9])
    assert rt.clamp(xs, 0, 1).tolist() == [rt.clamp(x, 0, 1) for x in xs] == [0, Fixed("0.5"), 1]
    assert rt.where(xs > 0, xs, 7).tolist() == [7, Fixed("0.5"), 9]
    assert rt.lerp(Vec2(100, 100), Vec2(150, 150), Fixed("1.5")) == Vec2(175, 175)


@given(st.lists(st.tuples(*[st.integers(-(2**36), 2**36)] * 3), min_size=1, max_size=4))
def test_vectors_and_their_columns_agree(rows):
    points = [Vec2(Fixed.from_raw(x), Fixed.from_raw(y)) for x, y, _ in rows]
    scale, other = Fixed.from_raw(rows[0][2] | 1), points[0]
    for function in (
        lambda v: v * scale,
        lambda v: v / 3 - other,
        lambda v: v.dot(other),
        lambda v: v.cross(other),
        lambda v: v.length(),
        lambda v: v.angle(),
        lambda v: v.normalized(),
        lambda v: v.rotated(scale),
    ):
        assert function(Vec2Array(points)).tolist() == [function(point) for point in points]


def test_a_vector_is_immutable_and_says_what_to_write():
    with pytest.raises(AttributeError, match="with_x"):
        Vec2(1, 2).x += 1


def test_floats_come_in_on_request_as_the_nearest_value():
    floats, nearest = [0.1, -0.1, 2.5, 1e-9], [6554, -6554, 163840, 0]
    assert [Fixed.from_float(value).raw for value in floats] == nearest
    assert [value.raw for value in FixedArray.from_float(floats)] == nearest
    for value, error in ((math.nan, ValueError), (math.inf, ValueError), (2.0**47, OverflowError)):
        with pytest.raises(error):
            Fixed.from_float(value)
        with pytest.raises(error):
            FixedArray.from_float([value])
