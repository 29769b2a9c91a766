"""`Paths`: where one line's packets go. It probes every address of the other peer, and uses the best.

Both sides probe at once, so each one's router has seen a packet leave by the time the other's arrives.
That is hole punching.
"""

from __future__ import annotations

import hashlib
import hmac
import math
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..address import Address

Route = Address | bytes  # directly to an address, or through the relay to the member of this name

PROBE, ECHO = 32, 33  # first bytes, which neither QUIC nor the relay uses
_BODY = struct.Struct("!B8sHI")  # the kind; the line's tag; the path's number; when it was sent, in ms
_SIGNATURE_BYTES = 8
_MAX_PATHS = 12

_EAGER_S = 0.1  # between probes while an answer is urgent
_PUNCHING_S = 3.0  # how long that lasts for a new address
_IN_USE_S = 2.0  # between the probes of the path in use
_SPARE_S = 5.0  # and of the others, which is well within any router's memory
_QUIET_S = 0.2  # peers send at least ten times a second, so a longer silence is a reason to probe
_TRUSTED_S = 1.0  # after an echo
_DEAD_S = 0.5  # besides two round trips
_STALE_S = 3.0  # an echo that took longer has waited for a frozen peer, and says nothing about its path


def tag_of(probe: bytes) -> bytes:
    """Which line a probe or an echo is for."""
    return probe[1:9]


@dataclass(slots=True)
class _Path:
    number: int
    eager_until: float
    rtt_s: float = math.inf  # while it does not answer
    probed_at: float = -math.inf
    unanswered_since: float = math.inf
    echoed_ms: int = -1  # the time in the newest echo, so that a replayed one counts for nothing


class Paths:
    """Packets go by `routes`. Until a probe is answered, those are the ones by which the line began."""

    def __init__(self, now: float, first: Sequence[Route], *, calling: bool) -> None:
        self.routes = tuple(first)
        self.best: Address | None = None  # the direct path in use
        self.heard_at = now  # by that path
        self.tag = b""
        self._first = tuple(first)
        self._relayed: tuple[Route, ...] = ()
        self._paths: dict[Address, _Path] = {}
        self._numbered = 0
        self._key = b""
        self._calling = calling
        self._began_at = now
        self._doubted = False  # whether `best` still gets through; until it shows that, the relay gets copies
        self._echoed_at = -math.inf  # by `best`

    @property
    def is_direct(self) -> bool:
        return bool(self.best) or all(isinstance(route, Address) for route in self.routes)

    def begin_by(self, route: Route) -> None:
        """Of the routes by which it has called, this one has answered first."""
        self.routes = self._first = (route,)

    def open(self, now: float, key: bytes) -> None:
        """The peers trust each other now, and share this key."""
        self._key = key
        self.tag = hashlib.sha256(key).digest()[:8]
        self.learn(now, b"", [route for route in self._first if isinstance(route, Address)])

    def learn(self, now: float, name: bytes, addresses: Iterable[Address]) -> None:
        """The other peer has this name in the room, and may be at these addresses."""
        if name:
            self._relayed = (name,)
        for address in addresses:
            if address in self._paths:
                self._paths[address].eager_until = now + _PUNCHING_S
                continue
            if len(self._paths) >= _MAX_PATHS:
                del self._paths[next(other for other in self._paths if other != self.best)]
            self._numbered += 1
            self._paths[address] = _Path(self._numbered & 0xFFFF, now + _PUNCHING_S)

    def on_detour(self, now: float, route: Route) -> None:
        """A packet has come by another way than `best`, so the other side may know of a change."""
        if now - self._echoed_at > _TRUSTED_S:  # or each side's copies would keep the other's going
            self._doubted = True
        if isinstance(route, Address) and self._key:
            path = self._paths.get(route)
            if not path or (path.rtt_s == math.inf and now > path.eager_until):
                self.learn(now, b"", [route])

    # Probes

    def _signed(self, body: bytes, *, by_caller: bool) -> bytes:
        signer = b"caller" if by_caller else b"called"  # so that a peer's own packet is no good sent back
        return (
            body + hashlib.blake2s(body, key=self._key, person=signer, digest_size=_SIGNATURE_BYTES).digest()
        )

    def _clock_ms(self, now: float) -> int:
        return int(1000 * (now - self._began_at)) & 0xFFFFFFFF

    def on_probe(self, now: float, source: Address, data: bytes) -> bytes | None:
        """Take a probe or an echo, and give the answer if it needs one."""
        body = data[: _BODY.size]
        if len(body) < _BODY.size or not hmac.compare_digest(
            data, self._signed(body, by_caller=not self._calling)
        ):
            return None
        kind, tag, number, sent_ms = _BODY.unpack(body)
        if kind == ECHO:
            self._on_echo(now, number, sent_ms)
            return None
        path = self._paths.get(source)
        if not path or path.rtt_s == math.inf:  # the hole is open now, perhaps at an address that is news
            self.learn(now, b"", [source])
        return self._signed(_BODY.pack(ECHO, tag, number, sent_ms), by_caller=self._calling)

    def _on_echo(self, now: float, number: int, sent_ms: int) -> None:
        rtt_s = max(self._clock_ms(now) - sent_ms, 0) / 1000
        if rtt_s > _STALE_S:
            return
        for address, path in self._paths.items():
            if path.number == number and sent_ms > path.echoed_ms:
                path.rtt_s = rtt_s if path.rtt_s == math.inf else (3 * path.rtt_s + rtt_s) / 4
                path.echoed_ms = sent_ms
                path.unanswered_since = math.inf
                if address == self.best:
                    self.heard_at = self._echoed_at = now
                    self._doubted = False

    def tend(self, now: float) -> list[tuple[Address, bytes]]:
        """Choose the routes anew, and give the probes that are due."""
        if not self._key:
            return []
        self._choose(now)
        probes = []
        for address, path in self._paths.items():
            if now >= path.probed_at + self._period_s(now, address, path):
                path.probed_at = now
                path.unanswered_since = min(path.unanswered_since, now)
                body = _BODY.pack(PROBE, self.tag, path.number, self._clock_ms(now))
                probes.append((address, self._signed(body, by_caller=self._calling)))
        return probes

    def _period_s(self, now: float, address: Address, path: _Path) -> float:
        if path.rtt_s == math.inf:
            return _EAGER_S if now < path.eager_until else _SPARE_S
        if now - path.unanswered_since > path.rtt_s + _EAGER_S:
            return _EAGER_S
        if address != self.best:
            return _SPARE_S
        return _EAGER_S if self._doubted else _IN_USE_S

    def _choose(self, now: float) -> None:
        live = {}
        for address, path in self._paths.items():
            if now - path.unanswered_since > _DEAD_S + 2 * path.rtt_s:
                path.rtt_s = math.inf
                path.eager_until = now + _PUNCHING_S
                if address == self.best:
                    self._first = (address,)
            elif path.rtt_s < math.inf:
                # The path in use has a head start, or two equal ones would take turns.
                live[address] = 0.7 * path.rtt_s - 0.02 if address == self.best else path.rtt_s
        self.best = min(live, key=live.__getitem__, default=None)
        if self.best is None:
            self.routes = self._relayed or self._first
            return
        if now - self.heard_at > _QUIET_S:
            self._doubted = True
        self.routes = (self.best, *self._relayed) if self._doubted else (self.best,)
