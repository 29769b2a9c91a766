"""Players are told when their settings do not suit their link, and the advice works."""

import re

import pytest
from clikit import retick
from games import SHOOTER
from netkit import Table

import retick as rt
from retick.testing import Freeze, Outage, simulate

FAR = rt.Link(rtt_ms=200)


def played(**options):
    return simulate(SHOOTER, **{"peers": 3, "frames": 300, "link": FAR} | options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"delay": 2, "max_prediction": 8}, "come too late and are replaced"),
        ({"delay": 2, "max_prediction": 8, "thin": [1]}, "come too late and are replaced"),
        ({"delay": 0, "max_prediction": 0, "late": "wait", "link": rt.Link(rtt_ms=400)}, "of its speed"),
    ],
)
def test_each_cure_that_the_report_names_works(options, words):
    warning = played(**options)["warnings"][0]
    assert words in warning and "peer 1" in warning
    delay, window = re.search(r"a delay of (\d+) or 'auto'.*max_prediction to (\d+)", warning).groups()
    for cure in ({"delay": int(delay)}, {"delay": "auto"}, {"max_prediction": int(window)}):
        report = played(**options | cure)
        assert not report["warnings"] and max(peer["substituted_inputs"] for peer in report["peers"]) < 10


@pytest.mark.parametrize("late", ["wait", "deadline"])
@pytest.mark.parametrize(
    "fault",
    [Outage(1, 50, 4000, "up"), Outage(1, 50, 4000, "down"), Freeze(1, 50, 4000), Freeze(0, 50, 4000)],
)
def test_an_outage_or_a_freeze_is_not_blamed_on_the_settings(fault, late):
    assert played(faults=[fault], late=late, frames=500)["warnings"] == []


def test_the_player_is_told_once():
    table = Table(guests=1, players=3, max_prediction=8, frames=600)
    far = table.join(link=FAR, delay=2)
    table.run()
    (event,) = table.of(far, rt.Lagging)
    assert event.peer == far.number and table.of(table.host, rt.Lagging) == [event]


def test_the_command_does_not_just_print_ok():
    status, out, _ = retick(*["simulate", "tag", "--peers=3", "--rtt=200", "--delay=2", "--max-prediction=8"])
    assert status == 0 and "warning: " in out and "Give it a delay of" in out and "OK" not in out
