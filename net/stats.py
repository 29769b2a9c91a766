"""A peer's figures about itself and about the other peers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from .transports.transport import PathKind
from .wire.pings import Row


@dataclass(frozen=True, slots=True, kw_only=True)
class RemoteStats:
    """The link of another peer, as a lobby or a scoreboard shows it.

    For a guest this is its link to the host, whoever asks. For the host it is the asking guest's own link.

    Examples:
        >>> pings = {number: link.rtt_ms for number, link in peer.stats.remotes.items()}
    """

    rtt_ms: float
    jitter_ms: float
    loss_percent: float
    """Each way, over the last twelve seconds. A message that TCP had to send again counts as lost."""
    delay_frames: int
    """That peer's input delay."""
    sent_bytes: int
    """What that peer has been sent over this link, since it last connected."""
    received_bytes: int


def remote_stats(row: Row) -> RemoteStats:
    return RemoteStats(
        rtt_ms=float(row.rtt_ms),
        jitter_ms=float(row.jitter_ms),
        loss_percent=row.loss_permille / 10,
        delay_frames=row.delay_frames,
        sent_bytes=row.sent_bytes,
        received_bytes=row.received_bytes,
    )


@dataclass(slots=True, kw_only=True)
class Stats:
    """A peer's counters since it started, and its present view of the link."""

    rollbacks: int = 0
    resimulated_frames: int = 0
    max_rollback: int = 0
    """The deepest rollback, in frames."""
    stalled_ticks: int = 0
    """Ticks on which the prediction window held back a due frame."""
    substituted_inputs: int = 0
    """This peer's own inputs that the host replaced, because they came too late."""
    checksums_compared: int = 0
    states_received: int = 0
    desyncs: int = 0
    repairs: int = 0
    sent_bytes: int = 0
    received_bytes: int = 0
    malformed_messages: int = 0
    rtt_ms: float = 0.0
    """The round trip to the host; on the host, to the farthest player."""
    jitter_ms: float = 0.0
    """How far a round trip typically is from that."""
    clock_offset_ms: float = 0.0
    """How far this guest's frame clock is ahead of the host's."""
    last_rollback: int = 0
    """The depth of the latest rollback, in frames."""
    step_ms: float = 0.0
    """The recent time of one step with its save."""
    waiting_for: tuple[int, ...] = ()
    """The seats whose inputs hold back the next frame."""
    delay_frames: int = 0
    """How many frames pass before a local input takes effect."""
    checksums_skipped: int = 0
    """The host's checksums that came and were never compared, as while a repair was on its way."""
    download_percent: float | None = None
    """How much has come of a large state or of large settings, while one is on its way from the host."""
    remotes: Mapping[int, RemoteStats] = field(default_factory=dict)
    """The link of each other peer, by its number. What the host reports is up to two seconds old."""
    mispredictions: int = 0
    """The host's states in which a thin client's own rows were not as `predict` had them."""
    prediction_error: float = 0.0
    """The most by which a `Fixed` that `predict` moves was off in the newest of the host's states."""
    path: PathKind | None = None
    """`direct` or `relayed`; on the host, `relayed` if any guest is. None while nobody is connected."""
