"""`Contacts`: which line leads to which key. It dials lines, opens them, and drops them."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Sequence

from ....sim.codec import Malformed
from ...limits import MAX_PEERS
from .call import Call
from .line import Line
from .own_card import OwnCard
from .paths import Route
from .reception import Reception
from .switchboard import Switchboard
from .tunnel import Tunnel

log = logging.getLogger("retick")

_MAX_UNSENT = 4
_MAX_CALLERS = 2 * MAX_PEERS


class Contacts:
    def __init__(self, board: Switchboard, reception: Reception, card: OwnCard) -> None:
        self.calls: dict[bytes, Call] = {}
        self.open: dict[bytes, Line] = {}  # the line on which this peer sends to each key
        self._board = board
        self._reception = reception
        self._card = card
        self._callers: dict[bytes, Line] = {}  # the open lines that others have dialled
        self._unsent: dict[bytes, deque[bytes]] = {}

    def open_lines(self) -> list[Line]:
        """Two peers that have called each other have two."""
        return [*self._callers.values(), *(call.line for call in self.calls.values() if call.line)]

    def send_later(self, key: bytes, control_message: bytes) -> None:
        """If this peer calls that key, its last few messages leave as soon as there is a line."""
        if key in self.calls:
            self._unsent.setdefault(key, deque(maxlen=_MAX_UNSENT)).append(control_message)

    def redial(self, now: float, routes_for: Callable[[Call], Sequence[Route]]) -> None:
        """End the attempts that have come to nothing, and begin those that are due."""
        for call in self.calls.values():
            if call.attempt and call.attempt_is_over(now):
                self.drop(call.attempt)
            if call.wants_to_dial(now, self.open.get(call.key)) and (routes := routes_for(call)):
                line = Line(now, Tunnel.dialling(now), routes, calling=True)
                call.begin(line)
                self._board.add(line)

    def attend(self, now: float, line: Line) -> None:
        """Go on with the transport's own talk on a line."""
        try:
            if line in self._reception.visits:
                self._attend_visit(now, line)
            elif line.key is None:
                self._attend_call(now, line)
            if line.key is not None:
                line.hear_whereabouts(now, on_loopback=self._card.on_loopback)
                if (call := self.calls.get(line.key)) and call.line is line:
                    call.card = line.card or call.card
        except Malformed as error:
            log.info("dropped a QUIC connection: %s", error)
            self.drop(line)

    def _attend_visit(self, now: float, line: Line) -> None:
        entry = self._reception.go_on(line)
        if entry is None:
            return
        del self._reception.visits[line]
        line.paths.open(now, entry.probe_key)
        key = entry.public.hex().encode()
        if key in self._callers:
            self.drop(self._callers[key])
        elif len(self._callers) >= _MAX_CALLERS:
            self.drop(min(self._callers.values(), key=lambda other: other.heard_at))
        self._callers[key] = line
        self._opened(line, key)

    def _attend_call(self, now: float, line: Line) -> None:
        call = next(call for call in self.calls.values() if call.attempt is line)
        if not call.go_on(now):
            return
        if call.line:
            self.drop(call.line)
        call.line = line
        call.attempt = None
        self._opened(line, call.key)
        for data in self._unsent.pop(call.key, ()):
            line.send(now, data, True)

    def _opened(self, line: Line, key: bytes) -> None:
        line.key = key
        self._board.take_probes_for(line)
        self._choose_line(key)
        self._card.renew_soon()  # which sends it on the new line

    def _choose_line(self, key: bytes) -> None:
        """If two peers have called each other, each sends on its own line, which it knows how to mend."""
        call = self.calls.get(key)
        line = (call.line if call else None) or self._callers.get(key)
        if line:
            self.open[key] = line
        else:
            self.open.pop(key, None)

    def forget(self, key: bytes) -> None:
        """Drop every line of this key. If this peer calls it, the call stays and dials anew."""
        lines = [self._callers.get(key)]
        if call := self.calls.get(key):
            lines += [call.line, call.attempt]
        for line in filter(None, lines):
            self.drop(line)
        self._unsent.pop(key, None)

    def drop(self, line: Line) -> None:
        self._board.drop(line)
        self._reception.visits.pop(line, None)
        for call in self.calls.values():
            call.let_go_of(line)
        if line.key is not None:
            if self._callers.get(line.key) is line:
                del self._callers[line.key]
            self._choose_line(line.key)
            line.key = None
