"""Changed rules are always reported, unless today's rules are asked for."""

import logging
import random
import subprocess
import sys
from pathlib import Path

import pytest
from clikit import report, retick
from netkit import Table

import retick as rt
from retick.examples import tag
from retick.sim.replayfile import ReplayFile
from retick.testing import Failed, golden

FORMATS = Path(__file__).parents[2] / "formats"
MINE = '''
import retick as rt

class Pad(rt.Input):
    dig: bool = rt.button()

class Mine(rt.State):
    gold: int

class Deeper(rt.State):
    depth: int = 7
    gold: int

def mine(since=1 << 30, state=Mine, version="1"):
    """A frame gives one gold, and two from the frame `since` on."""
    def step(world, pads, ctx):
        world.gold += 1 + (ctx.frame >= since)
    return rt.Game("mine", state=state, input=Pad, step=step, version=version, data={"age": version})

OLD, NEW, NEXT = mine(), mine(0), mine(0, Deeper, "2")
'''
rules = {}
exec(MINE, rules)
mine, Pad, OLD, NEW, NEXT = (rules[name] for name in ("mine", "Pad", "OLD", "NEW", "NEXT"))


def played(frames=600, game=OLD, **options):
    table = Table(game, guests=0, frames=frames, **options)
    table.run(rate=60)
    table.host.close()
    return table.host.log


def appended(frames=600, game=OLD):
    log = rt.Log(game, players=1)
    for _ in range(frames):
        log.append([Pad()])
    return log


def from_a_timeline():
    timeline = rt.Timeline(OLD, players=1)
    for frame in range(600):
        timeline.add_input(0, frame, Pad())
        timeline.advance()
    return timeline.log


def resumed_gold(game, source):
    with rt.local(game, players=1, resume=source) as peer:
        return peer.state.gold


@pytest.fixture
def source(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path / "mine.py"


@pytest.mark.parametrize("make", [played, appended, from_a_timeline, lambda: played(700).head(600)])
def test_a_saved_log_notices_changed_rules_and_keeps_its_600_gold(tmp_path, make):
    make().save(tmp_path / "f")
    assert resumed_gold(OLD, rt.Log.load(OLD, tmp_path / "f")) == 600
    for changed in (NEW, mine(599)):
        loaded = rt.Log.load(changed, tmp_path / "f")
        loaded.save(tmp_path / "again", overwrite=True)  # which must not vouch for the new rules
        for log in (loaded, rt.Log.load(changed, tmp_path / "again"), tmp_path / "f"):
            with pytest.raises(rt.ReplayError, match="rules have changed"):
                resumed_gold(changed, log)
        with pytest.raises(rt.ReplayError, match="rules have changed"):
            rt.replay(changed, tmp_path / "again").state_at(600)


def test_no_head_of_a_log_resumes_with_another_past(tmp_path):
    log = played(200)
    rng = random.Random(1)
    resumed = refused = 0
    for _ in range(150):
        since = rng.randrange(200)
        frames = min(max(since + rng.randrange(-45, 10), 0), 200)
        head = log.head(rng.randint(frames, 200)).head(frames)
        extra = rng.choice([0, 3])
        for _ in range(extra):
            head.append([Pad()])
        assert resumed_gold(OLD, head) == frames + extra
        try:
            gold = resumed_gold(mine(since), head)
        except rt.ReplayError:
            assert since < frames + 32
            refused += 1
        else:
            assert since >= frames and gold == frames + extra + max(0, frames + extra - since)
            resumed += 1
    assert resumed > 30 and refused > 30


def test_saving_the_log_of_a_match_runs_no_step_and_a_repaired_guests_holds(tmp_path):
    steps = []
    game = rt.Game(
        "mine", state=OLD.state, data=OLD.data, input=Pad, step=lambda *a: (steps.append(1), OLD.step(*a))
    )
    table = Table(game, frames=200, link=rt.Link(rtt_ms=400))
    table.peers[1]._local.corruptions.append(80)
    table.run()
    assert table.peers[1].stats.repairs == 1
    for peer in table.peers:
        steps.clear()
        peer.log.save(tmp_path / "f", overwrite=True)
        assert not steps and ReplayFile(tmp_path / "f").checksums >= 4
        assert golden(OLD, tmp_path / "f").gold == 200


def test_inputs_on_which_the_step_raises_are_saved_and_the_rest_is_not_vouched_for(tmp_path, caplog):
    game = rt.Game(
        "mine",
        state=OLD.state,
        data=OLD.data,
        input=Pad,
        step=lambda *a: 1 // (a[2].frame - 70) + (OLD.step(*a) or 0),
    )
    appended(100, game).save(tmp_path / "f")
    file = ReplayFile(tmp_path / "f")
    assert (file.end, file.checked_to) == (100, 60)
    with caplog.at_level(logging.WARNING, "retick"):
        assert resumed_gold(OLD, rt.Log.load(OLD, file.path)) == 100
    assert "frames 60 to 100" in caplog.text


def test_verify_is_ok_only_for_a_whole_file_whose_checksums_hold(tmp_path, source):
    path = tmp_path / "f"
    played(record=path)
    played().save(tmp_path / "saved")
    found = report("replay", "verify", f"{source}:OLD", tmp_path / "saved")
    assert found["verified"] and found["checksums"] >= 19 and not found["unchecked_frames"]
    found = report("replay", "verify", f"{source}:NEW", tmp_path / "saved", status=1)
    assert not found["verified"] and "first differs" in found["failures"][0]

    data = bytearray(path.read_bytes())
    (tmp_path / "cut").write_bytes(data[:-100])
    status, out, _ = retick("replay", "verify", f"{source}:OLD", tmp_path / "cut")
    assert status == 0 and out.startswith("Cut short") and "OK" not in out
    data[ReplayFile(path).keyframes[0].offset + 20] ^= 4
    path.write_bytes(data)
    found = report("replay", "verify", f"{source}:OLD", path, status=1)
    assert not found["verified"] and "damaged" in found["failures"][0] and found["frames"] == 600
    assert not report("replay", "info", path)["complete"]

    appended(0).save(tmp_path / "empty")
    assert (
        "could not be checked"
        in report("replay", "verify", f"{source}:OLD", tmp_path / "empty", status=1)["failures"][0]
    )
    with pytest.raises(Failed, match="could not be checked"):
        golden(OLD, tmp_path / "empty")


def test_a_log_that_the_first_release_saved_is_not_called_ok_and_resumes_with_a_warning():
    path = FORMATS / "log-1.replay"
    found = report("replay", "verify", "tag", path)
    assert (found["ok"], found["verified"], found["frames"], found["checksums"]) == (True, False, 100, 0)
    out = retick("replay", "verify", "tag", path)[1]
    assert "OK" not in out and "the rules could not be checked" in out
    for source in (rt.Log.load(tag.game, path), path):
        with pytest.warns(RuntimeWarning, match="could not be checked"):
            rt.local(tag.game, players=2, resume=source).close()


@pytest.mark.parametrize("game", [NEW, NEXT])
def test_a_rerun_plays_the_inputs_under_todays_rules(tmp_path, game):
    played(1000, record=tmp_path / "f")
    replay = rt.replay(game, tmp_path / "f", rerun=True)
    for frame in (1000, 480, 3, 777, 0):
        replay.seek(frame)
        assert replay.state.gold == 2 * frame
    replay.step(1000)
    assert (replay.state.gold, replay.ending.reason) == (2000, rt.Reason.FINISHED)
    assert (
        resumed_gold(game, replay.log)
        == rt.run(game, rt.Log.load(game, tmp_path / "f", rerun=True)).gold
        == 2000
    )


def test_a_rerun_needs_the_same_inputs_and_for_a_stored_first_state_the_same_fields(tmp_path):
    played(10, resume=appended(5), seed=0, record=tmp_path / "f")
    assert rt.replay(NEW, tmp_path / "f", rerun=True).state_at(15).gold == 25
    with pytest.raises(rt.ReplayError, match="state depth is missing"):
        rt.replay(NEXT, tmp_path / "f", rerun=True)
    with pytest.raises(rt.ReplayError, match="dig"):
        rt.replay(
            rt.Game("mine", state=OLD.state, data=OLD.data, input=tag.game.input, step=OLD.step),
            tmp_path / "f",
            rerun=True,
        )


def test_the_commands_show_nothing_wrong_unless_asked_to_rerun(tmp_path, source):
    played(100, record=tmp_path / "f")
    game = f"{source}:NEW"
    assert report("replay", "show", f"{source}:NEXT", tmp_path / "f", "--rerun")["state"] == {
        "depth": 7,
        "gold": 200,
    }
    export = "replay", "export", game, tmp_path / "f", "--field", "gold"
    assert retick(*export)[:2] == (2, "frame,gold\n")
    assert retick(*export, "--rerun")[1].endswith("100,200\n")

    (tmp_path / "out").write_text("mine")
    assert retick(*export, "--out", tmp_path / "out", "--overwrite")[0] == 2
    assert (tmp_path / "out").read_text() == "mine"
    for path in (tmp_path / "f", source):
        before = path.read_bytes()
        assert "would destroy" in retick(*export, "--rerun", "--out", path, "--overwrite")[2]
        assert path.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize(
    "write", ["rt.Log.load(game, path).head(1100).save(path, overwrite=True)", "golden(game, path)"]
)
def test_a_disk_that_fills_leaves_the_old_file(tmp_path, write):
    data = (FORMATS / "replay-1.replay").read_bytes()
    (tmp_path / "f").write_bytes(data)
    program = (
        "import os, resource, retick as rt; from retick.examples.tag import game\n"
        "from retick.testing import golden\n"
        "path = 'f'; os.environ['RETICK_RECORD'] = '1'\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, (900, 900)); {write}"
    )
    done = subprocess.run([sys.executable, "-Bc", program], cwd=tmp_path, capture_output=True, text=True)
    assert "cannot write f: File too large" in done.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"f": data}
