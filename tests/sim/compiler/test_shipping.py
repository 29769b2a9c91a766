"""Compiled code in a game that ships: the cache on disk, a loading screen, and demanding the compiler."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from games import Pad, shooter, step

import retick as rt
from retick.examples import swarm
from retick.sim.compiler.backend import cache
from retick.testing import Network, simulate

GAME = """
import sys
import retick as rt
from retick.sim.compiler.backend import native

TABLE = [3, 1, 4, {last}]  # compiled code reads these through their addresses
TILES = rt.IntArray([10, 20])

@rt.compiled
def pick(at):
    return TABLE[at] * {factor} + TILES[at % 2]

compile_anew = native._object_code
native._object_code = lambda text: print("compiled") or compile_anew(text)
print(pick(int(sys.argv[1])))
"""


def launcher(folder, home, last=1, factor=1):
    (folder / "game.py").write_text(GAME.format(last=last, factor=factor))
    environment = os.environ | {"RETICK_CACHE": str(home), "PYTHONHASHSEED": "random"}
    command = [sys.executable, "-W", "error", folder / "game.py", "3"]
    return lambda: subprocess.run(command, env=environment, capture_output=True, text=True).stdout.split()


def test_a_second_launch_compiles_nothing_and_a_changed_constant_is_never_stale(tmp_path):
    launch = launcher(tmp_path, tmp_path / "cache")
    assert (launch(), launch()) == (["compiled", "21"], ["21"])
    assert launcher(tmp_path, tmp_path / "cache", last=7)()[-1] == "27"
    assert launcher(tmp_path, tmp_path / "cache", factor=2)() == ["compiled", "22"]


def test_launches_at_once_leave_one_whole_entry_and_a_damaged_one_is_replaced(tmp_path):
    launch = launcher(tmp_path, tmp_path / "cache")
    with ThreadPoolExecutor() as pool:
        assert [launched.result()[-1] for launched in [pool.submit(launch) for _ in range(3)]] == ["21"] * 3
    (entry,) = (tmp_path / "cache").iterdir()
    whole = entry.read_bytes()
    for damaged in (whole[:100], whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]):
        entry.write_bytes(damaged)
        assert launch() == ["compiled", "21"] and entry.read_bytes() == whole


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert launcher(tmp_path, tmp_path / "file" / "cache")() == ["compiled", "21"]


def test_the_cache_drops_what_has_gone_unused_and_no_other_file(tmp_path, monkeypatch):
    monkeypatch.setenv("RETICK_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MAX_BYTES", 3500)
    (tmp_path / "notes.txt").write_bytes(bytes(5000))
    for age, key in enumerate("cba", 1):
        cache.write(key, bytes(1000))
        os.utime(next(tmp_path.glob(f"{key}.*")), (0, 1000 - age))
    assert cache.read("a") == bytes(1000)
    cache.write("d", bytes(1000))
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["a", "c", "d", "notes"]


def test_a_game_compiles_on_a_thread_while_another_match_is_being_updated():
    """The other match stands inside `update`, where nothing may compile, for the whole time."""
    game = shooter(step=rt.compiled(lambda world, pads, ctx: step(world, pads, ctx)))

    def waiting_step(world, pads, ctx):
        with ThreadPoolExecutor() as pool:
            pool.submit(rt.prepare, game, required=True).result()

    menu = Network().host(shooter(step=waiting_step), players=1)
    menu.update(Pad())
    assert menu.frame == 1 and game.step._variants
    assert simulate(game, peers=2, frames=30)["ok"]


def test_four_threads_simulate_one_compiled_game_as_one_thread_does():
    def play(seed):
        return simulate(game, peers=2, frames=60, seed=seed, link=rt.Link(rtt_ms=100))

    game, interval_s = swarm.game(60, "compiled"), sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(play, range(6)))
    finally:
        sys.setswitchinterval(interval_s)
    assert together == list(map(play, range(6)))


def test_a_game_that_demands_the_compiler_gets_an_error_instead_of_the_interpreter():
    scope = {}
    exec("def rules(world, pads, ctx): pass", scope)
    game = shooter(step=rt.compiled(scope["rules"]))
    with pytest.warns(RuntimeWarning, match="not in a file"):
        rt.prepare(game)
    for attempt in (lambda: rt.prepare(game, required=True), lambda: rt.run(game, [[Pad()]])):
        with pytest.raises(
            rt.CompileError, match=r"rules must run compiled, but the source .* not in a file"
        ):
            attempt()
    program = (
        "import sys; sys.modules['llvmlite'] = None\n"
        "import retick as rt; from retick.examples import swarm\n"
        "rt.prepare(swarm.game(5, 'compiled'), required=True)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "must run compiled, but llvmlite is not installed" in done.stderr
