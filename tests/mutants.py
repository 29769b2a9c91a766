"""`python tests/mutants.py [WORDS]`: plants faults in retick, one at a time. The soak must catch each.

A fault replaces some text in one method, in memory. WORDS picks the faults whose names hold them.
"""

import inspect
import multiprocessing
import sys
import textwrap
from collections.abc import Callable
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from migratekit import hear_the_host_in_mid_vote, stall_a_change_of_heirs

from retick.net.authority.door import Door
from retick.net.authority.exchange import HostExchange
from retick.net.authority.loader import Loader
from retick.net.authority.lobby import Lobby
from retick.net.authority.pictures import Pictures
from retick.net.authority.play import HostPlay
from retick.net.authority.seating import Seating
from retick.net.match.feeds import Feed
from retick.net.match.outstanding import Outstanding
from retick.net.match.snapshots import Snapshots
from retick.net.match.verifier import Verifier
from retick.net.succession.standing import Standing
from retick.net.succession.succession import Succession
from retick.net.uplink.commands import CommandsInFlight
from retick.net.uplink.exchange import GuestExchange
from retick.rollback.engine import Engine
from retick.rollback.thin.cues import Cues
from retick.rollback.thin.sight import Sight
from retick.testing import soak
from retick.testing.loading import GameName

SEEDS = range(50)
FRAMES = 300
GAME = GameName(f"{Path(__file__).with_name('games.py')}:GENERAL")
# Some faults in the vote show only if a cut heals at the right moment, so they get many cheap matches.
TALLY_SEEDS = range(300)
TALLY_FRAMES = 120
TALLY = GameName(f"{Path(__file__).with_name('games.py')}:tally")
SPIES = GameName(f"{Path(__file__).with_name('thinkit.py')}:SPIES")  # it predicts, remembers and hides


class Mutant(NamedTuple):
    owner: type
    method: str
    right: str
    wrong: str
    game: GameName = GAME
    migrate: bool = False  # it is hunted in the soak of migration
    scenario: Callable[[], None] | None = None  # or else by this, which asserts


def refusing(condition):
    return Mutant(Door, "_refusal", "if self.locked and", f"if ({condition}) or self.locked and")


def without_a_vote(condition):
    vote = "self._campaign(now, election, lambda vote: self._own_reign(now, vote))"
    coup = f"({condition}) and self._enter(now, self._own_reign(now, self._vote(now)))"
    return Mutant(Succession, "_as_guest", vote, coup, migrate=True)


def unbound(sign, scenario):
    """These show only within one round trip of a vote, which random faults all but never hit."""
    wrong = f"(not self.bound or self.term.host.key {sign} self.key)"
    return Mutant(Standing, "vouch", "not self.bound", wrong, scenario=scenario)


MUTANTS = {
    "drop-ins are refused": refusing("self._session.in_match and message.seats and not guest.ticket.number"),
    "spectators are refused": refusing("not message.seats"),
    "reconnections are refused": refusing("guest.ticket.number"),
    "a drop-in is never sent the match": Mutant(Loader, "chores", "self._drop_in(guest)", "pass"),
    "a reconnection loses its seat": Mutant(
        Seating, "_grant", "if session.pause or", "if guest.ticket.loads > 1 or session.pause or"
    ),
    "a guest is kicked unasked": Mutant(
        Loader,
        "_mind_the_lag",
        "lag = self._match",
        "self._match.due > 150 and self._door.kick(1); lag = self._match",
    ),
    "a repair does nothing": Mutant(
        Verifier, "_repair", "self._engine.replace(frame, saved, agreed=self.agreed)", "pass"
    ),
    "a late command runs twice": Mutant(
        Feed, "latch", "extend(commands * times)", "extend(commands * 2 * times)"
    ),
    "a command runs twice after a reconnection": Mutant(
        CommandsInFlight, "send_again", "max(heard - self.heard, 0)", "0"
    ),
    "a command is lost in a reconnection": Mutant(
        CommandsInFlight, "send_again", "feed.waiting.extendleft(reversed(missed))", "pass"
    ),
    "a pause never ends": Mutant(
        HostPlay, "set_paused", "paused == bool(session.pause)", "session.pause or not paused"
    ),
    "a ready counts for settings that it never saw": Mutant(
        Lobby, "on_choice", " and choice.version == self._session.version", ""
    ),
    "a second start begins the next match too": Mutant(
        Lobby, "start", "self._session.stage is LOBBY", "True"
    ),
    "a rematch has the same seed": Mutant(Lobby, "next_origin", "first.seed + played", "first.seed"),
    "spectators are told nothing": Mutant(
        HostPlay, "_tell_those_in_the_match", "if guest.attendance:", "if guest.attendance and guest.seats:"
    ),
    "a thin client shows a stale state": Mutant(
        Snapshots, "_move_on", "jump(frame, whole)", "jump(frame, self._states[-2].saved + self._empty_past)"
    ),
    "a guest confirms inputs that the host never heard": Mutant(
        GuestExchange, "_acknowledge", "self._engine.confirm_at_most(frame)", "pass"
    ),
    "a rollback starts a frame late": Mutant(Engine, "_roll_back", "rewind(wrong)", "rewind(wrong + 1)"),
    "a focused state is confirmed": Mutant(
        Engine, "_run_in_full", "    try:", "    machine.context.focus = self.focus\n    try:"
    ),
    "migration: the successor keeps its own log": without_a_vote("self._rank == 1"),
    "migration: the longest log, with no vote": without_a_vote(
        "all((self._holds(), self._me.peer) >= (vote.holds, who.peer) "
        "for who, vote in self._other_votes(now) if vote.lost)"
    ),
    "migration: a vote, but confirming without an heir": Mutant(
        HostExchange, "secure", "if term.heirs:", "if False:", migrate=True
    ),
    "migration: a vote, without the longest log": Mutant(
        Succession, "_holds", "holding(self._local, self._standing)", "1 << 62", migrate=True
    ),
    "migration: the host goes on during a vote": unbound("==", stall_a_change_of_heirs),
    "migration: a voter goes on acknowledging after its promise": unbound("!=", hear_the_host_in_mid_vote),
    "migration: a command that a lost host had heard is not given again": Mutant(
        Outstanding, "_give_again", "[*sent, *held]", "held", migrate=True
    ),
    "migration: a command that has run is given again": Mutant(
        Outstanding, "check", "self.checked_to >= self._held_to", "self._held_to != math.inf", migrate=True
    ),
    "a thin client is shown the secrets": Mutant(
        Sight, "of", "self._game.hide(self._world, self.seats)", "pass", SPIES
    ),
    "a thin client is shown the generator": Mutant(
        Sight, "of", "arena.view[8 * RNG : 8 * RNG + 8] = bytes(8)", "pass", SPIES
    ),
    "a thin client is told the seed": Mutant(
        Loader, "_load_message", "0 if self._local.game.hide else ", "", SPIES
    ),
    "a thin client gets another's picture": Mutant(
        Pictures, "send", "self._sight.seats if engine.game.hide else None", "None", SPIES
    ),
    "a thin client gets another seat's effects": Mutant(
        Pictures, "_queue_effects", "to is not None and", "False and", SPIES
    ),
    "a thin client's last effects are lost": Mutant(Cues, "close", "self.due(end)", "self.due(0)", SPIES),
    "a thin client's own effect never settles": Mutant(
        Cues, "_cancel", "self._open.pop(frame).items()", "self._open.pop(frame).items() and ()", SPIES
    ),
}


@contextmanager
def planted(mutant):
    original = getattr(mutant.owner, mutant.method)
    source = textwrap.dedent(inspect.getsource(original))
    if source.count(mutant.right) != 1:
        raise LookupError(f"{original.__qualname__} no longer says {mutant.right!r} once")
    made = {}
    text = f"from __future__ import annotations\n{source.replace(mutant.right, mutant.wrong)}"
    exec(compile(text, "<planted>", "exec"), original.__globals__, made)
    setattr(mutant.owner, mutant.method, made[mutant.method])
    try:
        yield
    finally:
        setattr(mutant.owner, mutant.method, original)


def hunt(name):
    """Whether the soak catches this fault, and a line that says so. The same seed must pass without it."""
    if scenario := MUTANTS[name].scenario:
        scenario()
        try:
            with planted(MUTANTS[name]):
                scenario()
        except AssertionError as error:
            return True, f"{name}: caught by {scenario.__name__}: {error}"
        return False, f"{name}: SURVIVED {scenario.__name__}"
    migrate = MUTANTS[name].migrate
    game, frames, seeds = (
        (TALLY, TALLY_FRAMES, TALLY_SEEDS) if migrate else (MUTANTS[name].game, FRAMES, SEEDS)
    )
    for seed in seeds:
        with planted(MUTANTS[name]):
            failures = soak.play(game, seed, frames, migrate)["failures"]
        if failures and failures[0].startswith(("NameError", "AttributeError")):
            return False, f"{name}: its text no longer fits the method: {failures[0].splitlines()[0]}"
        if failures and soak.play(game, seed, frames, migrate)["failures"]:
            return False, f"{name}: seed {seed} fails without it too"
        if failures:
            return True, f"{name}: caught by seed {seed}: {failures[0].splitlines()[0]}"
    return False, f"{name}: SURVIVED {len(seeds)} seeds"


if __name__ == "__main__":
    names = [name for name in MUTANTS if " ".join(sys.argv[1:]) in name]
    caught = 0
    with multiprocessing.Pool() as pool:
        for found, line in pool.imap_unordered(hunt, names):
            print(line, flush=True)
            caught += found
    print(f"mutants: {caught} passed, {len(names) - caught} failed")
    raise SystemExit(not names or caught < len(names))
