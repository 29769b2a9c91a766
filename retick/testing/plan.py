"""The plan of a headless match, with the faults to inject. Real processes and virtual time share it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from ..net.link import Link
from ..sim.declare import whole_number
from ..sim.game import Game
from ..sim.rng import Random
from ..start import DEFAULT_WINDOW, Delay, Late, match_of, options_of

MAX_FAULT_MS = 600_000


@dataclass(frozen=True)
class Corrupt:
    """Change a guest's state of this frame, once it is confirmed."""

    peer: int
    frame: int

    def __str__(self) -> str:
        return f"{self.peer}@{self.frame}"


@dataclass(frozen=True)
class Outage:
    """Cut a guest's link, or every link for peer 0, when it reaches this frame."""

    peer: int
    frame: int
    ms: int
    direction: Literal["both", "up", "down"] = "both"  # up is toward the host

    def __str__(self) -> str:
        return f"{self.peer}@{self.frame}+{self.ms}" + f":{self.direction}" * (self.direction != "both")


Fault = Corrupt | Outage


@dataclass(frozen=True, kw_only=True)
class Plan:
    peers: int
    frames: int
    seed: int
    link: Link = field(default_factory=Link)
    delay: Delay = "auto"
    max_prediction: int = DEFAULT_WINDOW
    late: Late | None = None
    faults: tuple[Fault, ...] = ()

    def host_options(self) -> dict[str, Any]:
        names = ("seed", "frames", "delay", "max_prediction", "late")
        return {"players": self.peers} | {name: getattr(self, name) for name in names}

    def check(self, game: Game) -> None:
        """Raise unless this plan can be played."""
        match_of(game, self.peers, 1, self.seed, self.max_prediction, self.late, self.frames)
        options_of(self.delay)
        for fault in self.faults:
            name = type(fault).__name__.lower()
            if not isinstance(fault, Fault):
                raise TypeError(f"{fault!r} is not a fault")
            if isinstance(fault, Corrupt) and fault.peer == 0:
                raise ValueError("peer 0 is the host, whose state is right by definition; corrupt a guest")
            whole_number(f"the peer of the {name} fault", fault.peer, 0, self.peers - 1)
            whole_number(f"the frame of the {name} fault", fault.frame, 0, self.frames)
            if isinstance(fault, Outage):
                whole_number(f"the milliseconds of the {name}", fault.ms, 1, MAX_FAULT_MS)
                if fault.direction not in ("both", "up", "down"):
                    raise ValueError(f"an outage's direction is both, up or down, not {fault.direction!r}")


def random_plan(game: Game, seed: int, frames: int) -> Plan:
    """A soak's match. Its faults are hard, but none lasts long enough to end a match."""
    rng = Random(seed)
    peers = min(rng.choice((2, 2, 3, 4, 4, 6, 8)), game.max_players)
    window = rng.choice((0, 2, 8, 16, DEFAULT_WINDOW, DEFAULT_WINDOW))
    rtt_ms = rng.choice((0, rng.below(60), rng.below(200), rng.below(400)))
    link = Link(
        rtt_ms=rtt_ms,
        jitter_ms=rng.below(rtt_ms // 4 + 5),
        loss_percent=rng.choice((0, 1, 5, rng.below(21))),
        kind="datagram" if rng.below(2) else "tcp",
    )
    faults: list[Fault] = []
    for _ in range(rng.below(5) * (peers > 1)):
        guest, frame, ms = rng.between(1, peers - 1), rng.below(frames + 1), rng.choice((50, 250, 700, 2000))
        direction: Any = rng.choice(("both", "up", "down"))
        kinds: list[Fault] = [Corrupt(guest, frame), Outage(rng.below(peers), frame, ms, direction)]
        faults.append(rng.choice(kinds))
    delay: Any = rng.choice(("auto", "auto", 0, 2, rng.below(8)))
    late: Any = rng.choice((None, "wait", "deadline")) if window else None
    options = {"delay": delay, "max_prediction": window, "late": late, "faults": tuple(faults)}
    return Plan(peers=peers, frames=frames, seed=seed, link=link, **options)
