"""`simulate` and `soak`."""

import json
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import broken
import mutants
import pytest
from clikit import finish, report, retick, start
from games import GENERAL, SHOOTER, Rules, shooter
from typer.testing import CliRunner

import retick as rt
from retick.cli import trials
from retick.cli.app import app
from retick.cli.plans import flags_of
from retick.examples import duel, tag
from retick.testing import Corrupt, Failed, Join, Kick, Leave, Outage, Relink, Restart, simulate, soak
from retick.testing.headless import Headless
from retick.testing.loading import GameName
from retick.testing.plan import Plan, random_plan
from retick.testing.virtual import VirtualMatch

TESTS = Path(__file__).parents[1]
FRAGILE = """
import os, pathlib, sys
sys.path.insert(0, {tests!r})
import games

def step(world, pads, ctx):
    mark = pathlib.Path({mark!r})
    if ctx.frame == 20 and not mark.exists():
        mark.touch()
        os._exit(9)
    games.step(world, pads, ctx)

game = games.shooter(step=step)
"""


def test_equal_seeds_give_identical_reports():
    flags = (
        "simulate tag --rtt 120 --jitter 20 --loss 5 --corrupt 1@50 --outage 2@90+300:up --frames 200 --json"
    )
    first, again, other = (retick(*flags.split(), "--seed", seed)[1] for seed in (7, 7, 8))
    assert first == again != other
    found = json.loads(first)
    assert found["ok"] and found["frames"] == 200 and found["peers"][1]["repairs"] == 1
    assert found["peers"][2]["substituted_inputs"] and all(peer["rollbacks"] for peer in found["peers"])


def test_simulate_fails_a_game_that_breaks_the_law_and_a_match_that_cannot_go_on():
    with pytest.raises(Failed, match="another state"):
        simulate(broken.clock, peers=2, frames=60)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Failed, match="made no progress"):
        patch.setattr(Headless, "_inject", lambda self, fault: self.peer.pause())
        simulate(SHOOTER, peers=2, frames=200, faults=[Outage(1, 50, 100)])
    link = rt.Link(rtt_ms=80, loss_percent=10, kind="datagram")
    assert simulate(SHOOTER, frames=90, link=link, faults=[Corrupt(3, 9)])["peers"][3]["lost_messages"]


@pytest.mark.parametrize("seed", range(30))
def test_a_short_soak(seed):
    found = VirtualMatch(SHOOTER, random_plan(SHOOTER, seed, 300)).run()
    assert (found["failures"], found["frames"]) == ([], 300)


def test_a_guest_that_takes_its_seat_with_all_its_last_inputs_at_once_still_finishes():
    assert VirtualMatch(tag.game, random_plan(tag.game, 533, 300)).run()["failures"] == []


def test_the_match_runs_on_for_a_guest_whose_outage_tcp_stretches_past_the_timeout():
    link, faults = rt.Link(rtt_ms=300), (Outage(2, 400, 2800),)
    found = VirtualMatch(
        GENERAL, Plan(peers=3, frames=600, seed=1, link=link, timeout_s=3, faults=faults)
    ).run()
    assert (found["failures"], found["frames"]) == ([], 600) and found["extra_frames"]
    guest = found["peers"][2]
    assert (guest["ended"], guest["excused"]) == ("finished", False) and guest["first_frame"] > 600


def test_simulate_plays_with_the_settings_given():
    plain, other = (simulate(GENERAL, peers=2, frames=30, settings=rules) for rules in (None, Rules(tiles=3)))
    assert plain["offline_checksum"] != other["offline_checksum"]


def test_a_failing_seed_prints_the_command_that_repeats_it():
    found = report(
        "soak", f"{TESTS}/broken.py:closure", "--matches", 2, "--frames", 90, "--seed", 3, status=1
    )
    failed = found["failed"][0]
    assert report(*shlex.split(failed["command"])[1:], status=1)["failures"] == failed["failures"]


def fragile(folder):
    (folder / "fragile.py").write_text(FRAGILE.format(tests=str(TESTS), mark=str(folder / "died")))
    return GameName(str(folder / "fragile.py"))


def test_a_lost_process_loses_no_result(tmp_path):
    found = list(soak.results(partial(soak.local_pool, 2), fragile(tmp_path), range(6), 40))
    assert sorted((result["seed"], result["frames"]) for result in found) == [(seed, 40) for seed in range(6)]
    assert (tmp_path / "died").exists()


def test_a_dask_cluster_plays_the_matches_and_survives_a_lost_worker(tmp_path):

    address, dask = tmp_path / "scheduler.json", [sys.executable, "-m", "dask"]
    shared = [
        "--scheduler-file",
        address,
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
    ]

    def launch(*command):
        return subprocess.Popen([*dask, *command, *shared], cwd=tmp_path, stderr=subprocess.DEVNULL)

    cluster = [launch("scheduler", "--port=0")]
    try:
        while not (address.exists() and address.read_text().endswith("}")):
            assert cluster[0].poll() is None
            time.sleep(0.1)
        flags = (
            "--matches=6",
            "--frames=40",
            "--scheduler",
            json.loads(address.read_text())["address"],
            "--json",
        )
        soaking = start("soak", fragile(tmp_path).text, *flags)
        assert any("has no workers; waiting for one" in line for line in soaking.stderr)
        cluster += [launch("worker", "--no-nanny", "--nthreads=1") for _ in range(2)]
        status, out, err = finish(soaking)
        assert (status, json.loads(out)["frames"]) == (0, 240), err
        assert sorted(worker.poll() or 0 for worker in cluster[1:]) == [0, 9]
    finally:
        for process in cluster:
            process.kill()
            process.wait()


def test_every_planted_fault_still_fits_the_code():
    for mutant in mutants.MUTANTS.values():
        with mutants.planted(mutant):
            assert getattr(mutant.owner, mutant.method).__code__.co_filename == "<planted>"
    assert len(mutants.MUTANTS) >= 10


@pytest.mark.parametrize(
    ("mutant", "options", "words"),
    [
        ("drop-ins are refused", {"faults": [Join(2, 30)]}, "peer 2 stopped on frame 0: the host refused"),
        ("spectators are refused", {"spectators": 1}, "peer 3 stopped on frame 0: the host refused"),
        ("a drop-in is never sent the match", {"faults": [Join(2, 59)]}, "peer 2 was not in step 20 s after"),
        ("a reconnection loses its seat", {"faults": [Restart(1, 20, 100)]}, "peer 1 was not in step"),
        ("a guest is kicked unasked", {"frames": 200}, "dropped its guest 1 unasked: kicked"),
    ],
)
def test_nobody_is_excused_for_having_been_planned_to_be_away(mutant, options, words):
    options = {"peers": 3, "frames": 60} | options
    assert not any(peer["excused"] for peer in simulate(SHOOTER, **options)["peers"])
    with mutants.planted(mutants.MUTANTS[mutant]), pytest.raises(Failed, match=words):
        simulate(SHOOTER, **options)


def test_the_match_runs_on_for_a_guest_that_comes_at_the_last_moment_and_its_files_are_written_once(tmp_path):
    found = report("simulate", "tag", "--frames=60", "--peers=3", "--join=2@60", "--trace", tmp_path)
    assert found["frames"] == 60 and len(list(tmp_path.iterdir())) == 3
    assert {(peer["confirmed_frame"], peer["excused"]) for peer in found["peers"]} == {
        (60 + found["extra_frames"], False)
    }


def test_only_a_guest_that_really_could_not_be_there_is_excused():
    def rules(world, pads, ctx):
        if ctx.frame == 100:
            ctx.finish()

    faults = [Leave(1, 20), Kick(2, 40), Restart(3, 90, 2000), Restart(4, 10, 100)]
    found = simulate(shooter(step=rules), peers=5, faults=faults)
    assert [peer["excused"] for peer in found["peers"]] == [False, True, True, True, False]
    assert [peer["ended"] for peer in found["peers"]] == ["finished", "left", "kicked", "refused", "finished"]


def test_thin_clients_rematches_a_busy_lobby_and_a_changing_link_really_happen():
    options = {"thin": [1], "matches": 2, "busy_lobby": True, "faults": [Relink(2, 10, 150, 5, 2000)]}
    found = simulate(GENERAL, peers=3, frames=120, seed=4, link=rt.Link(rtt_ms=20), **options)
    _, thin, moved = found["peers"]
    assert (found["seed"], thin["rollbacks"], thin["lost_messages"]) == (5, 0, 0)
    assert thin["states_received"] > 100 and moved["rtt_ms"] > 140 and moved["lost_messages"]


def test_the_soak_draws_every_kind_of_trouble_and_its_flags_give_the_same_plan(monkeypatch):
    plans, parsed = [random_plan(tag.game, seed, 600) for seed in range(50)], []
    assert len({type(fault) for plan in plans for fault in plan.faults}) == 10
    for feature in (
        lambda p: p.thin,
        lambda p: p.matches > 1,
        lambda p: p.busy_lobby,
        lambda p: p.spectators,
    ):
        assert sum(bool(feature(plan)) for plan in plans) >= 5
    monkeypatch.setattr(trials, "VirtualMatch", lambda game, plan, extra: parsed.append(plan))
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    for plan in plans:
        CliRunner().invoke(app, ["simulate", "tag", *flags_of(plan)])
        assert replace(parsed[-1], faults=set(parsed[-1].faults)) == replace(plan, faults=set(plan.faults))


def test_a_corruption_that_lands_in_a_rematch_is_known_to_be_injected():
    """The guest misses the first match, and loads the second and passes frame 90 of it in one tick."""
    plan = soak.plan_for(duel.game, 3030, 120, False)
    match = VirtualMatch(duel.game, plan)
    match.play()
    assert plan.matches == 2 and match.runners[1].peer.stats.repairs == 1
    assert not any("another state" in failure for failure in match.report()["failures"])
    assert VirtualMatch(duel.game, plan).run()["ok"]
