"""The commands that test a game without a network: check, simulate and soak."""

import secrets
import shlex
from functools import partial
from typing import Annotated, Any

import typer
from typer import Option

from ..arguments import DEFAULT_TIMEOUT_S, DEFAULT_WINDOW
from ..sim.origin import origin_of, seed_of
from ..sim.schema.declare import whole_number
from ..testing import determinism
from ..testing import soak as soaking
from ..testing.fresh import Source
from ..testing.loading import GameName
from ..testing.simulation import rehearsed
from ..testing.virtual import VirtualMatch
from . import options as o
from .match_files import files_of, replacing_traces
from .output import BAD_INPUT, FAILED, Output
from .plans import flags_of, plan_of


def check(
    game: o.GameArgument,
    players: Annotated[
        int | None, Option(metavar="N", help="The seats to fill: 3, or all there are.")
    ] = None,
    frames: o.Frames = determinism.DEFAULT_FRAMES,
    seed: Annotated[int, Option(metavar="N", help="The seed of the match and of its inputs.")] = 0,
    save: Annotated[str, Option(metavar="DIR", help="Where a failure's inputs are saved.")] = ".",
    settings: o.Settings = None,
    json: o.Json = False,
) -> None:
    """Find out whether a game is deterministic, and if not, where and why."""
    out = Output(json)
    name = GameName(game, tuple(settings or ()))
    with out.guarded(BAD_INPUT):
        loaded = name.load()
        origin_of(loaded, 1 if players is None else players, seed)
        whole_number("frames", frames, 1, 1 << 20)
    with out.guarded(FAILED), out.progress(None, "trial") as show:
        report = determinism.examine(
            loaded,
            Source.of(loaded, name.load),
            players=players,
            frames=frames,
            seed=seed,
            save=save,
            progress=lambda done, total, trial: show(loaded.name, done, trial, total),
        )
    if report["ok"] and not json:
        out.results.print("\n".join(f"same with {name}" for name in dict.fromkeys(report["passed"])))
        for claim in (*report["thin_clients"], *report["focus"]):
            out.results.print(claim)
        size = f"{report['frames']} frames of {report['players']} players, seed {seed}"
        out.results.print(f"OK: {loaded.name} is deterministic over {size}", style="green")
    out.conclude(report)


def simulate(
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
    desync_reports: o.Reports = None,
    join: o.Joins = None,
    leave: o.Leaves = None,
    restart: o.Restarts = None,
    spectators: Annotated[int, Option(metavar="N", help="More peers, which only watch.")] = 0,
    kick: o.Kicks = None,
    relink: o.Relinks = None,
    bandwidth: o.Bandwidth = None,
    thin: o.ThinPeers = None,
    matches: Annotated[int, Option(metavar="N", help="Play this many, as rematches.")] = 1,
    busy_lobby: Annotated[
        bool, Option("--busy-lobby", help="Let lobby actions cross each other before each match.")
    ] = False,
    migrate: o.Migrate = False,
    kill: o.Kills = None,
    partition: o.Partitions = None,
    focus: Annotated[
        list[int] | None, Option(metavar="PEER", help="Let this peer predict with a focus that wanders.")
    ] = None,
) -> None:
    """Play a headless match in one process and in virtual time. A seed always gives the same report."""
    out = Output(json)
    with out.guarded(BAD_INPUT):
        loaded = GameName(game, tuple(settings or ())).load()
        plan = plan_of(context.params, loaded.max_players)
        plan.check(loaded)
        files = files_of(context.params)
    out.notes.print(f"{loaded.name}: {plan.peers} peers, {plan.frames} frames, seed {plan.seed}")
    with out.guarded(FAILED), replacing_traces(files), out.progress(plan.frames, "frame") as show:
        if record or trace or desync_reports:
            plan = rehearsed(loaded, plan)
        match = VirtualMatch(loaded, plan, lambda number: files[bool(number)])
        report = match.run(lambda frame: show(loaded.name, frame, ""))
    out.report(report)


def soak(
    game: o.GameArgument,
    matches: Annotated[int, Option(metavar="N", help="How many matches to play.")] = 100,
    frames: o.Frames = 600,
    seed: Annotated[
        int | None, Option(metavar="N", help="The first match's seed. Random unless given.")
    ] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Local processes: one for each core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Play on this Dask cluster.")] = None,
    settings: o.Settings = None,
    json: o.Json = False,
    migrate: Annotated[
        bool,
        Option("--migrate", help="Let hosts die, leave, freeze and be cut off, and guests take over."),
    ] = False,
) -> None:
    """Simulate many matches with random links and faults."""
    out = Output(json)
    name = GameName(game, tuple(settings or ()))
    with out.guarded(BAD_INPUT):
        loaded = name.load()
        first = secrets.randbits(32) if seed is None else seed_of(seed)
        seeds = range(first, seed_of(first + whole_number("matches", matches, 1, 10**7) - 1) + 1)
        soaking.plan_for(loaded, first, whole_number("frames", frames, 1, 1 << 40), migrate).check(loaded)
        count = None if workers is None else whole_number("workers", workers, 1, 1024)
        pool = partial(soaking.local_pool, count)
        if scheduler:
            pool = partial(soaking.dask_pool, scheduler, out.notes.print)
    out.notes.print(f"{loaded.name}: {matches} matches of {frames} frames, from seed {first}")
    found: list[dict[str, Any]] = []
    failed = 0
    with out.guarded(FAILED), out.progress(matches, "match") as show:
        for result in soaking.results(pool, name, seeds, frames, migrate):
            found.append(result)
            if result["failures"]:
                failed += 1
                flags = [f"--set={setting}" for setting in name.settings]
                flags += flags_of(soaking.plan_for(loaded, result["seed"], frames, migrate))
                result["command"] = shlex.join(["retick", "simulate", game, *flags])
                out.notes.print(
                    f"seed {result['seed']}: {result['failures'][0]}\n  {result['command']}", style="red"
                )
            show(loaded.name, len(found), f"{failed} failed")
    totals = soaking.summary(found)
    if not json:
        out.results.print(", ".join(f"{count:,} {key.replace('_', ' ')}" for key, count in totals.items()))
        out.results.print(
            f"{failed} of {matches} matches failed" if failed else f"OK: all {matches} matches kept the law"
        )
    bad = sorted((result for result in found if result["failures"]), key=lambda result: result["seed"])
    report = {
        "ok": not bad,
        "game": loaded.name,
        "seed": first,
        "matches": len(found),
        **totals,
        "failed": bad,
    }
    out.finish(FAILED if bad else 0, report)
