"""`Quat`, held to mpmath."""

import pickle

import mpmath
import pytest
from compilekit import agree, really_compiled
from hypothesis import given, settings

import retick as rt
from retick import Fixed, Quat, Vec2, Vec3, testing

STEP = 1 / 65536
VECTORS = testing.vectors3(-1000, 1000)


def column(vector):
    return mpmath.matrix(vector.to_float())


def turn(axis, angle):
    """The matrix of a rotation, by Rodrigues' formula."""
    x, y, z = column(axis) / mpmath.norm(column(axis))
    cross = mpmath.matrix([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return mpmath.eye(3) + mpmath.sin(float(angle)) * cross + (1 - mpmath.cos(float(angle))) * cross**2


def radians_off(quat, matrix):
    far = 1 << 24
    axes = Vec3(far, 0, 0), Vec3(0, far, 0), Vec3(0, 0, far)
    return max(mpmath.norm(column(quat * axis) - matrix * column(axis)) for axis in axes) / far


@settings(max_examples=50)
@given(VECTORS.filter(bool), testing.fixeds(-1000, 1000), VECTORS)
def test_a_turned_vector_is_within_a_step(axis, angle, vector):
    quat = Quat.from_axis_angle(axis, angle)
    assert mpmath.norm(column(quat * vector) - turn(axis, angle) * column(vector), "inf") < STEP
    assert radians_off(quat, turn(axis, angle)) < 2e-9
    assert (
        radians_off(quat * Quat.from_axis_angle(Vec3(1, 2, 3), 1), turn(axis, angle) * turn(Vec3(1, 2, 3), 1))
        < 4e-9
    )
    assert radians_off(quat.inverse(), turn(axis, -angle)) < 2e-9


@really_compiled
def spun_for_a_minute(spin):
    quat = Quat()
    for _ in range(3600):
        quat = quat.spun(spin, 60)
    return quat


@pytest.mark.parametrize("rate", ["0.01", "0.1", "1", "3.7", "10"])
@pytest.mark.parametrize("axis", [Vec3(0, 1, 0), Vec3(1, -2, 3)])
def test_a_minute_of_turning_is_within_a_ten_thousandth_of_a_degree(axis, rate):
    spin = axis.normalized() * Fixed(rate)
    exact = turn(spin, 60 * mpmath.norm(column(spin)))
    assert mpmath.degrees(radians_off(spun_for_a_minute(spin), exact)) < 1e-4


@settings(max_examples=50)
@given(testing.fixeds(-3, 3), testing.fixeds(Fixed("-1.5"), Fixed("1.5")), testing.fixeds(-3, 3))
def test_euler_angles_go_both_ways(yaw, pitch, roll):
    quat = Quat.from_euler(yaw, pitch, roll)
    exact = turn(Vec3(y=1), yaw) * turn(Vec3(x=1), pitch) * turn(Vec3(z=1), roll)
    assert radians_off(quat, exact) < 2e-9 and quat.to_euler() == (yaw, pitch, roll)


@given(testing.quats())
def test_any_rotation_has_euler_angles_even_at_a_pole(quat):
    for one in (quat, Quat.from_euler(quat.x * 3) * Quat(1, 1, 0, 0), Quat.from_euler(quat.x) * Quat(1, -1)):
        assert one.angle_to(Quat.from_euler(*one.to_euler())) <= Fixed.from_raw(3)


@given(VECTORS.filter(bool), VECTORS.filter(bool))
def test_between_turns_one_direction_into_another_even_the_opposite(start, other):
    for end in (other, -start, start):
        turned = (Quat.between(start, end) * (start * 65536)).normalized()
        assert turned.distance_to(end.normalized()) <= Fixed.from_raw(2)


@settings(max_examples=50)
@given(VECTORS.filter(bool), testing.fixeds(0, 6), testing.fixeds(-1, 2))
def test_slerp_goes_the_short_way_at_a_steady_rate(axis, angle, share):
    start = Quat.from_axis_angle(Vec3(3, 1, 2), 2)
    end = Quat.from_axis_angle(axis, angle) * start
    short = float(angle) if angle < rt.PI else float(angle) - 2 * mpmath.pi
    assert (
        radians_off(start.slerp(end, share), turn(axis, short * float(share)) * turn(Vec3(3, 1, 2), 2)) < 2e-8
    )
    assert abs(float(start.angle_to(end)) - abs(short)) < STEP
    assert (start.slerp(end, 0), start.slerp(end, 1)) == (start, end)


def test_compiled_code_gives_the_same_bits_and_errors():
    def everything(a, v, k):
        b = Quat.from_axis_angle(v, k) * Quat(k, 1, 2, 3) * Quat.from_euler(k, pitch=1)
        turns = a.inverse(), a.slerp(b, k), a.spun(v, 60), Quat.between(v, Vec3(0, 1, 0)), Quat()
        many = list(a * rt.Vec3Array([v, -v]))
        return turns, a * v, many, a.angle_to(b), b.to_euler(), (b.w, b.x, b.y, b.z), a == b, a != Quat()

    rng = rt.Random(5)

    def number(bits):
        return Fixed.from_raw(rng.between(-1 << bits, 1 << bits))

    calls = [
        (Quat(*(number(16) for _ in "wxyz")), Vec3(*(number(bits) for _ in "xyz")), number(bits))
        for bits in range(63)
    ]
    results = agree(everything, *calls, (Quat(), Vec3(), Fixed(1)), (Quat(), Vec3(0, -1, 0), Fixed(0)))
    assert all(type(result) is str for result in results[1:36]) and {OverflowError, ValueError} < set(results)


def test_it_is_a_plain_value():
    quarter = Quat(1, 0, 1, 0)
    assert quarter * Vec3(0, 5, -7) == Vec3(-7, 5, 0) and quarter.y == Fixed("0.70711")
    assert pickle.loads(pickle.dumps(quarter)) == quarter and len({quarter, Quat(9, 0, 9, 0), Quat()}) == 2
    with pytest.raises(ValueError, match="Quat\\(\\) is"):
        Quat(0, 0, 0, 0)
    for mistake in (lambda: Quat(0.5), lambda: quarter * Vec2(), lambda: quarter.slerp(Vec3(), 1)):
        with pytest.raises(TypeError):
            mistake()
