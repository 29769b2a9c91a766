"""Two connections, back to back."""

import pytest

from retick.net import limits
from retick.net.connection.connection import Connection
from retick.net.connection.phases import NEXT_PHASE, PASSES, ConnectionPhase, Turn
from retick.net.connection.rates import Rates
from retick.net.wire.messages import Bye, Hello, Inputs, Rules, Say
from retick.net.wire.pings import Pong
from retick.sim.codec import Malformed

HELLO = Hello(limits.PROTOCOL_VERSION, 1, 0, (), (), 0, 0)


class Pair:
    def __init__(self, *, welcomed=True):
        self.sent, self.faults = [], []
        self.guest = Connection(b"", 7, 0, self.sent, self.faults.append, max_bytes=10**6)
        self.host = Connection(b"key", 7, 0, self.sent, self.faults.append, rates=Rates(0))
        for side in (self.guest, self.host) if welcomed else ():
            side.turn(Turn.WELCOME, 0)

    def deliver(self, sender, now=0):
        """What the other side makes of all that one has sent."""
        sender.transmit(now)
        arriving = [data for _, data, _ in self.sent]
        self.sent.clear()
        receiver = self.host if sender is self.guest else self.guest
        return [message for data in arriving for message in receiver.receive(now, data)]


def test_the_tables_cover_every_phase_and_nothing_leaves_closing():
    assert set(NEXT_PHASE) == set(PASSES) == set(ConnectionPhase)
    assert set(NEXT_PHASE[ConnectionPhase.CLOSING].values()) == {ConnectionPhase.CLOSING}


def test_each_phase_passes_on_its_own_messages():
    pair = Pair(welcomed=False)
    heard = []
    for turn in (None, Turn.WELCOME, Turn.GOODBYE):
        if turn:
            pair.host.turn(turn, 0)
        for message in (HELLO, Say(0, "hi"), Bye(2, "")):
            pair.guest.tell(message)
        pair.guest.send(b"\4\0")
        heard.append([type(message) for message in pair.deliver(pair.guest)])
    assert heard == [[Hello, Bye], [Inputs, Say, Bye], []]
    assert list(map(str, pair.faults)) == ["a Say while greeting", "a Hello while open"]
    pair.deliver(pair.host)
    assert not pair.guest.channel.backlog


def test_a_chunk_of_another_connection_is_ignored_and_is_no_sign_of_life():
    pair = Pair()
    older = Connection(b"", 6, 0, pair.sent, pair.faults.append)
    older.tell(Say(0, "stale"))
    older.transmit(0)
    assert pair.deliver(pair.guest, 5) == [] and pair.host.silence_s(5) == 5


def test_pings_give_both_sides_the_round_trip_and_the_guest_the_hosts_time():
    pair = Pair()
    for now in (turn / 10 for turn in range(20)):
        pair.guest.ping(now, 3)
        (ping,) = pair.deliver(pair.guest, now + 0.04)
        pair.host.send(Pong(ping.id, 500 + now + 0.04, 0, 0).encode())
        pair.deliver(pair.host, now + 0.08)
    assert (pair.host.rtt_s, pair.host.report.delay_frames) == (0.08, 3)
    assert pair.guest.estimate.host_time(2) == pytest.approx(502, abs=0.001)
    assert (pair.guest.sent_bytes, pair.host.sent_bytes) == (
        pair.host.received_bytes,
        pair.guest.received_bytes,
    )


def test_a_gap_in_our_own_updates_is_not_the_others_silence():
    pair = Pair()
    pair.host.excuse(9, 7)
    assert pair.host.silence_s(9) == 2


def test_a_guest_is_held_to_its_rate_and_a_host_is_not():
    pair = Pair()
    for _ in range(limits.MESSAGE_RATE[1]):
        pair.host.receive(0, b"\4\0")
        pair.guest.receive(0, b"\4\0")
    assert pair.guest.receive(0, b"\4\0") == (Inputs(b"\4\0"),)
    with pytest.raises(Malformed, match="too much"):
        pair.host.receive(0, b"\4\0")


def test_a_long_message_shows_its_progress():
    pair = Pair()
    pair.host.tell(Rules(1, bytes(900_000)))
    assert pair.deliver(pair.host) == [] and 50 < pair.guest.download_percent() < 60
    pair.deliver(pair.guest)
    assert pair.deliver(pair.host) == [Rules(1, bytes(900_000))] and pair.guest.download_percent() is None
