"""The plan of a headless match, with the faults to inject. Real processes and virtual time share it."""

from __future__ import annotations

from dataclasses import astuple, dataclass, field
from typing import Any, ClassVar, Literal

from ..arguments import DEFAULT_TIMEOUT_S, DEFAULT_WINDOW, HostArguments, Late, match_of, options_of
from ..controls import Delay
from ..net.link import Link
from ..sim.declare import whole_number
from ..sim.forms import Settings
from ..sim.game import Game
from ..sim.rng import Random

MAX_FAULT_MS = 600_000
MAX_DRIFT_PERCENT = 4
MAX_SPECTATORS = 128


@dataclass(frozen=True)
class Fault:
    """Something that befalls one peer. The host is 0; then come the players, then the spectators."""

    peer: int
    _form: ClassVar[str] = "{}@{}"  # on the command line
    _for_host: ClassVar[bool] = False

    def __str__(self) -> str:
        return self._form.format(*astuple(self)).removesuffix(":both")


@dataclass(frozen=True)
class _AtFrame(Fault):
    frame: int


@dataclass(frozen=True)
class _Lasting(_AtFrame):
    ms: int
    _form = "{}@{}+{}"


class Corrupt(_AtFrame):
    """Change a guest's state of this frame, once it is confirmed."""


class Join(_AtFrame):
    """The guest stays away until the host reaches this frame."""


class Leave(_AtFrame):
    """The guest says goodbye on this frame."""


class Freeze(_Lasting):
    """The peer's loop stands still for a while."""

    _for_host = True


class Pause(_Lasting):
    """The peer pauses the match for a while."""

    _for_host = True


class Restart(_Lasting):
    """The guest's process is killed, and starts again after a while with the same identity."""


@dataclass(frozen=True)
class Outage(_Lasting):
    """Cut a guest's link, or every link for peer 0, for a while. Up is toward the host."""

    direction: Literal["both", "up", "down"] = "both"
    _form, _for_host = "{}@{}+{}:{}", True


@dataclass(frozen=True)
class Drift(Fault):
    """The peer's clock runs fast by this much, or slow."""

    percent: float
    _form, _for_host = "{}:{}", True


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
    faults: tuple[Fault, ...] = ()

    def of(self, kind: Any, peer: int | None = None) -> list[Any]:
        """The faults of one kind, for one peer or for all, in order of their frames."""
        found = (fault for fault in self.faults if isinstance(fault, kind) and peer in (None, fault.peer))
        return sorted(found, key=lambda fault: getattr(fault, "frame", 0))

    def drift(self, peer: int) -> float:
        return float(sum(fault.percent for fault in self.of(Drift, peer)))

    def host_options(self) -> dict[str, Any]:
        names = ("seed", "frames", "delay", "max_prediction", "late", "timeout_s", "settings")
        late = {fault.peer for fault in self.of(Join) if fault.peer < self.peers}
        return {"players": self.peers, "min_players": self.peers - len(late)} | {
            n: getattr(self, n) for n in names
        }

    def check(self, game: Game) -> None:
        """Raise unless this plan can be played."""
        whole_number("spectators", self.spectators, 0, MAX_SPECTATORS)
        for fault in self.faults:
            self._check_fault(fault)
        options = self.host_options()
        match_of(game, options.pop("players"), 1, options)
        options_of(game, 1, options, HostArguments)

    def _check_fault(self, fault: Any) -> None:
        name = f"the {type(fault).__name__.lower()} fault"
        if not isinstance(fault, Fault):
            raise TypeError(f"{fault!r} is not a fault")
        if fault.peer == 0 and not fault._for_host:
            raise ValueError(
                f"peer 0 is the host, which is right and present by definition; give {name} to a guest"
            )
        last = self.peers - 1 + self.spectators * (not isinstance(fault, Pause))
        whole_number(f"the peer of {name}", fault.peer, 0, last)
        if isinstance(fault, _AtFrame):
            whole_number(f"the frame of {name}", fault.frame, 0, self.frames)
        if isinstance(fault, _Lasting):
            whole_number(f"the milliseconds of {name}", fault.ms, 1, MAX_FAULT_MS)
        if isinstance(fault, Outage) and fault.direction not in ("both", "up", "down"):
            raise ValueError(f"an outage's direction is both, up or down, not {fault.direction!r}")
        if isinstance(fault, Drift) and not abs(self.drift(fault.peer)) <= MAX_DRIFT_PERCENT:
            raise ValueError(
                f"a clock may drift by {MAX_DRIFT_PERCENT}% at most, not {self.drift(fault.peer)}%"
            )


def _random_fault(rng: Random, peers: int, everyone: int, frames: int) -> Fault:
    guest, anyone = rng.between(1, everyone - 1), rng.below(everyone)
    frame, early = rng.below(frames + 1), rng.below(frames // 2 + 1)
    ms, direction = rng.choice((50, 250, 700, 2000, 5000)), rng.choice(("both", "up", "down"))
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


def random_plan(game: Game, seed: int, frames: int) -> Plan:
    """A soak's match. Some of its faults outlast the timeout, so that guests reconnect."""
    rng = Random(seed)
    peers, spectators = min(rng.choice((2, 2, 3, 4, 4, 6, 8)), game.max_players), rng.choice((0, 0, 1, 2))
    window = rng.choice((0, 2, 8, 16, DEFAULT_WINDOW, DEFAULT_WINDOW))
    rtt_ms = rng.choice((0, rng.below(60), rng.below(200), rng.below(400)))
    link = Link(
        rtt_ms=rtt_ms,
        jitter_ms=rng.below(rtt_ms // 4 + 5),
        loss_percent=rng.choice((0, 1, 5, rng.below(21))),
        kind="datagram" if rng.below(2) else "tcp",
    )
    drawn = [_random_fault(rng, peers, peers + spectators, frames) for _ in range(rng.below(6) * (peers > 1))]
    faults = tuple({(type(fault), fault.peer): fault for fault in drawn}.values())
    delay: Any = rng.choice(("auto", "auto", 0, 2, rng.below(8)))
    late: Any = rng.choice((None, "wait", "deadline")) if window else None
    options = {"delay": delay, "max_prediction": window, "late": late, "faults": faults}
    options["timeout_s"] = (
        rng.choice((3.0, DEFAULT_TIMEOUT_S)) if link.loss_percent <= 5 else DEFAULT_TIMEOUT_S
    )
    return Plan(peers=peers, spectators=spectators, frames=frames, seed=seed, link=link, **options)
