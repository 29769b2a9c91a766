"""What a host hands to its heirs, and how much of the match a peer holds."""

from __future__ import annotations

from dataclasses import replace
from typing import cast, get_args

from xxhash import xxh3_64_intdigest

from ...sim.codec import Malformed, write
from ...sim.origin import Origin
from ..local import Local
from ..options import MatchOptions, WhenEmpty
from ..session.session import decoded_profiles
from ..wire.delta import encode_delta, inflated
from ..wire.migration import Charter, Register
from ..wire.terms import OVER, place
from .standing import Standing

TICKET_FIELDS = 4  # before its seats
_MAX_FRAME = 1 << 41


def charter_of(options: MatchOptions, *, begun: bool) -> Charter:
    """A save to resume matters only until the first match has been played."""
    origin = options.origin
    state = None if begun else origin.state
    return Charter(
        min_players=options.min_players,
        frames=options.frames or 0,
        ready_up=options.ready_up,
        bots=options.bots,
        rematch=options.rematch,
        when_empty=options.when_empty,
        seed=origin.seed,
        profiles=origin.profiles,
        frame=origin.frame if state else 0,
        checksum=xxh3_64_intdigest(state) if state else 0,
        size=len(state or b""),
        delta=encode_delta(state, b"") if state else b"",
    )


def options_in(local: Local, charter: Charter) -> MatchOptions:
    """The options with which this guest would host, once all of them are known to be safe."""
    session = local.session
    last_start = _MAX_FRAME if charter.size else 0
    if (
        charter.when_empty not in get_args(WhenEmpty)
        or charter.frame > last_start
        or charter.frames > _MAX_FRAME
    ):
        raise Malformed("options that cannot be")
    decoded_profiles(local.game, charter.profiles, session.players)
    origin = Origin(session.players, charter.seed, session.settings, charter.profiles, charter.frame)
    if charter.size:
        max_bytes = local.game._max_state_bytes(session.players)
        state = inflated(charter.delta, b"", charter.size, charter.checksum, max_bytes)
        try:
            local.engine().validate(state)
        except ValueError as error:
            raise Malformed(str(error)) from None
        origin = replace(origin, state=state)
    return MatchOptions(
        origin=origin,
        min_players=charter.min_players,
        max_prediction=session.window,
        deadline=session.deadline,
        frames=charter.frames or None,
        ready_up=bool(charter.ready_up),
        bots=bool(charter.bots),
        rematch=bool(charter.rematch),
        when_empty=cast(WhenEmpty, charter.when_empty),
        migrate=True,
    )


def check_register(register: Register, players: int) -> None:
    tickets = register.tickets
    whole = len(tickets) == len(register.keys) and all(len(one) >= TICKET_FIELDS for one in tickets)
    seats = (seat for one in tickets for seat in one[TICKET_FIELDS:])
    if (
        not whole
        or len(register.claims) > players
        or register.matches >> 20
        or max(seats, default=0) >= players
    ):
        raise Malformed("a register that does not fit the match")


def digest_of(origin: Origin) -> int:
    """Two hosts may each have loaded a match of one number. This tells them apart."""
    return xxh3_64_intdigest(write((origin.seed, origin.settings, origin.profiles)))


def has_finished(local: Local) -> bool:
    """Whether this peer has seen the last match that it loaded to its end."""
    return bool(not local.match and local.replica and local.replica.finished_at is not None)


def last_finished(local: Local, standing: Standing) -> int:
    """The number of the last match that this guest knows to be over, or -1."""
    told = standing.register[0].matches - 1 if standing.register else -1
    return max(told, local.session.match if has_finished(local) else -1)


def holding(local: Local, standing: Standing) -> int:
    """The place that this peer's log reaches."""
    if local.match:
        return place(local.session.match, standing.held_to)
    return place(last_finished(local, standing), OVER)
