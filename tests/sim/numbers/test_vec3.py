"""`Vec3` and `Vec3Array`: exact results, and the same bits from rows, columns and compiled code."""

import math
import pickle

import pytest
from compilekit import agree
from hypothesis import given

import retick as rt
from retick import Fixed, Vec2, Vec3, Vec3Array, testing


def scattered(seed, bits, count=200):
    """Vectors whose parts are of every size up to this many bits."""
    rng = rt.Random(seed)
    raws = (rng.between(-1 << bits, 1 << bits, size=count) >> rng.below(bits, size=count) for _ in "xyz")
    return Vec3Array(*map(rt.FixedArray.from_raw, raws))


def raws(vector):
    return [part.raw for part in vector]


def test_a_length_is_exact_at_every_size():
    many = Vec3Array([*scattered(1, 61, 3000), Vec3(), Vec3(2, 3, 6) * (1 << 40)])
    exact = [math.isqrt(sum(raw * raw for raw in raws(one))) for one in many]
    assert [one.length().raw for one in many] == many.length().raw.tolist() == exact
    assert agree(lambda v: list(v.length()), (many,)) == [repr(list(many.length()))]
    assert agree(lambda v: v.length(), (Vec3(10**14, 0, 0),)) == [OverflowError]


@given(testing.vectors3())
def test_a_unit_vector_is_never_longer_than_1_and_points_the_same_way(vector):
    unit = vector.normalized()
    assert sum(raw * raw for raw in raws(unit)) <= 1 << 32
    length = math.hypot(*vector.to_float()) or 1
    assert unit.to_float() == pytest.approx([part / length for part in vector.to_float()], abs=2e-5)


@given(testing.vectors(-1000, 1000), testing.vectors(-1000, 1000))
def test_in_a_plane_it_gives_the_bits_of_a_vec2(a, b):
    c, d = Vec3(*a), Vec3(*b)
    assert (c.dot(d), c.distance_to(d), c.cross(d)) == (a.dot(b), a.distance_to(b), Vec3(0, 0, a.cross(b)))
    assert c.reflect(d.normalized()) == Vec3(*a.reflect(b.normalized()))
    assert c.move_toward(d, 7) == Vec3(*a.move_toward(b, 7))


def everything(a, b, k):
    vectors = a + b, a - b, -a, a * k, 3 * a, a / k, a.cross(b), a.normalized(), a.reflect(b.normalized())
    numbers = a.dot(b), a.length(), a.length_squared(), a.distance_to(b)
    return (*vectors, *numbers, rt.lerp(a, b, k), rt.where(a.z < b.z, a, b), a == b, a != b)


def test_rows_columns_and_compiled_code_agree():
    a, b, k = scattered(2, 30, 40), scattered(3, 30, 40), Fixed("-1.37")
    rows = [everything(*pair, k) for pair in zip(a, b, strict=True)]
    assert [list(column) for column in everything(a, b, k)] == [list(x) for x in zip(*rows, strict=True)]
    calls = [(*pair, k) for pair in zip(a, scattered(4, 62, 40), strict=True)]
    assert {OverflowError, ZeroDivisionError} < set(agree(everything, *calls, (a[0], b[0], Fixed(0))))
    agree(everything, (a, b, k))


def test_an_array_is_changed_in_place():
    def change(given):
        many = given.copy()
        many += Vec3(1, 2, 3)
        many.z = 5
        many[0] = Vec3(z=9).with_x(1).with_y(2)
        many.add_at(rt.IntArray([1, 1]), Vec3(0, 0, 1))
        many[2:] = [Vec3(7, 7, 7)]
        return many.tolist(), many[many.z > 7].sum(), (Vec3(1, 1, 1) - Vec3Array(many.x, 0, 1))[2]

    expected = [Vec3(1, 2, 9), Vec3(1, 2, 7), Vec3(7, 7, 7)], Vec3(1, 2, 9), Vec3(-6, 1, 0)
    assert agree(change, (Vec3Array.zeros(3),)) == [repr(expected)]


def test_it_is_a_plain_value():
    vector = Vec3(1, "2.5", -3)
    assert repr(vector) == 'Vec3(1, "2.5", -3)' and pickle.loads(pickle.dumps(vector)) == vector
    assert len({vector, Vec3(*vector), vector.with_z(0)}) == 2 and vector and not Vec3()
    assert Vec3Array([vector]).to_float().tolist() == [[1, 2.5, -3]]
    with pytest.raises(AttributeError, match="with_z"):
        vector.z = 1


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: Vec3(0.5, 0, 0),
        lambda: Vec3() * 0.5,
        lambda: Vec3() * Vec3(),
        lambda: Vec3() + Vec2(),
        lambda: Vec3().dot(Vec2()),
        lambda: Vec2().dot(Vec3()),
        lambda: Vec2().cross(Vec3Array.zeros(1)),
        lambda: Vec2().move_toward(Vec3(), 1),
        lambda: rt.Vec2Array.zeros(1).distance_to(Vec3()),
        lambda: Vec3Array([Vec2()]),
        lambda: Vec3Array([1], [2]),
        lambda: Vec3Array.zeros(1) + rt.Vec2Array.zeros(1),
        lambda: rt.Vec2Array.zeros(1) - Vec3(),
        lambda: rt.where(rt.IntArray([1]) > 0, Vec2(), Vec3()),
    ],
)
def test_floats_and_the_wrong_dimension_are_refused(mistake):
    with pytest.raises(TypeError):
        mistake()
