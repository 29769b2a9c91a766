"""The relay's limits, in virtual time. Each bites while a match in another room plays on through it."""

import gc
import tracemalloc
from random import Random

import pytest
from internetkit import Internet
from netkit import Table

from retick.net.relay import wire
from retick.net.relay.limits import PACKET_COST_BYTES, Limits
from retick.net.relay.relay import Relay
from retick.net.relay.wire import Cookie, Forward, Join, Joined, Refusal, Refused
from retick.net.transports.address import Address


class Stranger:
    """Speaks to a relay by hand."""

    def __init__(self, world, host="192.0.2.1", port=1):
        self.world, self.address = world, Address(host, port)
        self.secret = f"{host} {port}".encode()[-16:].rjust(16)
        self.name = wire.name_of(self.secret)

    def send(self, data):
        outgoing = self.world.relay.receive(self.world.time, self.address, data)
        assert not outgoing or len(outgoing[1]) <= len(data)
        return outgoing and (outgoing[0], wire.decode(outgoing[1]))

    def ask(self, room, cookie=wire.NO_COOKIE, claims=False, returns=False, heirs=(), token=""):
        join = Join(self.secret, cookie, wire.access_of(token, cookie), room, claims, returns, heirs)
        to, answer = self.send(join.encode())
        assert to == self.address
        return answer

    def join(self, room, **options):
        answer = self.ask(room, self.ask(room).cookie, **options)
        return answer.why if isinstance(answer, Refused) else answer

    def host(self, room, **options):
        return self.join(room, claims=True, **options)

    def forward(self, other, size=100):
        return self.send(Forward(other.name, bytes(size)).encode())


@pytest.fixture
def busy():
    """Makes a relay with these limits, through which a match plays. That has to finish, with no stall."""
    tables = []

    def make(**limits):
        internet = Internet("symmetric", "symmetric", limits=Limits(**limits))
        tables.append(table := Table(network=internet))
        table.run(until=lambda: table.host.frame > 5, rate=60)
        internet.play = lambda seconds: table.run(seconds=seconds, rate=60)
        return internet

    yield make
    (table,) = tables
    frame = table.host.frame + 40
    table.run(seconds=1, rate=60)
    table.assert_lawful(frame)
    assert table.host.stats.path == "relayed" and table.host.stats.stalled_ticks == 0


def refusals(world):
    return world.relay.counts()["refusals"]


def test_nothing_is_kept_for_an_address_until_its_cookie_comes_back(busy):
    world = busy()
    for number in range(1000):
        assert isinstance(
            Stranger(world, f"192.0.2.{number % 250}", number).ask(b"ROOM", claims=True), Cookie
        )
    one, other = Stranger(world), Stranger(world, port=2)
    cookie = one.ask(b"ROOM").cookie
    assert isinstance(other.ask(b"ROOM", cookie, claims=True), Cookie)
    assert isinstance(
        world.relay._answer(121, one.address, Join(one.secret, cookie, b"", b"R", 1, 0, ())), Cookie
    )
    assert world.relay.counts()["members"] == 2 and one.address.home not in world.relay._rooms._lookups
    assert one.ask(b"ROOM", cookie, claims=True) == Joined(one.name, one.name)


def test_no_answer_is_larger_than_its_question_and_nonsense_gets_none(busy):
    world, rng = busy(), Random(1)
    stranger, answered = Stranger(world), set()
    good = Join(bytes(16), bytes(16), bytes(16), b"ROOM", True, False, ()).encode()
    for size in range(100):
        for data in (
            good[:size],
            good[:1] + b"\7" + good[2:size],
            *(bytes([k]) + rng.randbytes(size) for k in range(15, 24)),
        ):
            if outgoing := stranger.send(data):
                answered.add(type(outgoing[1]))
    assert answered == {Cookie, Refused, wire.Stranger} and refusals(world)["malformed"] > 500


def test_packets_pass_only_between_the_members_of_one_room(busy):
    world = busy()
    host, guest, other, outsider = (Stranger(world, port=port) for port in range(1, 5))
    host.host(b"AAAA"), guest.join(b"AAAA"), other.host(b"BBBB")
    assert guest.forward(host) == (host.address, Forward(guest.name, bytes(100)))
    assert other.forward(host) is None
    assert outsider.forward(host) == (outsider.address, wire.Stranger())
    outsider.send(wire.Leave(guest.secret).encode())
    assert host.forward(guest)
    guest.send(wire.Leave(guest.secret).encode())
    assert host.forward(guest) is None
    assert refusals(world) == {"no such member": 2, "stranger": 1}


def test_a_packet_that_is_too_large_is_dropped(busy):
    world = busy()
    host, guest = Stranger(world), Stranger(world, port=2)
    host.host(b"AAAA"), guest.join(b"AAAA")
    assert guest.forward(host, 1200) and not guest.forward(host, 1201)
    assert refusals(world) == {"too large": 1}


@pytest.mark.parametrize("size", [1, 1200])
def test_a_guest_is_held_to_its_rate_and_cannot_use_up_its_rooms(busy, size):
    world = busy()
    host, guest = Stranger(world), Stranger(world, port=2)
    host.host(b"AAAA"), guest.join(b"AAAA")
    cost, (per_s, burst) = size + 9 + PACKET_COST_BYTES, Limits().guest_rate
    assert sum(bool(guest.forward(host, size)) for _ in range(5000)) == burst // cost
    world.play(1)
    assert sum(bool(guest.forward(host, size)) for _ in range(5000)) == pytest.approx(per_s / cost, abs=1)
    assert host.forward(guest) and set(refusals(world)) == {"guest rate"}


def test_a_room_is_held_to_its_rate(busy):
    world = busy()
    host, guest = Stranger(world), Stranger(world, port=2)
    host.host(b"AAAA"), guest.join(b"AAAA")
    assert sum(bool(host.forward(guest, 791)) for _ in range(5000)) == Limits().room_rate[1] // 1000
    assert not guest.forward(host) and refusals(world) == {"room rate": 1001}


HOMES = {"IPv4": lambda n: ("192.0.2.1", n + 1), "IPv6": lambda n: (f"2001:db8::{n + 1:x}", 1)}


@pytest.mark.parametrize("at", HOMES.values(), ids=HOMES)
def test_a_home_may_open_only_so_many_rooms(busy, at):
    world = busy()
    answers = [Stranger(world, *at(number)).host(b"R%03d" % number) for number in range(34)]
    assert answers[32:] == [Refusal.ROOMS_OF_HOME] * 2 and isinstance(answers[31], Joined)
    assert isinstance(Stranger(world, "2001:db8:0:1::1").host(b"NEXT"), Joined)
    first = Stranger(world, *at(0))
    first.send(wire.Leave(first.secret).encode())
    assert isinstance(Stranger(world, *at(33)).host(b"R033"), Joined)


@pytest.mark.parametrize("at", HOMES.values(), ids=HOMES)
def test_a_home_may_look_for_rooms_only_so_fast(busy, at):
    world = busy()
    answers = [Stranger(world, *at(number)).join(b"R%03d" % number) for number in range(100)]
    assert answers == [Refusal.NO_ROOM_YET] * 64 + [Refusal.LOOKUPS] * 36
    world.play(1.1)
    answers = [Stranger(world, *at(number)).join(b"N%03d" % number) for number in range(3)]
    assert answers == [Refusal.NO_ROOM_YET] * 2 + [Refusal.LOOKUPS]


def test_asking_again_for_a_room_that_is_not_there_costs_nothing():
    world = Alone()
    assert {Stranger(world, port=port).join(b"NONE") for port in range(200)} == {Refusal.NO_ROOM}
    assert isinstance(Stranger(world, port=999).host(b"NONE"), Joined)


@pytest.mark.parametrize(
    ("limits", "admitted", "why"),
    [
        ({"members_of_room": 4}, 3, Refusal.ROOM_FULL),
        ({"members_of_home": 3}, 2, Refusal.MEMBERS_OF_HOME),
        ({"members": 5}, 2, Refusal.RELAY_FULL),
    ],
)
def test_there_are_only_so_many_members(busy, limits, admitted, why):
    world = busy(**limits)
    host = Stranger(world)
    host.host(b"AAAA")
    answers = [Stranger(world, port=port).join(b"AAAA") for port in range(2, 8)]
    assert answers[admitted:] == [why] * (6 - admitted) and isinstance(answers[admitted - 1], Joined)
    assert isinstance(host.host(b"AAAA"), Joined)


def test_there_are_only_so_many_rooms_and_remembered_homes(busy):
    world = busy(rooms=3, homes=5)
    answers = [Stranger(world, f"192.0.2.{number}").host(b"R%03d" % number) for number in range(20)]
    assert answers[2:] == [Refusal.RELAY_FULL] * 18 and len(world.relay._rooms._lookups) == 5


def test_a_silent_member_is_forgotten_and_its_room_with_it(busy):
    world = busy(idle_s=3)
    Stranger(world).host(b"AAAA")
    world.play(2.5)
    assert world.relay.counts()["rooms"] == 2
    world.play(2)
    assert world.relay.counts()["rooms"] == 1


class Alone:
    def __init__(self, token=None):
        self.time, self.relay = 100, Relay(0, Limits(), token)


def test_only_its_host_and_its_heirs_can_claim_a_room():
    world = Alone("sesame")
    host, heir, guest, rival = (Stranger(world, port=port) for port in range(1, 5))
    assert host.host(b"AAAA") is Refusal.TOKEN and guest.join(b"AAAA") is Refusal.NO_ROOM
    host.host(b"AAAA", token="sesame", heirs=(heir.name,))
    assert heir.join(b"AAAA").host == guest.join(b"AAAA").host == host.name
    assert rival.host(b"AAAA", token="sesame") is Refusal.TAKEN
    assert guest.host(b"AAAA", returns=True, token="sesame").host == host.name
    host.send(wire.Leave(host.secret).encode())
    assert rival.join(b"AAAA").host == wire.NOBODY
    assert heir.host(b"AAAA", returns=True).host == heir.name
    assert host.host(b"AAAA", returns=True, token="sesame").host == heir.name


def test_a_member_keeps_its_name_at_a_new_address():
    world = Alone()
    host, guest = Stranger(world), Stranger(world, port=2)
    host.host(b"AAAA"), guest.join(b"AAAA")
    guest.address = Address("2001:db8::5", 5, tcp=True)
    guest.join(b"AAAA")
    assert host.forward(guest)[0] == guest.address and world.relay.counts()["members"] == 2


def test_a_peer_of_another_version_is_told_so():
    data = bytes([wire.JOIN, wire.VERSION + 1]) + bytes(200)
    assert Stranger(Alone()).send(data)[1] == Refused(wire.name_of(bytes(16)), Refusal.VERSION)


def test_memory_is_flat_over_10_000_rooms_that_are_opened_and_abandoned():
    world, held = Alone(), []
    tracemalloc.start()
    for number in range(10_000):
        assert isinstance(
            Stranger(world, f"10.0.{number >> 8}.{number & 255}").host(b"%04d" % number), Joined
        )
        world.time += 0.5
        if not number % 50:
            world.relay.sweep(world.time)
        if number in (2000, 9950):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] < 1.1 * held[0]
    world.relay.sweep(world.time + 151)
    assert world.relay.counts() == {**world.relay.counts(), "rooms": 0, "members": 0, "rooms_opened": 10_000}


def test_the_packets_are_the_documented_bytes():
    join = Join(b"s" * 16, b"c" * 16, b"a" * 16, b"7KQ4", True, False, (b"h" * 8,))
    for packet, data in [
        (join, b"\x10\1" + b"s" * 16 + b"c" * 16 + b"a" * 16 + b"7KQ4\1\0" + b"h" * 8 + bytes(8)),
        (
            Cookie(b"n" * 8, b"c" * 16, Address("1.2.3.4", 258)),
            b"\x11" + b"n" * 8 + b"c" * 16 + bytes(10) + b"\xff\xff\1\2\3\4\1\2",
        ),
        (Joined(b"n" * 8, b"h" * 8), b"\x12" + b"n" * 8 + b"h" * 8),
        (Refused(b"n" * 8, Refusal.TAKEN), b"\x13" + b"n" * 8 + b"\4"),
        (Forward(b"n" * 8, b"x"), b"\x14" + b"n" * 8 + b"x"),
        (wire.Stranger(), b"\x15"),
        (wire.Leave(b"s" * 16), b"\x16" + b"s" * 16),
    ]:
        assert packet.encode() == data and type(wire.decode(data))(*packet) == wire.decode(data)
