"""The plan of a headless match, with the faults to inject. Real processes and virtual time share it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from ..arguments import DEFAULT_TIMEOUT_S, DEFAULT_WINDOW, HostArguments, Late, match_of, options_of
from ..controls import Delay
from ..net.transports.link import Link
from ..sim.game import Game
from ..sim.numbers.rng import Random
from ..sim.schema.declare import whole_number
from ..sim.schema.forms import Settings
from .faults import (
    AtFrame,
    Corrupt,
    Drift,
    Fault,
    Freeze,
    Join,
    Kick,
    Kill,
    Lasting,
    Leave,
    Outage,
    Partition,
    Pause,
    Relink,
    Restart,
)

MAX_FAULT_MS = 600_000
MAX_DRIFT_PERCENT = 4
MAX_SPECTATORS = 128
MAX_MATCHES = 100


@dataclass(frozen=True, kw_only=True)
class Plan:
    peers: int
    frames: int
    seed: int
    spectators: int = 0
    settings: Settings | None = None
    link: Link = field(default_factory=Link)
    delay: Delay = "auto"
    max_prediction: int = DEFAULT_WINDOW
    late: Late | None = None
    timeout_s: float = DEFAULT_TIMEOUT_S
    faults: tuple[Fault, ...] = ()  # they befall the first match
    thin: tuple[int, ...] = ()  # the guests that are thin clients
    focus: tuple[int, ...] = ()  # the peers that predict with one
    matches: int = 1
    busy_lobby: bool = False  # lobby actions cross each other before each match
    migrate: bool = False
    extra_frames: int = 0  # how far each match runs on, for the sake of a guest that was away

    def of(self, kind: Any, peer: int | None = None) -> list[Any]:
        """The faults of one kind, for one peer or for all, in order of their frames."""
        found = (fault for fault in self.faults if isinstance(fault, kind) and peer in (None, fault.peer))
        return sorted(found, key=lambda fault: getattr(fault, "frame", 0))

    def drift(self, peer: int) -> float:
        return float(sum(fault.percent for fault in self.of(Drift, peer)))

    def host_options(self) -> dict[str, Any]:
        late = {fault.peer for fault in self.of(Join) if fault.peer < self.peers}
        return {
            "players": self.peers,
            "min_players": self.peers - len(late),
            "seed": self.seed,
            "frames": self.frames + self.extra_frames,
            "settings": self.settings,
            "delay": self.delay,
            "max_prediction": self.max_prediction,
            "late": self.late,
            "timeout_s": self.timeout_s,
            "rematch": self.matches > 1,
            "ready_up": self.busy_lobby,
            "migrate": self.migrate,
        }

    def check(self, game: Game) -> None:
        """Raise unless this plan can be played."""
        whole_number("spectators", self.spectators, 0, MAX_SPECTATORS)
        whole_number("matches", self.matches, 1, MAX_MATCHES)
        for peer in self.thin:
            whole_number("a thin client's peer number", peer, 1, self.peers + self.spectators - 1)
        for peer in self.focus:
            whole_number("the number of a peer with a focus", peer, 0, self.peers + self.spectators - 1)
        for fault in self.faults:
            self._check_fault(fault)
        if game.hide and self.of(Corrupt):
            raise ValueError(
                f"{game.name} has secrets, so its guests are thin clients with no state to corrupt"
            )
        if len({fault.peer for fault in self.of(Kill | Leave)}) == self.peers + self.spectators:
            raise ValueError("every peer is killed or leaves, so none would finish the match")
        options = self.host_options()
        match_of(game, options.pop("players"), 1, options)
        options_of(game, 1, options, HostArguments)

    def _check_fault(self, fault: Any) -> None:
        name = f"the {type(fault).__name__.lower()} fault"
        if not isinstance(fault, Fault):
            raise TypeError(f"{fault!r} is not a fault")
        if fault.peer == 0 and isinstance(fault, Kill | Leave):
            if not self.migrate:
                raise ValueError(f"peer 0 is the host, and the match ends with it; {name} needs migrate")
        elif fault.peer == 0 and not fault._for_host:
            raise ValueError(
                f"peer 0 is the host, which is right and present by definition; give {name} to a guest"
            )
        last = self.peers - 1
        if not isinstance(fault, Pause):  # which only a player may ask for
            last += self.spectators
        whole_number(f"the peer of {name}", fault.peer, 0, last)
        if isinstance(fault, AtFrame):
            whole_number(f"the frame of {name}", fault.frame, 0, self.frames)
        if isinstance(fault, Lasting):
            whole_number(f"the milliseconds of {name}", fault.ms, 1, MAX_FAULT_MS)
        for other in fault.others if isinstance(fault, Partition) else ():
            if whole_number(f"another peer of {name}", other, 0, last) == fault.peer:
                raise ValueError(f"peer {other} cannot be cut off from itself")
        if isinstance(fault, Outage | Partition) and fault.direction not in ("both", "up", "down"):
            raise ValueError(f"an outage's direction is both, up or down, not {fault.direction!r}")
        if isinstance(fault, Corrupt) and fault.peer in self.thin:
            raise ValueError(f"peer {fault.peer} is a thin client, which has no state of its own to corrupt")
        if isinstance(fault, Relink):
            fault._applied_to(self.link)
        if isinstance(fault, Drift) and not abs(self.drift(fault.peer)) <= MAX_DRIFT_PERCENT:
            raise ValueError(
                f"a clock may drift by {MAX_DRIFT_PERCENT}% at most, not {self.drift(fault.peer)}%"
            )


def _random_fault(rng: Random, peers: int, everyone: int, frames: int) -> Fault:
    guest = rng.between(1, everyone - 1)
    anyone = rng.below(everyone)
    frame = rng.below(frames + 1)
    early = rng.below(frames // 2 + 1)
    ms = rng.choice((50, 250, 700, 2000, 5000))
    direction = rng.choice(("both", "up", "down"))
    kinds: list[Fault] = [
        Corrupt(guest, frame),
        Outage(anyone, frame, ms, direction),  # type: ignore[arg-type]
        Freeze(anyone, frame, ms),
        Drift(anyone, rng.between(-3, 3)),
        Pause(rng.below(peers), frame, ms),
        Join(guest, early),
        Leave(guest, frame),
        Restart(guest, early, ms // 2),
        rng.choice((Outage(guest, early, 4000), Freeze(guest, early, 4000))),
    ]
    return rng.choice(kinds)


def _random_rtt_ms(rng: Random) -> int:
    return rng.choice((0, rng.below(60), rng.below(200), rng.below(400)))


def _with_more_to_go_wrong(plan: Plan, rng: Random) -> Plan:
    """Add thin clients, kicks, links that change or fail one way, busy lobbies and rematches."""
    guests = range(1, plan.peers + plan.spectators)
    thin = tuple(peer for peer in guests if not rng.below(6) and not plan.of(Corrupt, peer))
    faults = list(plan.faults)
    if guests and not rng.below(6):
        faults.append(Kick(rng.choice(guests), rng.below(plan.frames + 1)))
    if guests and not rng.below(4):
        guest = rng.choice(guests)
        frame = rng.below(plan.frames + 1)
        kbit_per_s = rng.choice((None, 4000, 20_000))
        faults.append(Relink(guest, frame, _random_rtt_ms(rng), rng.choice((0, 1, 5)), kbit_per_s))
    matches = 1 if rng.below(6) else 2
    busy_lobby = matches > 1 or not rng.below(3)
    if guests and plan.timeout_s < DEFAULT_TIMEOUT_S and not rng.below(3):
        # One side times out while the other still hears it, so they disagree on what has arrived.
        direction: Any = rng.choice(("up", "down"))
        faults.append(Outage(rng.choice(guests), rng.below(plan.frames // 2 + 1), 3500, direction))
    return replace(plan, thin=thin, faults=tuple(faults), matches=matches, busy_lobby=busy_lobby)


def _with_thin_clients(plan: Plan, game: Game) -> Plan:
    """With secrets every guest is one. A game that predicts is meant for them, so every other guest is."""
    guests = range(1, plan.peers + plan.spectators)
    thin = tuple(peer for peer in guests if game.hide or peer % 2 or peer in plan.thin)
    faults = tuple(fault for fault in plan.faults if not (isinstance(fault, Corrupt) and fault.peer in thin))
    return replace(plan, thin=thin, faults=faults)


def with_some_focus(plan: Plan) -> Plan:
    """In a quarter of the matches, about half of the peers have one."""
    rng = Random(plan.seed ^ 0xF0C05)
    if rng.below(4):
        return plan
    return replace(plan, focus=tuple(peer for peer in range(plan.peers + plan.spectators) if rng.below(2)))


def random_plan(game: Game, seed: int, frames: int) -> Plan:
    """A soak's match. Some of its faults outlast the timeout, so that guests reconnect."""
    rng = Random(seed)
    peers = min(rng.choice((2, 2, 3, 4, 4, 6, 8)), game.max_players)
    spectators = rng.choice((0, 0, 1, 2))
    window = rng.choice((0, 2, 8, 16, DEFAULT_WINDOW, DEFAULT_WINDOW))
    rtt_ms = _random_rtt_ms(rng)
    link = Link(
        rtt_ms=rtt_ms,
        jitter_ms=rng.below(rtt_ms // 4 + 5),
        loss_percent=rng.choice((0, 1, 5, rng.below(21))),
        kind="datagram" if rng.below(2) else "tcp",
    )
    count = rng.below(6)
    drawn = [_random_fault(rng, peers, peers + spectators, frames) for _ in range(count) if peers > 1]
    faults = tuple({(type(fault), fault.peer): fault for fault in drawn}.values())
    delay: Any = rng.choice(("auto", "auto", 0, 2, rng.below(8)))
    late: Any = rng.choice((None, "wait", "deadline")) if window else None
    options = {"delay": delay, "max_prediction": window, "late": late, "faults": faults}
    options["timeout_s"] = (
        rng.choice((3.0, DEFAULT_TIMEOUT_S)) if link.loss_percent <= 5 else DEFAULT_TIMEOUT_S
    )
    plan = Plan(peers=peers, spectators=spectators, frames=frames, seed=seed, link=link, **options)
    plan = _with_more_to_go_wrong(plan, rng)
    return _with_thin_clients(plan, game) if game.hide or game.predict else plan
