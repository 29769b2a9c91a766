"""`check` catches each game of the gallery, and passes the examples."""

import os
import subprocess
import sys
from pathlib import Path

import broken
import pytest
from clikit import report
from games import SHOOTER, World, once, shooter, step

import retick as rt
from retick.sim.compiler.lowering import arithmetic
from retick.testing import Failed, check
from retick.testing.determinism import _cpu_features
from retick.testing.loading import example_names

GALLERY = Path(broken.__file__)


def failure(game, folder, **options):
    with pytest.raises(Failed) as caught:
        check(game, frames=150, save=folder, **options)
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
    if name == "ties" and not any(level in _cpu_features() for level in ("AVX2", "X86_V3")):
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
    frames = {"arena": 60, "armies": 20}.get(name, 100)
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
