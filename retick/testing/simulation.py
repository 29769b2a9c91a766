"""`simulate`: a planned match in virtual time, as a test."""

from __future__ import annotations

from collections.abc import Sequence

from ..arguments import DEFAULT_WINDOW, Late
from ..controls import Delay
from ..net.transports.link import Link
from ..sim.game import Game
from ..sim.schema.forms import Settings
from .failed import Failed
from .faults import Fault
from .plan import Plan
from .report_keys import MatchReport
from .virtual import VirtualMatch


def rehearsed(game: Game, plan: Plan) -> Plan:
    """The plan with all the extra frames that it needs, so that a match that writes files is played once."""
    while plan.faults or plan.spectators:
        match = VirtualMatch(game, plan)
        match.play()
        if not (longer := match.longer_plan()):
            break
        plan = longer
    return plan


def simulate(
    game: Game,
    *,
    peers: int | None = None,
    spectators: int = 0,
    frames: int = 600,
    seed: int = 0,
    settings: Settings | None = None,
    link: Link | None = None,
    delay: Delay = "auto",
    max_prediction: int = DEFAULT_WINDOW,
    late: Late | None = None,
    faults: Sequence[Fault] = (),
    thin: Sequence[int] = (),
    matches: int = 1,
    busy_lobby: bool = False,
    migrate: bool = False,
    focus: Sequence[int] = (),
) -> MatchReport:
    """Play a match of bots in virtual time, with the real host and guest code, and return its report.

    It raises `Failed` if a confirmed state ever differs from the offline run, or if a peer is not back in
    step soon after the faults have stopped. `thin` names the guests that are thin clients, and `focus`
    the peers that predict with one. Equal arguments give equal reports.
    """
    plan = Plan(
        peers=min(4, getattr(game, "max_players", 4)) if peers is None else peers,
        spectators=spectators,
        frames=frames,
        seed=seed,
        settings=settings,
        link=link or Link(),
        delay=delay,
        max_prediction=max_prediction,
        late=late,
        faults=tuple(faults),
        thin=tuple(thin),
        matches=matches,
        busy_lobby=busy_lobby,
        migrate=migrate,
        focus=tuple(focus),
    )
    report = VirtualMatch(game, plan).run()
    if not report["ok"]:
        raise Failed("\n".join(report["failures"]), report)
    return report
