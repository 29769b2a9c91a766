"""A guest's way back into a match that can migrate, under a new host or the same, with all that it has."""

from __future__ import annotations

from ...sim.codec import Malformed, varint
from .. import limits
from ..connection.connection import Connection
from ..events import Reason
from ..local import Local
from ..match.match import NO_END, Match
from ..match.replicas import Rollback
from ..match.verifier import Verifier
from ..session.stages import CONNECTING, FINISHING, LOADING, Lose, Undo
from ..succession.estate import check_register, digest_of, has_finished, options_in
from ..succession.standing import Standing
from ..wire.kinds import EPOCHS
from ..wire.messages import Pause, Resume, departure
from ..wire.migration import (
    HAS_FINISHED,
    HAS_MATCH,
    HAS_NOTHING,
    HAS_SESSION,
    Charter,
    Contact,
    Ran,
    Readmit,
    Register,
    Rejoin,
)
from ..wire.pings import seconds
from .commands import CommandsInFlight
from .exchange import ADRIFT
from .play import GuestPlay

Briefing = Charter | Register | Contact | Ran
_SAME_CLOCK_FRAMES = 2 * limits.MAX_CLOCK_LEAD


def start_afresh(local: Local, standing: Standing) -> None:
    """This peer has confirmed frames that the fork it is joining lacks, so it comes as a newcomer."""
    if standing.outstanding:
        standing.outstanding.write_off()
    local.session.apply(Lose("the match has forked, and this peer has played on past that point"))
    local.drop_match()


def _play(local: Local, host: Connection, match: Match, epoch: int, frame: int) -> GuestPlay:
    commands = [CommandsInFlight() for _ in local.session.seats]
    return GuestPlay(local, host, match, commands, epoch=epoch, frame=frame, seated=False)


def cast_off(local: Local, standing: Standing, host: Connection) -> GuestPlay | None:
    """Tell the next host what this peer has. The match runs on by prediction until that host answers."""
    session = local.session
    match = local.match
    has = HAS_FINISHED if has_finished(local) else HAS_SESSION
    frame = 0
    if standing.outstanding:
        standing.outstanding.stand_up()
    if session.stage is FINISHING:
        session.apply(Undo())
    if match and session.in_match:
        has = HAS_MATCH if _reopen(local, standing, match) else HAS_NOTHING
        frame = standing.vouch(standing.held_to) if isinstance(match.replica, Rollback) else local.confirmed
    elif session.stage is CONNECTING:
        has = HAS_NOTHING
    rejoin = Rejoin(
        reign=standing.term.reign,
        peer=session.me or 0,
        seats=session.seats,
        has=has,
        match=session.match + 1,
        origin=digest_of(match.engine.origin) if match else 0,
        frame=frame,
        seated=bool(match and match.stamped_to != NO_END and match.seated_at <= local.confirmed),
        epoch=(standing.epoch + 2) % EPOCHS,
        commands_to=standing.outstanding.checked_to if standing.outstanding else 0,
        inputs=_unconfirmed(match, frame),
    )
    host.tell(rejoin)
    return _play(local, host, match, ADRIFT, frame) if match and session.in_match else None


def _unconfirmed(match: Match | None, frame: int) -> bytes:
    """This peer's inputs from this frame on. With them a new host can go on a round trip sooner."""
    entries = match.outstanding.stamped_from(frame) if match and match.outstanding else []
    data = b"".join(varint(number) for entry in entries for number in entry)
    return data if len(data) <= limits.MAX_RUN_BYTES else b""


def _reopen(local: Local, standing: Standing, match: Match) -> bool:
    """Let the next host decide the frames that this peer does not hold. False if its state is no good."""
    replica = match.replica
    if not isinstance(replica, Rollback):
        replica.start_over()
        return True
    standing.held_to = max(standing.held_to, replica.confirmed)
    match.engine.reopen(standing.held_to)
    if not replica.verifier:  # it was the host
        replica.verifier = Verifier(match.engine, local.session.me or 0, local.stats)
        replica.verifier.agreed = replica.confirmed
        replica.verifier.agreed_state = match.engine.saved_at(replica.confirmed)
    replica.verifier.start_over()
    return not replica.verifier.differs


def readmit(local: Local, standing: Standing, host: Connection, message: Readmit) -> GuestPlay | None:
    """Go on under the host that has answered."""
    session = local.session
    match = local.match
    if session.stage is CONNECTING:
        raise Malformed("a readmission of a peer that has nothing to go on with")
    play = _resume(local, standing, host, match, message) if match and session.in_match else None
    for peer in sorted(session.members.keys() - {*message.members, session.me}):
        session.apply(departure(peer, Reason.LEFT))
    if session.stage is LOADING:
        session.apply(Undo())
        local.drop_match()
    return play


def _resume(local: Local, standing: Standing, host: Connection, match: Match, message: Readmit) -> GuestPlay:
    session = local.session
    now = local.now
    fps = local.game.fps
    time = seconds(message.time)
    zero_time = seconds(message.zero_time)
    seated_at = message.seated_at - 1
    in_reach = not message.seated_at or local.confirmed <= seated_at <= local.confirmed + limits.MAX_LEAP
    if message.epoch >= EPOCHS or len(message.pause) not in (0, 2) or not in_reach:
        raise Malformed("a match that cannot go on")
    if 0 < message.end <= local.confirmed:
        raise Malformed("a match that ends before what is confirmed")
    standing.epoch = message.epoch
    match.end = message.end - 1 if message.end else NO_END
    host.estimate.assume(now, time, zero_time)
    play = _play(local, host, match, message.epoch, local.confirmed)
    if session.pause and (session.pause.peer, session.pause.frame) != message.pause:
        session.apply(Resume(session.pause.peer, message.zero_time))
    if message.pause and not session.pause:
        play.on_message(now, Pause(*message.pause))
    position = match.position(now)
    hosts = max(time - zero_time, -limits.LOADING_S) * fps
    match.set_clock(now, position if abs(position - hosts) < _SAME_CLOCK_FRAMES else hosts)
    if message.seated_at and session.seats:
        play.exchange.take_seats(seated_at, again=True)
    else:
        match.stamped_to = NO_END
    return play


def on_briefing(local: Local, standing: Standing, message: Briefing) -> None:
    match message:
        case Charter():
            standing.charter = options_in(local, message)
        case Register():
            check_register(message, local.session.players)
            standing.register = message, local.now
        case Contact(peer, key, card):
            full = peer not in standing.contacts and len(standing.contacts) >= limits.MAX_PEERS
            if full or max(len(key), len(card)) > limits.MAX_CARD_BYTES:
                raise Malformed("a card that is too long, or one too many")
            standing.contacts.pop(peer, None)
            if key and card:
                standing.contacts[peer] = message
        case Ran() if any(len(entry) != 3 for entry in message.commands):
            raise Malformed("a malformed account of commands")
        case Ran() if message.all_seats:
            standing.past = message
        case Ran() if standing.outstanding:
            standing.outstanding.on_ran(message)
