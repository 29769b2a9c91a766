"""Helpers for protocol tests in virtual time."""

from collections import defaultdict

from games import SHOOTER

import retick as rt
from retick.net.uplink.uplink import Uplink
from retick.sim.bots import Driver
from retick.testing import Network


def connections(peer):
    """A host's connections to its guests, or a guest's to its host."""
    role = peer._node.role
    return (
        [role.host]
        if isinstance(role, Uplink)
        else [guest.connection for guest in role.door.callers.values()]
    )


class Table:
    """A host and its guests, all updated four times a frame."""

    def __init__(self, game=SHOOTER, guests=1, link=None, delay="auto", seed=1, network=None, **options):
        self.game, self.network = game, network or Network(seed=seed)
        options.setdefault("players", guests + 1)
        self.peers = [self.network.host(game, delay=delay, **options)]
        self.peers += [self.network.join(game, link=link, delay=delay) for _ in range(guests)]
        self.host, self.events, self.asleep = self.peers[0], defaultdict(list), set()
        self._drivers = [Driver(game, seat, seed) for seat in range(options["players"])]
        self.pad = lambda peer, seat: self._drivers[seat].pad(peer.state)

    def join(self, **options):
        self.peers.append(self.network.join(self.game, **options))
        return self.peers[-1]

    def kill(self, peer):
        self.peers.remove(peer)
        peer._transport.unplug()

    def run(self, seconds=None, until=None, rate=240):
        """Run until something happens, for so many seconds, or else until every peer has ended."""
        for _ in range(round((seconds or 60) * rate)):
            for peer in self.peers:
                if peer not in self.asleep:
                    self.events[peer] += peer.update(*[self.pad(peer, seat) for seat in peer.seats])
            if until() if until else not any(peer.running for peer in self.peers):
                return
            self.network.advance(1 / rate)
        assert not until, "it never happened"
        assert seconds, "some peer never ended"

    def of(self, peer, kind):
        return [event for event in self.events[peer] if isinstance(event, kind)]

    def assert_lawful(self, frames, peers=None):
        """The peers have confirmed this many frames, of the same inputs, with the offline run's result."""
        log = self.host.log
        for peer in self.peers if peers is None else peers:
            assert peer.log.start < frames or peer._local.options.states_hz, "it has nothing to compare"
            assert peer.confirmed_frame >= frames
            assert peer.log[: frames - peer.log.start] == log[peer.log.start : frames]
            assert peer.state_at(frames) == rt.run(self.game, log.head(frames))
