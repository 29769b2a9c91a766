"""`simulate`, `soak` and `match` with hosts that die, leave and are cut off."""

import mutants
import pytest
from clikit import report, retick
from games import tally

import retick as rt
from retick.cli.plans import flags_of
from retick.net.authority.door import MATCH_IS_OVER
from retick.net.authority.inheritance import Reception
from retick.net.succession.succession import Succession
from retick.testing import Failed, Join, Kill, Leave, Partition, simulate, soak
from retick.testing.loading import GameName
from retick.testing.upheavals import random_upheaval


def test_a_short_soak_of_migration():
    results = [soak.play(mutants.TALLY, seed, 120, migrate=True) for seed in range(20)]
    assert [result for result in results if result["failures"]] == []
    totals = soak.summary(results)
    assert totals["host_changes"] > 7 and totals["forks"]


def test_the_printed_command_plays_the_same_match():
    plans = (random_upheaval(tally(), seed, 120) for seed in range(100))
    plan = next(plan for plan in plans if any(fault.others for fault in plan.of(Partition)) and plan.of(Kill))
    found = report("simulate", mutants.TALLY.text, *flags_of(plan))
    played = soak.play(mutants.TALLY, plan.seed, 120, migrate=True)
    assert sum(peer["lost_messages"] for peer in found["peers"]) == played["lost_messages"] > 0


def test_the_report_names_the_host_and_excuses_the_dead():
    found = simulate(tally(), peers=4, frames=150, migrate=True, faults=[Kill(0, 20), Leave(1, 90)])
    assert found["host"] > 1 and found["host_changes"] >= 1 and not found["forks"]
    assert [peer["excused"] for peer in found["peers"]] == [True, True, False, False]
    assert simulate(tally(), peers=2, frames=60, migrate=True, faults=[Kill(0, 20)])["forks"] == 1


def test_the_table_marks_the_last_host():
    flags = "--peers=3", "--frames=60", "--seed=1", "--migrate", "--kill=0@20"
    host = report("simulate", mutants.TALLY.text, *flags)["host"]
    table = retick("simulate", mutants.TALLY.text, *flags)[1]
    assert host and f"peer {host} (host)" in table and table.count("(host)") == 1


def test_a_fork_in_spite_of_a_majority_fails(monkeypatch):
    monkeypatch.setattr(Succession, "_campaign", lambda *arguments: None)
    with pytest.raises(Failed, match="forked, though it could reach peer"):
        simulate(tally(), peers=3, frames=60, migrate=True, faults=[Kill(0, 20)])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--kill 0@10", "needs migrate"),
        ("--migrate --peers 2 --kill 0@10 --kill 1@20", "none would finish"),
        ("--migrate --partition 1@10+100:1", "cut off from itself"),
        ("--migrate --partition 1@10", "--partition takes PEER@FRAME+MS"),
    ],
)
def test_a_plan_that_cannot_be_played_is_explained(flags, words):
    status, _, error = retick("simulate", "tag", *flags.split())
    assert status == 2 and words in " ".join(error.split())


def test_real_processes_outlive_a_killed_host():
    found = report("match", mutants.TALLY.text, "--peers=3", "--frames=120", "--migrate", "--kill=0@70")
    assert found["ok"] and found["host"] and not found["forks"]
    assert [peer["confirmed_frame"] for peer in found["peers"][1:]] == [120, 120]


def test_a_thin_client_that_gets_each_state_before_its_own_tick_still_takes_its_seat():
    result = soak.play(GameName(mutants.TALLY.text, ("fps=10",)), 4423, 50, migrate=True)
    assert result["failures"] == [] and result["frames"] == 50


@pytest.mark.parametrize("seed", [4748, 4953])
def test_a_guest_that_calls_a_host_as_it_leaves_with_no_heir_is_stranded(seed):
    result = soak.play(mutants.TALLY, seed, 120, migrate=True)
    assert result["failures"] == [] and result["stranded"] == 2


def test_a_host_that_has_an_heir_must_not_tell_a_caller_that_the_match_is_over(monkeypatch):
    def play():
        faults = [Leave(0, 40), Join(3, 40)]
        return simulate(tally(), peers=4, frames=150, link=rt.Link(rtt_ms=200), migrate=True, faults=faults)

    assert not play()["peers"][3]["excused"]
    greet = Reception.greet

    def refuse(self, now, guest, hello, play):
        if self._local.session.ending:
            self._door.dismiss(guest, rt.Reason.REFUSED, MATCH_IS_OVER)
        else:
            greet(self, now, guest, hello, play)

    monkeypatch.setattr(Reception, "greet", refuse)
    with pytest.raises(Failed, match="the match is over"):
        play()
