"""Traces, and their picture."""

import json
import re

import numpy as np
import pytest
from clikit import report
from netkit import Table

import retick as rt
from retick.cli.traces import flights, news, pauses, read_traces


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The peers' clocks are a long way apart, and two of them drift."""
    path = tmp_path_factory.mktemp("traces")
    flags = "simulate tag --peers 3 --rtt 100 --seed 1 --drift 1:3 --drift 2:-2"
    flags += " --outage 2@200+400 --corrupt 1@300"
    return path, report(*flags.split(), "--trace", path)["peers"]


def test_traces_land_on_the_hosts_clock_and_agree_with_the_report(folder):
    traces, warnings = read_traces(folder[0])
    assert not warnings
    for sender, receiver, rows in flights(traces):
        hops = 1 + bool(sender and receiver)
        assert (
            len(rows) > 500 and 0.05 * hops - 0.005 < np.median(rows[:, 2] - rows[:, 1]) < 0.05 * hops + 0.02
        )
    for trace, peer in zip(traces, folder[1], strict=True):
        assert trace.events["substituted"][:, 2].sum() == peer["substituted_inputs"]
        assert len(trace.events["repair"]) == peer["repairs"] and len(trace.events["checkpoint"]) > 30
        assert (
            trace.events["rollback"][:, 2].max() == peer["max_rollback"]
            and trace.events["rollback"][:, 3].max() > 2
        )


def test_plot_draws_a_picture_and_exports_for_perfetto(folder, tmp_path):
    picture, chrome = tmp_path / "a.png", tmp_path / "a.json"
    assert report("plot", folder[0], "--out", picture, "--frames", "180 - 260")["peers"] == [0, 1, 2]
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert "already exists" in report("plot", folder[0], "--out", picture, status=2)["error"]
    assert (
        "hold the frames"
        in report("plot", folder[0], "--out", chrome, "--frames", "9000-", status=2)["error"]
    )
    report("plot", folder[0], "--out", chrome)
    events = json.loads(chrome.read_text())["traceEvents"]
    starts, ends = ({event["id"] for event in events if event["ph"] == phase} for phase in "sf")
    assert starts == ends and len(starts) > 3000 and {event["pid"] for event in events} == {1, 2, 3}


def test_a_cut_trace_is_read_with_a_warning_and_a_foreign_one_is_refused(folder, tmp_path):
    (tmp_path / "a.trace").write_bytes((folder[0] / "peer-1.trace").read_bytes()[:20_001] + b"[")
    traces, warnings = read_traces(tmp_path)
    assert len(traces[0].events["step"]) > 50 and "cut short" in warnings[0]
    (tmp_path / "b.trace").write_text("hello")
    assert "not a retick trace" in report("plot", tmp_path, "--out", tmp_path / "x.png", status=2)["error"]
    assert "already holds traces" in report("simulate", "tag", "--trace", folder[0], status=2)["error"]


def test_a_rematch_can_be_chosen(tmp_path):
    table = Table(frames=20, rematch=True, trace=tmp_path)
    for count in (1, 2):
        table.run(until=lambda count=count: len(table.of(table.host, rt.MatchEnded)) == count)
        for peer in table.peers:
            peer.ready()
    table.host.close()
    assert "2 matches" in read_traces(tmp_path)[1][0]
    assert read_traces(tmp_path, 2)[0][0].seed == table.host.log.seed != read_traces(tmp_path, 1)[0][0].seed


def test_pauses_joins_and_leaves_are_marked_once_each(tmp_path):
    flags = "simulate tag --peers 3 --rtt 100 --seed 1 --join 2@100 --pause 1@200+1500 --leave 1@450"
    report(*flags.split(), "--trace", tmp_path)
    traces, _ = read_traces(tmp_path)
    ((joined, who),), ((left, whom),) = news(traces, "join"), news(traces, "leave")
    ((start, end, pauser),) = pauses(traces)
    assert (who, pauser, whom) == (2, 1, 1) and 1.3 < end - start < 2.2
    assert [joined, start, left - (end - start)] == pytest.approx([100 / 60, 200 / 60, 450 / 60], abs=0.25)
    steps = traces[0].events["step"][:, 0]
    assert not ((start + 0.02 < steps) & (steps < end)).any()
    for frames, shown in (
        ("0-", ["peer 2 joins", "peer 1 pauses", "peer 1 leaves"]),
        ("400-", ["peer 1 leaves"]),
    ):
        report("plot", tmp_path, "--out", tmp_path / "a.svg", "--frames", frames, "--overwrite")
        assert sorted(re.findall(r"peer \d [a-z]+s\b", (tmp_path / "a.svg").read_text())) == sorted(shown)
