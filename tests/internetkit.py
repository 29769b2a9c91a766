"""A small internet in virtual time: homes behind routers, and a relay. The real QUIC transport runs on it."""

import itertools
from collections import Counter
from concurrent.futures import Future
from random import Random
from unittest.mock import patch

import retick as rt
from retick.net.relay.limits import Limits
from retick.net.relay.relay import Relay
from retick.net.transports.address import Address
from retick.net.transports.link import DelayLine
from retick.net.transports.offline import Offline

RELAY = Address("198.51.100.1", 7701)
MAPPING_S = 30  # how long a router remembers a mapping that is not used


class Home:
    """A router. A `cone` keeps one port for a machine, and a `symmetric` one takes a new port for each
    destination; both admit only replies. A `forwarded` one admits all, and a `blocked` one passes no UDP.
    """

    def __init__(self, internet, kind, outer=None):
        self.internet, self.kind, self.outer = internet, kind, outer
        number = next(internet.numbers)
        self.lan = f"10.{number}.0"
        self.wan = f"{outer.lan}.{number}" if outer else f"203.0.113.{number}"
        self._ports, self._inside, self._used_at = {}, {}, {}
        internet.homes[self.wan] = self

    def forget(self):
        """It has been restarted, so its machines get other ports."""
        self._ports, self._inside, self._used_at = {}, {}, {}

    def outward(self, source, target):
        now = self.internet.time
        key = source, target if self.kind == "symmetric" else None
        port = self._ports.get(key)
        if not any(used == port and now - at < MAPPING_S for (used, _), at in self._used_at.items()):
            port = self._ports[key] = 20_000 + next(self.internet.ports)
            self._inside[port] = source
        self._used_at[port, target] = now
        return Address(self.wan, port)

    def inward(self, source, target):
        now = self.internet.time
        if now - self._used_at.get((target.port, source), -MAPPING_S) < MAPPING_S or self.kind == "forwarded":
            return self._inside.get(target.port)
        return None


class Machine:
    """A peer's `Carrier`."""

    def __init__(self, internet, home):
        self.internet, self.port = internet, 7700
        self.inbox, self.sent_bytes, self.open = [], 0, True
        self.move_to(home)

    def move_to(self, home):
        self.home = home
        self.internet.machines = {at: one for at, one in self.internet.machines.items() if one is not self}
        network = home.lan if home else "198.51.100"
        self.address = Address(f"{network}.{next(self.internet.numbers)}", self.port)
        self.internet.machines[self.address] = self

    def now(self):
        return self.internet.time

    def send(self, address, packet):
        self.sent_bytes += len(packet) + 42
        if self.open:
            self.internet.post(self, address, packet)

    def receive(self):
        arrived, self.inbox = self.inbox, []
        return arrived if self.open else []

    def wait(self, timeout_s):
        self.internet.advance(min(timeout_s, 0.005) + 1e-6)
        self.internet.meanwhile()

    def hang_up(self, address):
        pass

    def look_up(self, host, port):
        answer = Future()
        if host == "nowhere.test":
            answer.set_exception(rt.NetworkError(f"cannot find the address of {host!r}"))
        elif host != "slow.test":
            answer.set_result([Address(RELAY.host if host == "relay.test" else host, port)])
        return answer

    def own_addresses(self, toward):
        return [self.address]

    def close(self):
        self.open = False


class Internet:
    """Any two homes are `rtt_ms` apart, and the relay is 0.6 of that from each.

    It stands in for `testing.Network` in a `Table`. Peers take the `homes` in turn, and then get cones.
    """

    def __init__(self, *homes, rtt_ms=100, loss_percent=0, seed=1, limits=None, token=None):
        self.time, self.rtt_ms, self.loss_percent = 0.0, rtt_ms, loss_percent
        self.numbers, self.ports = itertools.count(10), itertools.count()
        self.homes, self.machines, self.streams, self.machine_of = {}, {}, {}, {}
        self.counts = Counter()
        self.drops = lambda source, target, packet: False  # on the public network
        self.meanwhile = lambda: None  # while a peer waits
        self.invite = None
        self._kinds, self._rng, self._flying = list(homes), Random(seed), DelayLine()
        self._relay_options = limits or Limits(), token
        self._sweep_at = 0
        self.restart_relay()

    def restart_relay(self):
        self.relay = Relay(self.time, *self._relay_options)

    def home(self, kind):
        """`public` is no router at all, and `cone in symmetric` is two deep."""
        if isinstance(kind, Home) or kind == "public":
            return None if kind == "public" else kind
        inner, _, outer = kind.partition(" in ")
        return Home(self, inner, self.home(outer) if outer else None)

    def _peer(self, home, make):
        machine = Machine(self, self.home(home or (self._kinds.pop(0) if self._kinds else "cone")))
        with (
            patch("retick.dialling._quic_sockets", lambda host, port: machine),
            patch.object(Offline, "now", machine.now),
        ):
            peer = make(machine)
        self.machine_of[peer] = machine
        return peer

    def host(self, game, home=None, relay="relay.test", **options):
        def make(machine):
            address = [] if relay else [f"udp://{machine.address}"]
            return rt.host(game, *address, relay=relay, **options)

        peer = self._peer(home, make)
        self.invite = self.invite or peer.invite
        return peer

    def join(self, game, invite=None, home=None, **options):
        return self._peer(home, lambda _: rt.join(game, invite or self.invite, **options))

    def post(self, machine, target, packet):
        source, home = machine.address, machine.home
        if target.tcp:
            while home:
                source, home = source._replace(host=home.wan), home.outer
            source = Address(source.host, 30_000 + int(machine.address.host.rpartition(".")[2]), True)
            self.streams[source] = machine
            self._fly(source, target, packet)
            return
        while home:
            if target.host.startswith(home.lan + "."):
                self._flying.put((source, target, packet), [self.time + 0.0005])
                return
            if home.kind == "blocked":
                return
            source, home = home.outward(source, target), home.outer
        if not target.host.startswith("10."):
            self._fly(source, target, packet)

    def _fly(self, source, target, packet):
        lost = not (source.tcp or target.tcp) and 100 * self._rng.random() < self.loss_percent
        if lost or self.drops(source, target, packet):
            self.counts["lost"] += 1
            return
        share = 0.6 if RELAY.host in (source.host, target.host) else 1
        self._flying.put((source, target, packet), [self.time + share * self.rtt_ms / 2000])

    def _arrive(self, source, target, packet):
        if target[:2] == RELAY[:2]:
            self.counts["by tcp" if source.tcp else "by udp"] += 1
            if self.relay and (outgoing := self.relay.receive(self.time, source, packet)):
                self._fly(target._replace(tcp=outgoing[0].tcp), *outgoing)
            return
        while target and not target.tcp and target.host in self.homes:
            target = self.homes[target.host].inward(source, target)
        machine = self.machines.get(target) or self.streams.get(target)
        if machine and len(machine.inbox) < 256:
            machine.inbox.append((source, packet))

    def advance(self, seconds):
        until = self.time + seconds
        while self._flying.next_at <= until:
            self.time = self._flying.next_at
            for flight in self._flying.take(self.time):
                self._arrive(*flight)
        self.time = until
        if self.relay and self.time >= self._sweep_at:
            self._sweep_at = self.time + 1
            self.relay.sweep(self.time)
