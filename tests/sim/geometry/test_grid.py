"""The spatial grid against comparing every pair."""

from contextlib import nullcontext

import numpy as np
import pytest
from compilekit import really_compiled
from hypothesis import given, settings
from hypothesis import strategies as st

import retick as rt
from retick import Fixed, Vec2, Vec2Array
from retick.sim.compiler.backend import native
from retick.sim.compiler.entry import interpreted


def square(a, b):
    return (a.x.raw - b.x.raw) ** 2 + (a.y.raw - b.y.raw) ** 2


@st.composite
def scenes(draw):
    """Clusters of points on a coarse lattice, so that ties and exact touches are common."""
    unit = draw(st.sampled_from([1, 65536, 2**27]))
    centres = draw(
        st.lists(st.sampled_from([0, 7 * unit, -900 * unit, 2**60, -(2**60)]), min_size=1, max_size=3)
    )
    number = st.builds(
        lambda c, n: Fixed.from_raw(c + n * unit), st.sampled_from(centres), st.integers(-9, 9)
    )
    points = st.lists(st.builds(Vec2, number, number), max_size=25)
    radius = st.integers(1, 15).map(lambda n: Fixed.from_raw(n * unit))
    return draw(points), draw(points), draw(radius), draw(radius)


@pytest.mark.parametrize("backend", [interpreted, nullcontext], ids=["numpy", "compiled"])
@settings(max_examples=200)
@given(scenes())
def test_every_query_equals_brute_force(backend, scene):
    with backend():
        check_queries(*scene)


def check_queries(points, others, reach, radius):
    grid, rows = rt.Grid(Vec2Array(points), reach), list(enumerate(points))
    close = [(i, j) for i, a in rows for j, b in rows if i < j and square(a, b) < reach.raw**2]
    assert list(zip(*grid.pairs(), strict=True)) == close
    across = [(i, j) for i, a in rows for j, b in enumerate(others) if square(a, b) < reach.raw**2]
    assert list(zip(*grid.pairs_with(Vec2Array(others)), strict=True)) == across
    inside = [[i for i, a in rows if square(a, b) < radius.raw**2] for b in others]
    nearest = [
        min(found, key=lambda i: square(points[i], b), default=-1)
        for found, b in zip(inside, others, strict=True)
    ]
    assert [grid.within(b, radius).tolist() for b in others] == inside
    assert (
        [grid.nearest(b, radius) for b in others]
        == grid.nearest(Vec2Array(others), radius).tolist()
        == nearest
    )


def queries(points, others, reach):
    grid = rt.Grid(points, reach)
    return *grid.pairs(), *grid.pairs_with(others), grid.nearest(others, 90), grid.within(points[0], 200)


@pytest.mark.parametrize(("wide", "high"), [(500, 500), (9000, 9000), (10**6, 9), (9, 10**6), (10**9, 10**9)])
@pytest.mark.parametrize("count", [300, 6000])
def test_numpy_and_machine_code_agree_on_dense_sparse_and_narrow_worlds(wide, high, count):
    rng, fast = rt.Random(wide), really_compiled(queries)
    centres = Vec2Array(rng.uniform(-wide, wide, size=count // 3), rng.uniform(-high, high, size=count // 3))
    points, others = (
        centres[rng.below(count // 3, size=count)]
        + Vec2Array(*(rng.uniform(-9, 9, size=count) for _ in "xy"))
        for _ in range(2)
    )
    with interpreted():
        expected = [found.tolist() for found in queries(points, others, Fixed("6.3"))]
    assert [found.tolist() for found in fast(points, others, Fixed("6.3"))] == expected
    assert all(expected)


@pytest.mark.parametrize("seed", range(40))
def test_pairs_at_the_very_reach_and_in_crowded_cells_equal_brute_force(seed):
    """Machine code first compares rounded places, eight at a time."""
    rng = np.random.default_rng(seed)
    reach = int(rng.choice([1, 3, 1023, 1024, 1025, 2**20, 2**20 + 1, rng.integers(1, 2**30)]))
    spread = reach * int(rng.choice([1, 4, 30, 70, 5000]))
    firsts = rng.integers(-spread, spread, (150, 2))
    angles = rng.uniform(0, 7, 150)
    raws = np.vstack([firsts, firsts + np.rint(reach * np.c_[np.cos(angles), np.sin(angles)]).astype(int)])
    gaps = (raws[:, None] - raws).astype(object)
    expected = np.argwhere(np.triu((gaps**2).sum(axis=2) < reach**2, 1)).tolist()
    points = Vec2Array([Vec2(*map(Fixed.from_raw, raw)) for raw in raws.tolist()])
    found = rt.Grid(points, Fixed.from_raw(reach)).pairs()
    assert [list(pair) for pair in zip(*found, strict=True)] == expected
    assert expected or reach == 1


@pytest.mark.skipif(bool(native.missing()), reason="needs the compiler")
def test_a_processor_with_no_optional_instructions_finds_the_same_pairs(monkeypatch):
    rng = rt.Random(1)
    points = Vec2Array(*(rng.uniform(0, 300, size=500) for _ in "xy"))
    with interpreted():
        expected = [part.tolist() for part in rt.Grid(points, 16).pairs()]
    triple = native._processor()[0]
    monkeypatch.setattr(native, "_processor", lambda: (triple, "", ""))
    found = really_compiled(lambda points: rt.Grid(points, 16).pairs())(points)
    assert [part.tolist() for part in found] == expected and len(expected[0]) > 500


def test_limits_are_explained():
    with pytest.raises(ValueError, match="above 0 and below 32768"):
        rt.Grid(Vec2Array(), 0)
    with pytest.raises(OverflowError, match="coordinates"):
        rt.Grid(Vec2Array([Vec2(2**46, 0)]), 1)
