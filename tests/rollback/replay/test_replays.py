"""Replays, branches and desync reports."""

import contextlib
import errno
import random
import time
import warnings
from pathlib import Path

import pytest
from clikit import report, retick, start
from games import GENERAL, SHOOTER, Pad, Pick, Rules, shooter, step
from netkit import Table

import retick as rt
from retick.sim.replayfile import ReplayFile
from retick.testing import states

GAMES = Path(__file__).parents[2] / "games.py"
FAR = rt.Link(rtt_ms=120, loss_percent=2)


@pytest.fixture(scope="module")
def match(tmp_path_factory):
    """A recorded match's file, its log and each of its states' checksums."""
    path = tmp_path_factory.mktemp("replays") / "match.replay"
    table = Table(GENERAL, guests=0, players=2, frames=700, record=path, settings=Rules(rounds=4))
    table.join(link=FAR, profile=Pick(power=5))
    table.run()
    log = table.host.log
    return path, log, [rt.checksum(state) for _, state in states(GENERAL, log)]


def play(replay, seconds=60):
    """Run a replay on a clock of its own."""
    events, now = [], replay._playback.next_tick
    for _ in range(round(seconds * 100)):
        replay._transport.now = lambda now=(now := now + 0.01): now
        events += replay.update(Pad())
    return events


def test_a_replay_has_the_same_loop_and_plays_each_effect_once(match):
    path, log, sums = match
    with rt.replay(GENERAL, path) as replay:
        replay.speed = 2
        events = play(replay, 2)
        assert replay.frame == pytest.approx(240, abs=3)
        events += play(replay, 5)
        assert (replay.running, replay.ending.reason, replay.log) == (False, rt.Reason.FINISHED, log)
        assert rt.checksum(replay.state) == sums[700] and replay.settings == Rules(rounds=4)
        assert sum(isinstance(event, rt.Started) for event in events) == replay.state.shots > 0


def test_seeking_costs_at_most_300_steps_and_replays_no_effects(match):
    path, _, sums = match
    steps = []
    counted = shooter(**{**vars_of(GENERAL), "step": lambda *a: (steps.append(1), GENERAL.step(*a))})
    replay = rt.replay(counted, path)
    for frame in [*random.Random(1).sample(replay.frames, 40), 700, 0, 479]:
        steps.clear()
        replay.seek(frame)
        assert (replay.frame, rt.checksum(replay.state)) == (frame, sums[frame]) and len(steps) <= 300
    assert all(event.frame >= 479 for event in play(replay, 1) if isinstance(event, rt.Started))
    replay.seek(100)
    for move, frame in ((1, 101), (-3, 98), (9999, 700)):
        replay.step(move)
        play(replay, 0.2)
        assert rt.checksum(replay.state) == sums[frame] == rt.checksum(replay.state_at(frame))


def vars_of(game):
    return {name: getattr(game, name) for name in ("name", "input", "settings", "profile")}


def test_a_branch_changes_an_input_and_leaves_the_original_alone(match):
    path, log, sums = match
    timeline = rt.Timeline(GENERAL, players=2, seed=log.seed, settings=log.settings, profiles=log.profiles)
    for frame, pads in enumerate(log[:200]):
        for seat, pad in enumerate(pads):
            timeline.add_input(seat, frame, pad)
        timeline.advance()
    changed, pad = log.head(100), GENERAL.input(dx=-log[100][1].dx or 1)
    for pads in [(log[100][0], pad), *log[101:200]]:
        changed.append(pads)
    for source in (timeline, rt.replay(GENERAL, path)):
        branch = source.branch(100)
        branch.add_input(1, 100, pad)
        while branch.frame < 200:
            branch.advance()
        assert branch.state == rt.run(GENERAL, changed) and rt.checksum(source.state_at(200)) == sums[200]
        assert "ships[1].pos.x" in [
            difference.path for difference in rt.diff(source.state_at(200), branch.state)
        ]


def test_a_saved_match_is_hosted_again_from_any_frame(match, tmp_path):
    _, log, sums = match
    table = Table(
        GENERAL, link=FAR, resume=log.head(333), frames=100, seed=log.seed, record=tmp_path / "on.replay"
    )
    table.run()
    guest = table.peers[1]
    assert (guest.log.start, guest.frame, rt.checksum(guest.state_at(333))) == (333, 433, sums[333])
    assert guest.state == table.host.state == rt.run(GENERAL, rt.Log.load(GENERAL, tmp_path / "on.replay"))


def test_a_corrupted_or_returning_guest_records_the_hosts_states(tmp_path):
    table = Table(guests=0, players=2, frames=700, timeout_s=1)
    guest = table.join(link=FAR, record=tmp_path / "mine.replay", timeout_s=1, reconnect_s=9)
    guest._local.corruptions.append(100)
    table.run(until=lambda: guest.frame > 300)
    table.network.cut(guest, 2)
    table.run()
    first, second = (rt.replay(SHOOTER, tmp_path / name) for name in ("mine.replay", "mine-2.replay"))
    assert guest.stats.repairs == 1 and 280 < first.frames[-1] < second.frames[0] < second.frames[-1] == 700
    for replay in (first, second):
        assert all(replay.state_at(frame) == table.host.state_at(frame) for frame in replay.frames[::25])


def test_any_cut_or_damaged_byte_gives_a_warning_or_an_error_and_never_a_wrong_state(match, tmp_path):
    path, _, sums = match
    data, rng, copy, opened = path.read_bytes(), random.Random(2), tmp_path / "copy", 0
    for at in [*range(0, 30, 3), *rng.sample(range(len(data)), 60)]:
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]):
            copy.write_bytes(damaged)
            with warnings.catch_warnings(record=True) as warned, contextlib.suppress(rt.ReplayError):
                warnings.simplefilter("always")
                replay = rt.replay(GENERAL, copy)
                last = replay.frames[-1]
                assert rt.checksum(replay.state_at(last)) == sums[last] and (warned or last == 700)
                opened += 1
    assert opened > 60


@pytest.mark.parametrize(
    ("change", "game", "words"),
    [
        (lambda data: b"", "GENERAL", "is empty"),
        (lambda data: b"PK" + data, "GENERAL", "not a retick replay"),
        (lambda data: data[:8] + b"\7\0" + data[10:], "GENERAL", "has format 7"),
        (lambda data: data[:11] + b"\xff" * 4 + data[15:], "GENERAL", "header"),
        (lambda data: data, "SHOOTER", "game is 'general' in the file and 'shooter' in the game"),
    ],
)
def test_a_file_that_cannot_be_read_is_explained(match, tmp_path, change, game, words):
    (tmp_path / "x").write_bytes(change(match[0].read_bytes()))
    assert words in report("replay", "verify", f"{GAMES}:{game}", tmp_path / "x", status=2)["error"]


def test_changed_rules_under_the_same_version_never_give_a_wrong_state(match):
    changed = shooter(**vars_of(GENERAL), step=step)
    replay = rt.replay(changed, match[0])
    with pytest.raises(rt.ReplayError, match="rules have changed"):
        replay.seek(250)
    play(replay, 2)
    assert replay.ending.reason is rt.Reason.DESYNC


def test_a_bad_path_raises_at_once_and_a_full_disk_is_an_event(tmp_path):
    (kept := tmp_path / "kept").write_text("mine")
    for path, words in ((kept, "already exists"), (tmp_path / "no" / "x", "No such file")):
        with pytest.raises(rt.ReplayError, match=words):
            rt.local(SHOOTER, players=1, record=path)
    table = Table(frames=200, record=kept, overwrite=True)
    table.run(until=lambda: table.host.frame > 100)

    def full(*record):
        raise OSError(errno.ENOSPC, "No space left on device")

    table.host._files._recorder._writer._record = full
    table.run()
    table.assert_lawful(200)
    assert "No space left" in table.of(table.host, rt.WriteFailed)[0].message
    with pytest.warns(RuntimeWarning, match="cut short"):
        assert 60 <= len(rt.Log.load(SHOOTER, kept)) <= 100


def test_a_replay_opens_after_kill_9(tmp_path):
    path = tmp_path / "cut.replay"
    with start(
        "host", "tag", "--address", "127.0.0.1:0", "--players", 1, "--seats", 1, "--record", path
    ) as host:
        try:
            while not path.exists() or not path.stat().st_size or ReplayFile(path).end < 60:
                assert host.poll() is None
                time.sleep(0.1)
        finally:
            host.kill()
    found = report("replay", "verify", "tag", path)
    assert found["frames"] >= 60 and found["checksums"] >= 2 and "cut short" in found["warnings"][0]


def test_the_commands_info_show_diff_and_export(match, tmp_path):
    (path, log, sums), game, other = match, f"{GAMES}:GENERAL", tmp_path / "other.replay"
    assert (
        report("replay", "info", path).items() >= {"game": "general", "frames": 700, "complete": True}.items()
    )
    shown, state = report("replay", "show", game, path, "--frame", 50), rt.run(GENERAL, log.head(50))
    assert shown["checksum"] == f"{sums[50]:016x}" and shown["state"]["ships"][1]["pos"] == list(
        state.ships[1].pos.to_float()
    )
    changed = log.head(40)
    changed.append([None, None])
    changed.save(other)
    found = report("replay", "diff", game, path, other)
    assert (found["first_input"], found["frame"], found["differences"][0]["path"]) == (40, 41, "mix")
    rows = retick("replay", "export", game, path, "--field", "shots, ships[1].pos", "--every", 50)[
        1
    ].splitlines()
    assert rows[0] == "frame,shots,ships[1].pos.x,ships[1].pos.y" and len(rows) == 16
    assert rows[2] == f"50,{state.shots},{state.ships[1].pos.x},{state.ships[1].pos.y}"
    assert retick("replay", "export", game, path, "--field", "shots", "--out", other)[0] == 2
    assert "from 0 to 700" in report("replay", "show", game, path, "--frame", 701, status=2)["error"]


def desynced(tmp_path, rules, **options):
    table = Table(guests=0, players=2, frames=150)
    guest = table.network.join(shooter(step=rules), link=FAR, desync_reports=tmp_path, **options)
    table.peers.append(guest)
    table.run()
    (event,), (told,) = (table.of(peer, rt.Desynced)[:1] for peer in (guest, table.host))
    assert "ships[1].hp is 4 here and 3 on the host" in event.message and "hp is 4 there" in told.message
    assert (
        event.differences == (rt.Difference("ships[1].hp", 4, 3),) and told.rerun_agrees == event.rerun_agrees
    )
    return guest, event


def test_a_one_off_is_found_to_the_frame_and_its_report_replays(tmp_path):
    def rules(world, pads, ctx):
        step(world, pads, ctx)
        world.ships[1].hp += ctx.frame == 67 and not machines.setdefault(id(world), len(machines))

    machines = {}
    guest, event = desynced(tmp_path, rules)
    assert (event.frame, event.rerun_agrees, guest.stats.repairs, guest.frame) == (68, True, 1, 150)
    found = report("replay", "verify", f"{GAMES}:SHOOTER", event.report)
    assert found["message"] == event.message and found["differences"] == [
        {"path": "ships[1].hp", "first": 4, "second": 3}
    ]


def test_other_code_is_told_apart_and_the_author_may_choose_to_stop(tmp_path):
    def rules(world, pads, ctx):
        step(world, pads, ctx)
        world.ships[1].hp += ctx.frame == 67

    guest, event = desynced(tmp_path, rules, on_desync="stop")
    assert not event.rerun_agrees and "one of the states 61 to 75" in event.message and event.report.exists()
    assert (guest.ending.reason, guest.stats.repairs) == (rt.Reason.DESYNC, 0)
    assert (
        "the guest's code or platform is the odd one"
        in retick("replay", "verify", f"{GAMES}:SHOOTER", event.report)[1]
    )


def test_the_names_of_fields_reach_the_host_as_they_are():
    class Town(rt.State):
        monks: int
        heretics: int

    def town(count):
        def rules(world, pads, ctx):
            world.monks = world.heretics = count * (ctx.frame == 14)

        return rt.Game("town", state=Town, input=Pad, step=rules)

    table = Table(town(1), guests=0, players=2, frames=30)
    table.peers.append(table.network.join(town(2)))
    table.run()
    assert "; heretics is 2 there and 1 on the host" in table.of(table.host, rt.Desynced)[0].message


def test_diff_shows_profiles_as_fields(tmp_path):
    for name, pick in (("a", Pick(name="Ann", power=2)), ("b", Pick(name="Bo", power=3))):
        log = rt.Log(GENERAL, players=2, profiles=[None, pick])
        log.append([None, None])
        log.save(tmp_path / name)
    assert report("replay", "diff", f"{GAMES}:GENERAL", tmp_path / "a", tmp_path / "b")["differences"] == [
        {"path": "ctx.profiles[1].name", "first": "Ann", "second": "Bo"},
        {"path": "ctx.profiles[1].power", "first": 2, "second": 3},
    ]
