"""Why a peer cannot get through, in words that a player can act on."""

from __future__ import annotations

from ...relay.wire import Refusal
from ..invite import Invite

WRONG_CODE = "the host does not accept this code; it may be from an earlier match, so ask for the current one"
BUSY = "the host answers, but has had too many wrong codes to try this one; wait a minute"

_GONE = "has no match with this code; the host may have left, so ask for the current code"
_REFUSALS = {
    Refusal.VERSION: "is of another version of retick; update the older of the two",
    Refusal.TOKEN: "needs an access token, and the one that was given, if any, is wrong",
    Refusal.NO_ROOM: _GONE,
    Refusal.NO_ROOM_YET: _GONE,
    Refusal.TAKEN: "has given this code's room to another host",
    Refusal.ROOM_FULL: "has no place left in this match's room",
    Refusal.RELAY_FULL: "is full; try again later, or use another relay",
    Refusal.ROOMS_OF_HOME: "holds too many rooms for this network; close some, or wait three minutes",
    Refusal.MEMBERS_OF_HOME: "holds too many peers from this network; close some, or wait three minutes",
    Refusal.LOOKUPS: "has had too many tries from this network; wait half a minute",
}


def refused(invite: Invite, why: Refusal) -> str:
    return f"the relay at {invite.address} {_REFUSALS[why]}"


def no_relay(invite: Invite) -> str:
    return f"no relay answers at {invite.address}; check that address, and this machine's internet connection"


def no_host(invite: Invite) -> str:
    if invite.kind == "relay":
        return "the relay knows this code, but its host does not answer; ask whether it is still running"
    advice = "check the address, that the host is running, and that its UDP port is open"
    return f"no answer from the host at {invite.address}; {advice}"
