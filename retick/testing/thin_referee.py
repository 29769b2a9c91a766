"""The law for a thin client: it has what its seats may know of the offline run's states and effects."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from typing import Any

from ..net import limits
from ..net.events import Loading, Reason
from ..net.match.snapshots import Snapshots
from ..net.wire.effects import EffectCodec, Unsendable
from ..rollback.effects import Cancelled, Confirmed, Started
from ..sim.game import Game
from ..sim.log import Log
from ..sim.machine import Machine
from ..sim.storage.arena import RNG
from ..sim.storage.state import State
from .runner import Runner

_CUE_BYTES = 16  # at most, besides the effect itself


def as_shown(game: Game, state: Any, seats: tuple[int, ...]) -> Any:
    """The state that a thin client with these seats should have. It shares no code with the host's."""
    if not isinstance(state, State) or not (game.hide or game._remembers):
        return state
    layout = state._arena.layout
    world = layout.restore(state._arena.save())
    world._arena.memory[layout.present_bytes :] = 0
    if game.hide:
        world._arena.memory[8 * RNG : 8 * RNG + 8] = 0
        game.hide(world, seats)
    return world


class ThinReferee:
    """For one process in one match. It follows the referee's `log` at that client's pace."""

    def __init__(self, game: Game, log: Log[Any]) -> None:
        self._game = game
        self._log = log
        self._machine = Machine.at(game, log._origin)
        self._frame = 0
        self._codec = EffectCodec(game)
        self._owed: Counter[tuple[int, bytes]] = Counter()  # each effect that it must get, with its frame
        self._may_lack = False  # whether it has been so far behind that the host may drop effects

    def watch(self, runner: Runner) -> str | None:
        """What is wrong with the client's newest state, if anything."""
        peer = runner.peer
        replica = peer._local.replica
        assert isinstance(replica, Snapshots)
        size = 0
        for frame in range(self._frame, replica.confirmed):
            for effect, _, to in self._machine.step(frame, self._log._frame(frame)):
                if frame >= replica.first_frame and (to is None or to & set(replica.seats)):
                    with suppress(Unsendable):
                        data = self._codec.encode(effect)
                        self._owed[frame, data] += 1
                        size += len(data) + _CUE_BYTES
        self._may_lack |= size > limits.MAX_EFFECT_BYTES // 2
        self._frame = replica.confirmed
        if self._game.hide and peer.log.seed:
            return "was told the seed"
        expected = self._machine.save()
        if self._machine.layout:
            expected = as_shown(self._game, self._machine.state, replica.seats)._arena.save()
        if replica.engine.saved_at(replica.confirmed) != expected:
            return f"has another state {replica.confirmed} than its seats may know of the offline run"
        return None

    def close(self, runner: Runner) -> str | None:
        """What is wrong with the effects that its game has been told of, if anything."""
        began = max(at for at, event in enumerate(runner.events) if isinstance(event, Loading))
        events = runner.events[began:]
        confirmed = [event for event in events if isinstance(event, Confirmed)]
        got = Counter((event.frame, self._codec.encode(event.effect)) for event in confirmed)
        if extra := got - self._owed:
            return f"got an effect of frame {min(extra)[0]} twice, or one that was not for it"
        if not runner.ending or runner.ending.reason is not Reason.FINISHED:
            return None
        if not self._may_lack and (missing := self._owed - got):
            return f"never got an effect of frame {min(missing)[0]}"
        started = sorted(event.id for event in events if isinstance(event, Started))
        if started != sorted(event.id for event in events if isinstance(event, Confirmed | Cancelled)):
            return "did not confirm or cancel each effect that it started exactly once"
        return None
