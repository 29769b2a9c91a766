"""No command loses a file, and a headless host keeps its match."""

import os
import shlex
import signal
import subprocess
import sys
import time

import pytest
from clikit import finish, report, retick, start
from netkit import Table
from savekit import resumed

import retick as rt
from retick.examples import tag

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and a POSIX shell")
HOST = "host", "tag", "--address", "127.0.0.1:0"


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stop(process):
    process.send_signal(signal.SIGTERM)
    return finish(process)


@pytest.fixture
def folder(tmp_path):
    table = Table(tag.game, frames=50, record=tmp_path / "replay")
    table.run()
    table.host.save(tmp_path / "save")
    table.host.close()
    return tmp_path


@posix
@pytest.mark.parametrize(
    "flags",
    [
        "--resume replay --record replay --overwrite",
        "--resume save --record save --overwrite",
        "--resume save --save save --save-every 0.001",
        "--save save --record replay --overwrite --save-every 0.001",
    ],
)
def test_a_host_that_is_stopped_in_the_lobby_changes_no_file(folder, flags):
    before = contents(folder)
    host = start(*HOST, *flags.split(), cwd=folder)
    assert host.stdout.readline().startswith("invite")
    time.sleep(0.1)
    assert stop(host)[0] == 0
    assert contents(folder) == before


def test_a_recording_replaces_a_file_only_once_it_is_whole(folder):
    before = contents(folder)
    path = folder / "replay"
    table = Table(tag.game, resume=path, record=path, overwrite=True, frames=100)
    table.run(until=lambda: table.host.frame > 120)
    assert (folder / "replay.old").read_bytes() == before["replay"]
    with pytest.raises(rt.ReplayError, match="would destroy"):
        table.host.save(path, overwrite=True)
    table.run()
    assert rt.replay(tag.game, path).frames == range(50, 151)
    assert contents(folder).keys() == before.keys()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--save save", "already exists"),
        ("--resume replay --save replay", "already exists"),
        ("--save new --record ./new", "would destroy"),
        ("--identity key --record key --overwrite", "would destroy"),
        ("--identity key --save key --overwrite", "would destroy"),
        ("--identity save", "not a retick identity"),
        ("--resume save --frame 3", "holds only frame 50"),
        ("--save new --save-every 0", "positive"),
    ],
)
def test_flags_that_would_lose_a_file_are_refused(folder, flags, words):
    (folder / "key").write_text("retick identity " + "ab" * 32)
    before = contents(folder)
    status, _, err = retick(*HOST, *flags.split(), cwd=folder)
    assert (status, words in err, contents(folder)) == (2, True, before), err


@pytest.mark.parametrize("command", ["match", "simulate"])
def test_a_match_that_fails_keeps_the_old_replay_and_traces_and_a_whole_one_replaces_them(folder, command):
    (folder / "traces").mkdir()
    for peer in (0, 7):
        (folder / f"traces/peer-{peer}.trace").write_text("old")
    (folder / "bad.py").write_text(
        "import retick as rt\nfrom retick.examples.tag import Pad, World\n"
        "game = rt.Game('bad', state=World, input=Pad, step=lambda world, pads, ctx: 1 // 0)"
    )
    before = contents(folder)
    flags = "--peers", 2, "--frames", 20, "--record", "replay", "--trace", "traces", "--overwrite"
    report(command, "bad.py", *flags, status=1, cwd=folder)
    assert retick(command, "bad.py", "--record", "bad.py", "--overwrite", cwd=folder)[0] == 2
    assert not before.items() - {(n.removesuffix(".old"), data) for n, data in contents(folder).items()}
    report(command, "tag", *flags, cwd=folder)
    assert sorted(path.name for path in folder.glob("traces/*.trace")) == ["peer-0.trace", "peer-1.trace"]
    assert (folder / "traces/peer-0.trace").read_text() != "old"
    assert rt.replay(tag.game, folder / "replay").frames == range(21)


@posix
def test_a_headless_host_saves_at_intervals_and_on_sigterm_and_gives_the_seats_back(tmp_path):
    flags = "--players", 3, "--seats", 1, "--min-players", 2, "--save", "save", "--json"
    host = start(*HOST, *flags, "--identity", "a", "--save-every", 0.3, cwd=tmp_path)
    try:
        guest = start("join", "tag", host.stderr.readline(), "--seat", 2, "--identity", "b", cwd=tmp_path)
        first = next(line for line in host.stderr if "saved frame" in line)
        time.sleep(0.1)
    finally:
        status, out, _ = stop(host)
    finish(guest)
    frame = resumed(tag.game, tmp_path / "save", players=3).frame
    assert (status, f'"confirmed_frame": {frame},' in out) == (0, True)
    assert 0 < int(first.split()[3]) < frame
    host = start(*HOST, *flags, "--identity", "b", "--resume", "save", "--frames", 20, cwd=tmp_path)
    try:
        (guest,) = report("join", "tag", host.stderr.readline(), "--identity", "a", cwd=tmp_path)["peers"]
    except BaseException:
        host.kill()
        raise
    assert '"seats": [2]' in finish(host)[1]
    assert (guest["seats"], guest["first_frame"]) == ([0], frame)
    assert resumed(tag.game, tmp_path / "save", players=3).frame == frame + 20


@posix
def test_the_demo_writes_nothing_here_and_prints_a_command_that_can_be_pasted(tmp_path):
    here, temporary = tmp_path / "here", tmp_path / "a folder"
    here.mkdir()
    temporary.mkdir()
    status, _, err = retick("match", cwd=here, env=os.environ | {"TMPDIR": str(temporary)})
    assert (status, list(here.iterdir())) == (0, [])
    command = err.partition("To run it again: ")[2].splitlines()[0]
    done = subprocess.run(shlex.split(command), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
