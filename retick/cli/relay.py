"""`retick relay`, and the relay that `retick match` starts for itself."""

import json as json_module
import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import Annotated

from typer import Option

from ..dialling import token_of
from ..net.relay.limits import Limits
from ..net.relay.rooms import log
from ..net.relay.server import Server
from ..net.relay.wire import DEFAULT_PORT
from ..net.transports.invite import parse_address
from ..sim.schema.declare import whole_number
from .options import TOKEN_VARIABLE
from .output import BAD_INPUT, FAILED, Output
from .saving import stop_requests

_TURN_S = 0.1  # how soon it notices that it should stop
_DEFAULTS = Limits()
_MOST = 1_000_000
_LEAST_KBIT = 600  # two players at 60 Hz, with each input sent twice


class _Lines(logging.Handler):
    """Writes each record and its `details` as one line of standard output."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._file = sys.stdout

    def emit(self, record: logging.LogRecord) -> None:
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds")
        details = record.__dict__["details"]
        if self._as_json:
            line = json_module.dumps({"time": when, "event": record.msg, **details})
        else:
            line = f"{when} {record.msg}: {_in_words(details)}"
        print(line, file=self._file, flush=True)


def _in_words(details: dict[str, object]) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {f'({_in_words(value) or 0})' if isinstance(value, dict) else value}"
        for name, value in details.items()
    )


def _limits(rooms: int, rooms_per_home: int, room_kbit: int) -> Limits:
    """The limits that go with these grow in proportion."""
    rooms = whole_number("--rooms", rooms, 1, _MOST)
    of_home = whole_number("--rooms-per-home", rooms_per_home, 1, _MOST)
    rate = whole_number("--room-kbit", room_kbit, _LEAST_KBIT, 1000 * _MOST) * 1000 // 8
    guest_rate = min(rate // 2, max(rate // 8, _DEFAULTS.guest_rate[0]))
    homes = max(1, -(-of_home // _DEFAULTS.rooms_of_home))
    return Limits(
        rooms=rooms,
        members=max(_DEFAULTS.members, 5 * rooms),
        rooms_of_home=of_home,
        members_of_home=homes * _DEFAULTS.members_of_home,
        streams_of_home=homes * _DEFAULTS.streams_of_home,
        lookup_rate=(homes * _DEFAULTS.lookup_rate[0], homes * _DEFAULTS.lookup_rate[1]),
        room_rate=(rate, 2 * rate),
        guest_rate=(guest_rate, 2 * guest_rate),
        stream_rate=(2 * rate, 4 * rate),
    )


def relay(
    address: Annotated[
        str, Option(metavar="HOST:PORT", help="Where to listen; with no host, on IPv4 and IPv6.")
    ] = f":{DEFAULT_PORT}",
    token: Annotated[
        str | None, Option(metavar="TEXT", envvar=TOKEN_VARIABLE, help="Only hosts that know it get a room.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Write each line of the log as a JSON object.")] = False,
    counts_every: Annotated[float, Option(metavar="SECONDS", help="How often to log the counts.")] = 60,
    rooms: Annotated[int, Option(metavar="N", help="The most rooms.")] = _DEFAULTS.rooms,
    rooms_per_home: Annotated[
        int, Option(metavar="N", help="The most rooms for one address.")
    ] = _DEFAULTS.rooms_of_home,
    room_kbit: Annotated[
        int, Option(metavar="KBIT", help="The most that one room may send in a second.")
    ] = _DEFAULTS.room_rate[0] * 8 // 1000,
) -> None:
    """Run a relay, through which players join by a room code. It needs one port, for UDP and TCP."""
    out = Output(json)
    log.addHandler(_Lines(json))
    log.setLevel(logging.INFO)
    with out.guarded(BAD_INPUT):
        if not counts_every > 0:
            raise ValueError(f"--counts-every must be a positive number of seconds, not {counts_every:g}")
        if token is not None and not token_of(token):
            raise ValueError("the token is empty; leave it out for a relay that is open to everyone")
        limits = _limits(rooms, rooms_per_home, room_kbit)
        server = Server(*parse_address(address, default_port=DEFAULT_PORT), limits, token_of(token))
    with out.guarded(FAILED), closing(server), stop_requests() as stopped:
        log.info("listening", extra={"details": {"address": str(server.address)}})
        counted_at = time.monotonic()
        while not stopped:
            server.serve(_TURN_S)
            if time.monotonic() >= counted_at + counts_every:
                counted_at = time.monotonic()
                log.info("counts", extra={"details": server.relay.counts()})
        log.info("stopped", extra={"details": server.relay.counts()})


@contextmanager
def own_relay(limits: Limits = _DEFAULTS, token: str | None = None) -> Iterator[Server]:
    """A relay on loopback, on a thread, for as long as this block lasts."""
    done = threading.Event()

    def serve() -> None:
        while not done.is_set():
            server.serve(_TURN_S)

    with closing(Server("127.0.0.1", 0, limits, token)) as server:
        thread = threading.Thread(target=serve, name="retick relay", daemon=True)
        thread.start()
        try:
            yield server
        finally:
            done.set()
            thread.join()
