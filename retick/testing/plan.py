"""The plan of a headless match, with the faults to inject. Real processes and virtual time share it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from ..net.link import Link
from ..sim.declare import whole_number
from ..sim.game import Game
from ..start import DEFAULT_WINDOW, Delay, Late, match_of, options_of

MAX_FAULT_MS = 600_000


@dataclass(frozen=True)
class Corrupt:
    """Change a guest's state of this frame, once it is confirmed."""

    peer: int
    frame: int


@dataclass(frozen=True)
class Outage:
    """Cut a guest's link, or every link for peer 0, when it reaches this frame."""

    peer: int
    frame: int
    ms: int
    direction: Literal["both", "up", "down"] = "both"  # up is toward the host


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
