"""Arrays keep 64 bits where they meet plain ints and masks. `make portability` runs this on 32-bit numpy."""

import itertools
import operator

import numpy as np
import pytest

import retick as rt
from retick import Fixed, FixedArray, IntArray, Vec2, Vec2Array

RAWS = [0, 1, -3 << 16, 3 << 16, 1 << 30, (1 << 31) - 1, -(1 << 31), 1 << 31, (1 << 40) + 5]
VALUES = [Fixed.from_raw(raw) for raw in RAWS]


def outcome(function, *arguments):
    """The result as a scalar, or the class of the error."""
    try:
        result = function(*arguments)
    except (ArithmeticError, ValueError) as error:
        return type(error)
    if isinstance(result, FixedArray | IntArray):
        assert result.raw.dtype == np.int64
        return result[0]
    return result


@pytest.mark.parametrize(
    "function",
    [
        *(getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "floordiv", "mod")),
        *(rt.atan2, rt.hypot, rt.pow),
        lambda a, b: rt.clamp(a, b, b + 1),
        lambda a, b: rt.move_toward(a, b, 1),
    ],
)
def test_a_scalar_beside_an_array_gives_the_result_of_two_scalars(function):
    for a, b in itertools.product(VALUES, repeat=2):
        expected = outcome(function, a, b)
        assert outcome(function, FixedArray([a]), b) == expected, (a, b)
        assert outcome(function, a, FixedArray([b])) == expected, (a, b)


@pytest.mark.parametrize(
    "name",
    "sqrt sin cos tan asin acos atan exp log log2 degrees radians floor ceil round sign".split(),  # noqa: SIM905
)
def test_a_function_of_an_array_gives_the_result_of_the_scalar(name):
    function = getattr(rt, name)
    for value in VALUES:
        assert outcome(function, FixedArray([value])) == outcome(function, value), value


def test_the_logarithm_of_three():
    assert rt.log(IntArray([3]))[0] == Fixed("1.09861")


def test_a_choice_between_two_scalars():
    for value in VALUES:
        assert outcome(rt.where, np.array([True]), value, 0) == value
        assert (rt.where(np.array([False]), 0, value) * 4096)[0] == value * 4096


def test_one_shape_beside_many():
    many = rt.Circle(Vec2Array([Vec2(900, 0), Vec2(9000, 9000)]), 500)
    one = rt.Circle(Vec2(0, 0), 500)
    assert rt.overlaps(many, one).tolist() == [True, False]
    assert rt.separation(one, many).tolist() == [Vec2(-100, 0), Vec2(0, 0)]
    assert rt.raycast(Vec2(0, 0), Vec2(2000, 0), many).distance == 400


def test_a_grid_gives_64_bit_indices():
    points = Vec2Array([Vec2(0, 0), Vec2(1, 0), Vec2(30000, -30000)])
    grid = rt.Grid(points, 2)
    results = [*grid.pairs(), *grid.pairs_with(points), grid.within(Vec2(), 2), grid.nearest(points, 2)]
    assert all(indices.raw.dtype == np.int64 for indices in results)
    assert [indices.tolist() for indices in grid.pairs()] == [[0], [1]]
    assert grid.nearest(Vec2(-30000, 30000), 30000) == -1


def test_a_huge_index_does_not_wrap_into_bounds():
    with pytest.raises(IndexError):
        IntArray([5, 6])[IntArray([1 << 32])]
