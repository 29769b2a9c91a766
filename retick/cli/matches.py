"""The commands that play a match on real sockets: match, host and join."""

import os
import sys
import tempfile
import time
import warnings
from typing import Annotated, Any, NoReturn

import typer
from typer import Argument, Option

from .. import start
from ..arguments import DEFAULT_TIMEOUT_S, DEFAULT_WINDOW
from ..files import DEFAULT_REPORTS
from ..net.events import Desynced, HostChanged, Reason
from ..net.transports.link import Link
from ..peer import Peer
from ..resuming import resumption
from ..testing.headless import Headless
from ..testing.loading import GameName
from ..testing.reports import match_report, peer_report
from . import options as o
from .match_files import files_of, replacing_traces, spare_the_game
from .output import BAD_INPUT, FAILED, Output
from .plans import plan_of
from .processes import checked_transport, run_processes
from .saving import DEFAULT_EVERY_S, Saver, stop_requests
from .worker import describe, summary

_DEMO = {"rtt": 100.0, "corrupt": ["2@300"]}


def match(
    context: typer.Context,
    game: o.OptionalGame = "swarm",
    peers: o.Peers = None,
    frames: o.Frames = 600,
    seed: o.Seed = None,
    settings: o.Settings = None,
    json: o.Json = False,
    rtt: o.Rtt = 0,
    jitter: o.Jitter = 0,
    loss: o.Loss = 0,
    link: o.LinkKind = "tcp",
    delay: o.DelayText = "auto",
    max_prediction: o.Window = DEFAULT_WINDOW,
    late: o.LateText = None,
    timeout: o.Timeout = DEFAULT_TIMEOUT_S,
    corrupt: o.Corruptions = None,
    outage: o.Outages = None,
    freeze: o.Freezes = None,
    drift: o.Drifts = None,
    pause: o.Pauses = None,
    record: o.Record = None,
    trace: o.Trace = None,
    overwrite: o.Overwrite = False,
    desync_reports: o.Reports = DEFAULT_REPORTS,
    thin: o.ThinPeers = None,
    transport: Annotated[
        str, Option(metavar="zmq|udp|relay", help="ZeroMQ, QUIC, or QUIC by way of a relay of its own.")
    ] = "zmq",
    migrate: o.Migrate = False,
    kill: o.Kills = None,
) -> None:
    """Play a headless match: real processes, on loopback, in real time.

    With no arguments at all this is the demo, which adds 100 ms of round trip and corrupts one guest.
    """
    out = Output(json)
    name = GameName(game, tuple(settings or ()))
    demo = sys.argv[1:] == ["match"]
    with out.guarded(BAD_INPUT):
        loaded = name.load()
        plan = plan_of(context.params | (_DEMO if demo else {}), loaded.max_players)
        plan.check(loaded)
        transport = checked_transport(o.word(transport))
        files = files_of(context.params)
        if demo:  # it outlives the demo, for the command that is printed
            files[1]["desync_reports"] = tempfile.mkdtemp(prefix="retick-demo-")
    out.notes.print(
        f"{loaded.name}: {plan.peers} processes, {plan.frames} frames at {loaded.fps} Hz, "
        f"{plan.link.rtt_ms:g} ms of added round trip, seed {plan.seed}"
    )
    if demo:
        out.notes.print("peer 2's state will be corrupted on frame 300")
    with out.guarded(FAILED), replacing_traces(files), out.progress(plan.frames, "frame") as show:
        report = run_processes(loaded, name, plan, transport, files, show, out.notes.print)
    out.report(report)


def _attend(
    out: Output, name: GameName, peer: Peer[Any, Any], frames: int | None, saver: Saver | None = None
) -> NoReturn:
    """Play until the match ends or the process is told to stop, and report."""
    player = Headless(peer)
    failures: list[str] = []
    invites = out.notes if out.as_json else out.results

    def note(line: str) -> None:
        out.notes.print(f"{time.strftime('%H:%M:%S')} {line}")

    with out.guarded(FAILED):
        with stop_requests() as stopped, peer, out.progress(frames, "frame") as show:
            if peer.number == 0:  # only now, so that a signal in answer to it stops the host cleanly
                invites.print(f"invite: {peer.invite}")
            while peer.running and not stopped:
                for event in player.tick():
                    if line := describe(event, name):
                        note(line)
                        if isinstance(event, Desynced) and peer.number == peer.host:
                            failures.append(line)
                    if isinstance(event, HostChanged) and event.peer == peer.number:
                        invites.print(f"invite: {peer.invite}")
                if saver and (line := saver.tick(peer)):
                    note(line)
                if peer.confirmed_frame and not peer.frame % 10:
                    show(f"peer {peer.number}", peer.confirmed_frame, summary(peer))
                peer.wait()
            if saver and (line := saver.save(peer)):
                note(line)
        ending = peer.ending
        assert ending
        if (peer.number is None or ending.reason is Reason.REFUSED) and not stopped:
            out.fail(BAD_INPUT if ending.reason is Reason.REFUSED else FAILED, ending.message)
        entry = peer_report(peer, os.getpid(), peer.ending)
        report = match_report(peer.log, [entry], endings=(Reason.FINISHED, Reason.LEFT))
        if peer.host:
            report["host"] = peer.host
        report["warnings"] = list(player.warnings.values())
    if saver and saver.failure:
        failures.append(saver.failure)
    if failures:
        report["ok"] = False
        report["failures"] += failures
    out.report(report)


def host(
    context: typer.Context,
    game: o.GameArgument,
    address: o.Address = None,
    advertise: o.Advertise = None,
    players: Annotated[
        int | None, Option(metavar="N", help="How many seats there are: 2 unless given.")
    ] = None,
    seats: o.Seats = 0,
    frames: Annotated[int | None, Option(metavar="N", help="End after this many frames.")] = None,
    seed: o.Seed = None,
    settings: o.Settings = None,
    json: o.Json = False,
    timeout: o.Timeout = DEFAULT_TIMEOUT_S,
    delay: o.DelayText = "auto",
    max_prediction: o.Window = DEFAULT_WINDOW,
    late: o.LateText = None,
    min_players: Annotated[
        int | None, Option(metavar="N", help="Begin with this many; more can drop in.")
    ] = None,
    bots: Annotated[bool, Option("--bots", help="Let bots play the empty seats.")] = False,
    ready_up: Annotated[bool, Option("--ready-up", help="Wait until every player is ready.")] = False,
    rematch: Annotated[bool, Option("--rematch", help="Go back to the lobby after each match.")] = False,
    record: o.Record = None,
    trace: o.Trace = None,
    overwrite: o.Overwrite = False,
    resume: Annotated[str | None, Option(metavar="FILE", help="Go on from this save or replay.")] = None,
    frame: Annotated[int | None, Option(metavar="N", help="Resume from this state, not the last.")] = None,
    when_empty: Annotated[
        str, Option(metavar="play|end|lobby", help="What to do once every player has left.")
    ] = "play",
    identity: o.Identity = None,
    save: Annotated[
        str | None, Option(metavar="FILE", help="Save the match at intervals, and on stopping.")
    ] = None,
    save_every: Annotated[
        float | None, Option(metavar="SECONDS", help=f"How often to save: {DEFAULT_EVERY_S} unless given.")
    ] = None,
    relay: o.Relay = None,
    relay_token: o.RelayToken = None,
    migrate: o.Migrate = False,
) -> None:
    """Host a match without a window, and print its invite."""
    out = Output(json)
    name = GameName(game, tuple(settings or ()))
    with out.guarded(BAD_INPUT):
        loaded = name.load()
        spare_the_game(context.params)
        if frame is not None and resume is None:
            raise ValueError("--frame goes with --resume")
        if save_every is not None and save is None:
            raise ValueError("--save-every goes with --save")
        with warnings.catch_warnings(record=True) as doubts:
            warnings.simplefilter("always", RuntimeWarning)
            saved: Any = None if resume is None else resumption(loaded, resume, frame=frame)
        for doubt in doubts:
            out.notes.print(f"warning: {doubt.message}", style="yellow")
        if players is None and saved is None:
            players = 2
        saver = None
        if save is not None:
            saver = Saver(save, DEFAULT_EVERY_S if save_every is None else save_every)
            saver.check(overwrite, resume, [record, identity])
        peer = start.host(
            loaded,
            o.address_of(address),
            **o.relay_of(context.params),
            advertise=advertise,
            identity=identity,
            players=players,
            resume=saved,
            record=record,
            trace=trace,
            overwrite=overwrite,
            seats=seats,
            frames=frames,
            seed=seed,
            timeout_s=timeout,
            delay=o.delay_of(delay),
            max_prediction=max_prediction,
            late=o.word(late),
            min_players=min_players,
            bots=bots,
            ready_up=ready_up,
            rematch=rematch,
            migrate=migrate,
            when_empty=o.word(when_empty),
        )
    _attend(out, name, peer, frames, saver)


def join(
    context: typer.Context,
    game: o.GameArgument,
    invite: Annotated[
        list[str], Argument(metavar="INVITE", help="What the host printed.", show_default=False)
    ],
    seats: o.Seats = 1,
    settings: o.Settings = None,
    json: o.Json = False,
    timeout: o.Timeout = DEFAULT_TIMEOUT_S,
    rtt: o.Rtt = 0,
    jitter: o.Jitter = 0,
    loss: o.Loss = 0,
    link: o.LinkKind = "tcp",
    delay: o.DelayText = "auto",
    identity: o.Identity = None,
    record: o.Record = None,
    trace: o.Trace = None,
    overwrite: o.Overwrite = False,
    desync_reports: o.Reports = DEFAULT_REPORTS,
    on_desync: Annotated[str, Option(metavar="repair|stop", help="What a desync does.")] = "repair",
    seat: Annotated[int | None, Option(metavar="N", help="Ask for this seat, counted from 0.")] = None,
    thin: Annotated[bool, Option("--thin", help="Join without running the game.")] = False,
    relay: o.Relay = None,
    relay_token: o.RelayToken = None,
) -> None:
    """Join a match without a window, and let a bot play."""
    out = Output(json)
    name = GameName(game, tuple(settings or ()))
    with out.guarded(BAD_INPUT):
        spare_the_game(context.params)
        added = o.link_of(context.params)
        peer = start.join(
            name.load(),
            " ".join(invite),
            **o.relay_of(context.params),
            seats=seats,
            seat=seat,
            thin=thin,
            timeout_s=timeout,
            delay=o.delay_of(delay),
            identity=identity,
            record=record,
            trace=trace,
            overwrite=overwrite,
            desync_reports=desync_reports,
            on_desync=o.word(on_desync),
            link=None if added == Link() else added,
        )
    _attend(out, name, peer, None)
