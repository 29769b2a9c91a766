"""The command line, as real processes."""

import json
import os
import signal
import socket
import time
from pathlib import Path

import pytest
from clikit import finish, report, retick, start

from retick.net.transports.invite import Invite, new_secret

GAME = """
import retick as rt
class Pad(rt.Input):
    dx: int = rt.held(-1, 1)
class World(rt.State):
    x: {kind}
def step(world, pads, ctx):
    print("noise")
    world.x = {value}
game = rt.Game("own", state=World, input=Pad, step=step, bot={bot})
"""


def own_game(folder, kind="int", value="ctx.frame", bot="None"):
    (folder / "net.py").write_text(GAME.format(kind=kind, value=value, bot=bot))


def test_four_processes_roll_back_repair_a_corruption_and_end_on_the_offline_bits():
    result = report(
        "match", "swarm", "--set", "entities=100", "--frames", 180, "--rtt", 100, "--corrupt", "2@60"
    )
    peers = result["peers"]
    assert (result["ok"], result["frames"], len({peer["pid"] for peer in peers})) == (True, 180, 4)
    assert {peer["checksum"] for peer in peers} == {result["offline_checksum"]}
    assert [(peer["desyncs"], peer["repairs"]) for peer in peers] == [(0, 0), (0, 0), (1, 1), (0, 0)]
    assert all(peer["rollbacks"] for peer in peers)


def test_lockstep_with_a_table_for_people():
    status, out, _ = retick("match", "tag", "--peers", 2, "--frames", 60, "--max-prediction", 0)
    assert status == 0
    assert next(line for line in out.splitlines() if line.startswith("rollbacks")).split()[1:] == ["0", "0"]
    assert "OK" in out


@pytest.mark.parametrize("name", ["net.py", "net:game"])
def test_a_game_of_ones_own_may_be_called_net_and_may_print(tmp_path, name):
    own_game(tmp_path)
    assert report("match", name, "--peers", 2, "--frames", 20, cwd=tmp_path)["frames"] == 20


def test_a_desync_that_was_not_injected_fails_the_match(tmp_path):
    own_game(tmp_path, value="__import__('os').getpid() if ctx.frame == 29 else 0")
    result = report("match", "net.py", "--peers", 2, "--frames", 60, status=1, cwd=tmp_path)
    assert result["failures"] == ["peer 1 had 1 desyncs that were not injected"]


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ({"value": "0.5"}, 1, ["World.x: cannot store the float 0.5", "net.py:9", "frame 0"]),
        ({"kind": "list"}, 2, ["World.x: the state cannot hold list", "net.py:5"]),
        ({"bot": "lambda world, seat, rng: Pad(dx=3)"}, 1, ["Pad.dx: 3 is out of range", "net.py:10"]),
    ],
)
def test_a_fault_in_the_game_gets_one_message_with_its_line(tmp_path, fault, status, words):
    own_game(tmp_path, **fault)
    got, _, err = retick("match", "net.py", "--peers", 2, cwd=tmp_path)
    assert (got, err.count("retick: ")) == (status, 1)
    assert all(word in err for word in words), err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("match swram", "Did you mean 'swarm'"),
        ("match missing.py", "no file missing.py"),
        ("match swarm --set entites=5", "it has: entities, style"),
        ("match swarm --set entities=many", "cannot read 'many' as int"),
        ("match --peers 9", "from 1 to 8"),
        ("match --corrupt 0@5", "to a guest"),
        ("match --corrupt 2", "PEER@FRAME"),
        ("match --loss 200", "loss_percent"),
        ("join tag hello", "not an invite"),
        ("join tag 127.0.0.1:1/0000-0000-0000-0001-0", "typing mistake"),
    ],
)
def test_wrong_usage_exits_with_2(arguments, words):
    assert words in report(*arguments.split(), status=2)["error"]


def test_a_port_in_use_and_a_host_that_does_not_answer():
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        invite = Invite("127.0.0.1", port, new_secret())
        assert "no answer from the host" in report("join", "tag", invite, "--timeout", 1, status=1)["error"]
        taken.listen()
        assert "port is in use" in report("host", "tag", "--address", f"127.0.0.1:{port}", status=2)["error"]


def test_host_and_join_refuse_another_game_and_then_play():
    host = start("host", "tag", "--address", "127.0.0.1:0", "--frames", 60, "--seats", 1, "--json")
    try:
        invite = host.stderr.readline().split()[-1]
        assert "game is 'tag' on the host and 'swarm'" in report("join", "swarm", invite, status=2)["error"]
        guest = report("join", "tag", invite.lower())
    except BaseException:
        host.kill()
        raise
    status, out, _ = finish(host)
    assert (status, guest["frames"]) == (0, 60)
    assert json.loads(out)["offline_checksum"] == guest["peers"][0]["checksum"]


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it finds the children through /proc")
@pytest.mark.parametrize("how", ["ctrl-c", "kill -9"])
def test_no_child_outlives_the_match(how):
    def heed_ctrl_c():  # a shell starts a background job with it ignored, and children inherit that
        signal.signal(signal.SIGINT, signal.default_int_handler)

    match = start(
        "match", "tag", "--peers", 2, "--frames", 6000, start_new_session=True, preexec_fn=heed_ctrl_c
    )
    assert any("frame " in line for line in match.stderr)
    children = Path(f"/proc/{match.pid}/task/{match.pid}/children").read_text().split()
    assert len(children) >= 2
    if how == "ctrl-c":
        os.killpg(match.pid, signal.SIGINT)
    else:
        match.kill()
    assert finish(match)[0] == (130 if how == "ctrl-c" else -9)
    give_up = time.perf_counter() + 30
    while any(map(alive, children)):
        assert time.perf_counter() < give_up
        time.sleep(0.1)
