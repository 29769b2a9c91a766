"""The faults that a planned match can inject."""

from __future__ import annotations

from dataclasses import astuple, dataclass, replace
from typing import ClassVar, Literal

from ..net.transports.link import Link


@dataclass(frozen=True)
class Fault:
    """Something that befalls one peer. The first host is 0; then come the players, then the spectators."""

    peer: int
    _form: ClassVar[str] = "{}@{}"  # on the command line
    _for_host: ClassVar[bool] = False

    def __str__(self) -> str:
        return self._form.format(*astuple(self)).removesuffix(":both").removesuffix(",None")


@dataclass(frozen=True)
class AtFrame(Fault):
    frame: int


@dataclass(frozen=True)
class Lasting(AtFrame):
    ms: int
    _form = "{}@{}+{}"


class Corrupt(AtFrame):
    """Change a guest's state of this frame, once it is confirmed."""


class Join(AtFrame):
    """The guest stays away until the host reaches this frame."""


class Leave(AtFrame):
    """The guest says goodbye on this frame. So can the host of a match that migrates."""


class Kill(AtFrame):
    """The peer dies on this frame, with no goodbye. So can the host of a match that migrates.

    Examples:
        >>> report = testing.simulate(game, peers=3, frames=60, migrate=True, faults=[testing.Kill(0, 20)])
        >>> report["host_changes"], report["forks"]
        (1, 0)
    """


class Kick(AtFrame):
    """The host kicks the guest once it has reached this frame and the guest is there.

    Examples:
        >>> report = testing.simulate(game, peers=3, frames=60, faults=[testing.Kick(2, 20)])
        >>> report["peers"][2]["excused"]
        True
    """


class Freeze(Lasting):
    """The peer's loop stands still for a while."""

    _for_host = True


class Pause(Lasting):
    """The peer pauses the match for a while."""

    _for_host = True


class Restart(Lasting):
    """The guest's process is killed, and starts again after a while with the same identity."""


@dataclass(frozen=True)
class Outage(Lasting):
    """Cut a guest's link, or every link for peer 0, for a while. Up is toward the host."""

    direction: Literal["both", "up", "down"] = "both"
    _form = "{}@{}+{}:{}"
    _for_host = True


@dataclass(frozen=True)
class Partition(Lasting):
    """Cut a peer off from some `others` for a while, or from all. Up is away from the peer.

    Examples:
        >>> cut = testing.Partition(0, 20, 300, others=(1,))
        >>> testing.simulate(game, peers=3, frames=60, migrate=True, faults=[cut])["ok"]
        True
    """

    others: tuple[int, ...] = ()
    direction: Literal["both", "up", "down"] = "both"
    _for_host = True

    def __str__(self) -> str:
        others = f":{','.join(map(str, self.others))}" if self.others else ""
        return f"{self.peer}@{self.frame}+{self.ms}{others}:{self.direction}".removesuffix(":both")


@dataclass(frozen=True)
class Drift(Fault):
    """The peer's clock runs fast by this much, or slow."""

    percent: float
    _form = "{}:{}"
    _for_host = True


@dataclass(frozen=True)
class Relink(AtFrame):
    """From this frame on, the guest's link has another round trip, loss and bandwidth.

    Examples:
        >>> worse = testing.Relink(1, 20, rtt_ms=200, loss_percent=5)
        >>> testing.simulate(game, peers=2, frames=60, faults=[worse])["ok"]
        True
    """

    rtt_ms: float
    loss_percent: float = 0
    kbit_per_s: float | None = None
    _form = "{}@{}:{},{},{}"

    def _applied_to(self, link: Link) -> Link:
        return replace(link, rtt_ms=self.rtt_ms, loss_percent=self.loss_percent, kbit_per_s=self.kbit_per_s)
