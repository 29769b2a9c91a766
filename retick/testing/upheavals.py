"""The plans of a soak of migration: matches whose hosts die, freeze, leave and are cut off."""

from __future__ import annotations

from typing import Any

from ..arguments import DEFAULT_WINDOW
from ..net.limits import HOST_SILENCE_S
from ..net.transports.link import Link
from ..sim.game import Game
from ..sim.numbers.rng import Random
from .faults import Drift, Fault, Freeze, Join, Kick, Kill, Leave, Partition, Pause, Restart
from .plan import Plan

_TIMEOUT_S = 4.0  # short, so that some faults outlast it
_DIRECTIONS: tuple[Any, ...] = "both", "both", "up", "down"


def _lasting_ms(rng: Random) -> int:
    """Most end at about the time of the vote that they cause."""
    return rng.choice((rng.between(100, 800), rng.between(800, 1400), rng.between(800, 1400), 2500, 6000))


def _blow(rng: Random, victim: int, everyone: int, frame: int) -> list[Fault]:
    """Something that may cost a peer its place."""
    others = [peer for peer in range(everyone) if peer != victim]
    some = tuple(peer for peer in others if rng.below(2))
    ms = _lasting_ms(rng)
    ally = rng.choice(others)
    rest = tuple(peer for peer in others if peer != ally)
    kinds: list[list[Fault]] = [
        [Kill(victim, frame)],
        [Kill(victim, frame)],
        [Leave(victim, frame)],
        [Freeze(victim, frame, ms)],
        [Partition(victim, frame, ms, (), rng.choice(_DIRECTIONS))],
        [Partition(victim, frame, ms, some, rng.choice(_DIRECTIONS))],
        [Partition(victim, frame, ms, rest), Partition(ally, frame, ms, rest)],
    ]
    return rng.choice(kinds)


def _lopsided(rng: Random, frame: int, fps: int, rtt_ms: int) -> list[Fault]:
    """The heirs lose the host at different times, so one holds more, or one hears it again in mid-vote."""
    first = rng.between(1, 2)
    second = 3 - first
    if not rng.below(3):
        back_ms = round(1000 * HOST_SILENCE_S) + rng.between(0, 50 + 2 * rtt_ms)
        return [Partition(0, frame, 2500, (first,)), Partition(0, frame, back_ms, (second,), "up")]
    later = frame + rng.between(1, max(fps // 2, 1))
    head_start_ms = 1000 * (later - frame) // fps
    ms = rng.between(850, 1500)
    faults: list[Fault] = [Partition(0, frame, ms + head_start_ms + rng.choice((0, 1500)), (first,))]
    endings: list[list[Fault]] = [
        [Kill(0, later)],
        [Leave(0, later)],
        [Partition(0, later, ms, (second,))],
    ]
    return faults + rng.choice(endings)


def _aside(rng: Random, peers: int, everyone: int, frame: int) -> Fault:
    guest = rng.between(1, everyone - 1)
    kinds: list[Fault] = [
        Pause(rng.below(peers), frame, _lasting_ms(rng)),
        Drift(rng.below(everyone), rng.between(-3, 3)),
        Join(guest, frame),
        Restart(guest, frame, _lasting_ms(rng)),
        Kick(guest, frame),
    ]
    return rng.choice(kinds)


def random_upheaval(game: Game, seed: int, frames: int) -> Plan:
    """The first blow is at the host. The others are at anyone, and at its likely heirs most of all."""
    rng = Random(seed ^ 0x4E1125)
    peers = min(rng.choice((2, 3, 3, 4, 4, 4, 4, 5, 5, 6)), game.max_players)
    spectators = rng.choice((0, 0, 0, 1)) if peers > 1 else 2
    everyone = peers + spectators
    rtt_ms = rng.choice((0, rng.below(60), rng.below(200), rng.below(300)))
    link = Link(
        rtt_ms=rtt_ms,
        jitter_ms=rng.below(rtt_ms // 4 + 5),
        loss_percent=rng.choice((0, 1, 5, rng.below(16))),
        kind="datagram" if rng.below(2) else "tcp",
    )
    frame = rng.below(frames // 4 + 1) if rng.below(8) else rng.below(frames + 1)
    lopsided = everyone > 2 and not rng.below(3)
    faults = _lopsided(rng, frame, game.fps, rtt_ms) if lopsided else _blow(rng, 0, everyone, frame)
    for _ in range(rng.choice((0, 0, 1, 1, 2))):
        frame += rng.below(2 * game.fps)
        faults += _blow(rng, rng.below(rng.choice((min(3, everyone), everyone))), everyone, frame)
    faults += [_aside(rng, peers, everyone, rng.below(frames // 3 + 1)) for _ in range(rng.below(3))]
    faults = [fault for fault in faults if getattr(fault, "frame", 0) <= frames]
    mortal = sorted({fault.peer for fault in faults if isinstance(fault, Kill | Leave)})[: everyone - 1]
    faults = [fault for fault in faults if fault.peer in mortal or not isinstance(fault, Kill | Leave)]
    distinct = {one if isinstance(one, Partition) else (type(one), one.peer): one for one in faults}
    window = rng.choice((0, 8, DEFAULT_WINDOW, DEFAULT_WINDOW))
    late: Any = rng.choice((None, "wait", "deadline")) if window else None
    return Plan(
        peers=peers,
        spectators=spectators,
        frames=frames,
        seed=seed,
        link=link,
        max_prediction=window,
        late=late,
        timeout_s=_TIMEOUT_S,
        faults=tuple(distinct.values()),
        thin=tuple(peer for peer in range(1, everyone) if not rng.below(4 if peer > 2 else 16)),
        matches=1 if rng.below(12) else 2,
        migrate=True,
    )
