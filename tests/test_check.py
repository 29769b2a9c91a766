"""`check` catches each game of the gallery, and passes the examples."""

import math
import os
import statistics
import subprocess
import sys
from math import cos
from pathlib import Path

import broken
import numpy as np
import pytest
from clikit import report
from games import SHOOTER, World, once, shooter, step

import retick as rt
from retick.sim.compiler.lowering import arithmetic
from retick.testing import Failed, causes, check, fresh
from retick.testing.loading import example_names
from retick.testing.runs import Job
from retick.testing.trials import cold_starts, cpu_features

GALLERY = Path(broken.__file__)
LATE = []


def failure(game, folder, frames=150, **options):
    with pytest.raises(Failed) as caught:
        check(game, frames=frames, save=folder, **options)
    return caught.value


@pytest.mark.parametrize(
    ("name", "trial", "path", "words"),
    [
        ("counter", "a second run", "value", "`CALLS` in broken.py changes"),
        ("dice", "a second run", "units[7].hp", "calls randrange(), which is not rolled back"),
        ("clock", "a second run", "value", "reads the clock"),
        ("marker", "a second run", "value", "`MARKS`"),
        ("closure", "a rollback", "value", "`last`"),
        ("ground", "a rollback", "height", "`Body`"),
        ("forgetful", "a rollback", "save()[", "save() leaves something out"),
        ("address", "another process", "value", "calls id()"),
        ("luck", "another process", "value", "each process"),
        ("tokens", "another process", "value", "`TOKENS` in broken.py is a set"),
        ("names", "hash seed", "units[", "the hash seed"),
        ("cache", "a cold start", "value", "`first_seen`"),
        ("ties", "numpy without", "value", "calls argsort()"),
    ],
)
def test_the_gallery(name, trial, path, words, tmp_path):
    if name == "ties" and not any(level in cpu_features() for level in ("AVX2", "X86_V3")):
        pytest.skip("this processor has one way to sort")
    error = failure(getattr(broken, name), tmp_path)
    found, difference = error.report, error.report["differences"][0]
    assert found["trial"].startswith(trial) and difference["path"].startswith(path)
    assert all(part in str(error) for part in (words, *difference.values(), f"state {found['frame']} "))
    assert (
        len(rt.Log.load(getattr(broken, name), found["reproduction"]))
        == found["frame"]
        <= found["first_frame"]
    )


@pytest.mark.parametrize("forks", {False, fresh._FORKS})
def test_a_value_cached_on_frame_10_outdated_on_50_and_used_on_200(forks, tmp_path, monkeypatch):
    monkeypatch.setattr(fresh, "_FORKS", forks)
    found = failure(broken.stale, tmp_path, frames=900 if forks else 240).report
    assert found["trial"].startswith("a cold start") and found["first_frame"] == 201
    assert "`PRICES`" in found["suspects"][0]


@pytest.mark.parametrize("frames", [1, 2, 120, 121, 122, 900, 5000])
def test_every_frame_runs_within_120_of_a_cold_start(frames):
    starts = [0, *(trial.cold for trial in cold_starts(frames))]
    assert all(any(0 <= frame - start < 120 for start in starts) for frame in range(frames))


def test_a_call_to_the_maths_library_is_named(tmp_path):
    error = failure(broken.waves, tmp_path)
    line = broken.waves.step.__code__.co_firstlineno + 2
    assert error.report["suspects"] == [f"broken.py:{line} calls math.{name}()" for name in ("sin", "exp")]
    assert "the platform's maths library" in str(error) and "calls math.exp()" in str(error)


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda x: cos(x), "math.cos"),
        (lambda x, held=math.log1p: held(x), "math.log1p"),
        (lambda x: sum(map(math.atan, [x])), "math.atan"),
        (lambda x: np.tanh(np.arange(x)).sum(), "numpy.tanh"),
        (lambda x: np.power(1.5, x), "numpy.power"),
        (lambda x: statistics.NormalDist().cdf(x), "math.erf"),
        (lambda x: math.isqrt(x) + math.floor(x / 3) + math.gcd(x, 6) + math.sqrt(x) + np.power(x, 2), None),
        (lambda x: rt.sin(rt.Fixed(x)) + rt.exp(rt.Fixed(1)) + rt.Vec2(x, 1).length(), None),
    ],
)
@pytest.mark.filterwarnings("ignore:.*other processes")
def test_only_inexact_functions_are_named_however_they_are_called(function, name, tmp_path):
    def late(world, pads, ctx):
        if ctx.frame == 7:
            world.value = int(function(ctx.frame))

    if name:
        found = failure(broken.game(late), tmp_path, frames=9).report
        assert [line.split()[-1] for line in found["suspects"]] == [f"{name}()"] and found["frame"] == 8
    else:
        assert check(broken.game(late), frames=9)["ok"]
    assert type(cos) is type(math.cos) is type(len) and type(np.tanh) is np.ufunc


def test_the_inputs_shrink_to_a_reproduction_and_no_file_is_overwritten(tmp_path):
    paths = [failure(broken.crash, tmp_path).report["reproduction"] for _ in range(2)]
    log = rt.Log.load(broken.crash, paths[1])
    assert len(set(paths)) == 2 and [pad.dx for pad in log[0]] == [1, 1, 0]
    with pytest.raises(ZeroDivisionError):
        rt.run(broken.crash, log)


def test_a_fault_of_the_compiler_would_be_found(tmp_path, monkeypatch):
    real = arithmetic.floor_divide
    monkeypatch.setattr(arithmetic, "floor_divide", lambda e, a, b: (real(e, a, b)[0], 7))
    assert failure(shooter(step=rt.compiled(step)), tmp_path).report["trial"] == "the interpreter"


def test_the_flag_that_failed_outside_the_state_passes_inside_it():
    passed = check(broken.mended, frames=150)["passed"]
    assert sum("cold start" in name for name in passed) == 3 and "hash seed 4" in passed


def test_a_game_that_cannot_be_imported_is_checked_in_part_with_a_warning_and_an_invariant_can_fail(tmp_path):
    game = shooter(step=lambda *arguments: step(*arguments))
    with pytest.warns(RuntimeWarning, match="module level"):
        assert check(game, frames=50)["skipped"]
    assert "invariant is false in state" in str(
        failure(game, tmp_path, invariant=lambda world: world.shots < 3)
    )


def test_a_script_can_check_its_own_game(tmp_path):
    script = tmp_path / "mine.py"
    script.write_text(
        GALLERY.read_text()
        + "\nif __name__ == '__main__':\n    from retick.testing import check\n    check(pid, frames=9)"
    )
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert "pid is not deterministic" in done.stderr and "getpid" in done.stderr


@pytest.mark.parametrize("name", example_names())
def test_every_example_passes(name):
    settings = {"swarm": ["--set", "entities=60", "--set", "style=compiled"]}.get(name, [])
    frames = {"arena": 60, "armies": 20, "rails": 20, "carball": 10}.get(name, 100)
    assert report(
        "check",
        name,
        "--frames",
        frames,
        *settings,
        env=os.environ | {"RETICK_JIT": str(int(bool(settings)))},
    )["ok"]


def test_the_command_fails_with_status_1(tmp_path):
    assert (
        report("check", f"{GALLERY}:dice", status=1, cwd=tmp_path)["differences"][0]["path"] == "units[7].hp"
    )
    assert (tmp_path / "dice-failure.replay").exists()


def test_diff_matches_rows_by_handle_and_is_empty_only_for_equal_states():
    def fill(world, ctx):
        world.bullets.spawn_many(3)

    def change(world, ctx):
        fill(world, ctx)
        first, _, last = world.bullets
        last.pos = rt.Vec2(0, "1.5")
        world.bullets.kill(first)
        ctx.rng.below(2)

    found = rt.diff(once(World, fill), once(World, change))
    assert [difference.path for difference in found] == ["bullets[0]", "bullets[2].pos.y", "ctx.rng"]
    assert found[1].describe("here", "there") == "bullets[2].pos.y is 0 here and 1.5 there"
    assert rt.diff(once(World, fill), once(World, fill)) == []
    assert rt.diff(
        once(World, lambda w, c: w.bullets.kill(w.bullets.spawn())), once(World, lambda w, c: None)
    )
    with pytest.raises(TypeError, match="one game"):
        rt.diff(rt.run(SHOOTER, []), rt.run(broken.mended, []))


def test_a_global_is_named_though_it_changes_only_after_the_watching_has_stopped(monkeypatch):
    def late(world, pads, ctx):
        if ctx.frame == 450:
            LATE.append(1)

    monkeypatch.setattr(causes, "_MAX_EVENTS", 2000)
    game = shooter(step=late)
    log = rt.Log(game, players=1, seed=0)
    for _ in range(500):
        log.append([game.input()])
    assert list(causes.suspects(Job.of(log), game)) == [
        "`LATE` in test_check.py changes during a step, and is not in the state"
    ]
