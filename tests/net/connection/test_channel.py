"""The control channel alone."""

import heapq
import itertools
import random

import pytest

from retick.net import limits
from retick.net.connection.channel import Channel
from retick.net.transports.link import Link, Route
from retick.net.wire import kinds


@pytest.mark.parametrize("seed", range(5))
def test_the_channel_delivers_once_and_in_order_through_loss_and_reordering(seed):
    rng, sender, receiver = random.Random(seed), Channel(0, 1), Channel(10**6, 1)
    sent, received, flying = [rng.randbytes(rng.choice([1, 100, 16384, 700_000])) for _ in range(8)], [], []
    for message in sent:
        sender.send(message)
    for turn in range(600):
        flying += sender.transmit(turn / 10, 0.1) + receiver.transmit(turn / 10, 0.1)
        rng.shuffle(flying)
        arriving, flying = flying[::2], flying[1::2] + flying[:1]
        for data in (data for data in arriving if rng.random() > 0.3):
            if data[0] == kinds.RECEIPT:
                sender.on_receipt(turn / 10, data)
            else:
                received += receiver.on_chunk(data)
    assert received == sent
    assert not sender.backlog


def transfer(link, size, seconds):
    """When a message of this size has crossed the link, and how many bytes were sent for it."""
    sender = Channel(0, 1, send_chunks=limits.MAX_WINDOW_CHUNKS)
    receiver = Channel(size, 1, receive_chunks=limits.MAX_WINDOW_CHUNKS)
    route = Route(link, random.Random(1))
    message = random.Random(2).randbytes(size)
    sender.send(message)
    flying, order, sent = [], itertools.count(), 0
    for now in (tick / 60 for tick in range(60 * seconds)):
        while flying and flying[0][0] <= now:
            data = heapq.heappop(flying)[2]
            if data[0] == kinds.RECEIPT:
                sender.on_receipt(now, data)
            elif whole := receiver.on_chunk(data):
                assert whole == [message]
                return now, sent
        for channel, path in ((sender, route.down), (receiver, route.up)):
            for data in channel.transmit(now, link.rtt_ms / 1000):
                sent += len(data)
                for when in path.arrivals(now, True, len(data)):
                    heapq.heappush(flying, (when, next(order), data))
    pytest.fail("it never arrived")


@pytest.mark.parametrize("kind", ["tcp", "datagram"])
@pytest.mark.parametrize(("kbit_per_s", "size"), [(64, 300_000), (1000, 2_000_000), (100_000, 50_000_000)])
def test_the_window_fits_the_link_and_little_is_sent_twice(kbit_per_s, size, kind):
    seconds, sent = transfer(Link(rtt_ms=350, jitter_ms=10, kbit_per_s=kbit_per_s, kind=kind), size, 100)
    assert seconds < 1.1 * 8 * size / (1000 * kbit_per_s) + 3 and sent < 1.15 * size


def test_only_what_is_lost_is_sent_again():
    seconds, sent = transfer(Link(rtt_ms=100, jitter_ms=10, loss_percent=10, kind="datagram"), 5_000_000, 20)
    assert seconds < 5 and 5_300_000 < sent < 6_500_000


def test_a_newer_message_on_a_topic_withdraws_those_that_have_not_begun_to_leave():
    sender, receiver, received = Channel(0, 1), Channel(10**7, 1), []
    first, big = b"a" * 600_000, b"b" * 600_000
    sender.send(first, "settings")
    chunks = sender.transmit(0, 0)
    for message, topic in ((big, "settings"), (b"chat", None), (b"newest", "settings")):
        sender.withdraw(topic or "other")
        sender.send(message, topic)
    while chunks:
        received += [message for chunk in chunks for message in receiver.on_chunk(chunk)]
        sender.on_receipt(0, receiver.transmit(0, 0)[0])
        chunks = sender.transmit(0, 0)
    assert received == [first, b"chat", b"newest"] and not sender.backlog


def test_a_lost_message_is_sent_again_although_later_ones_keep_getting_through():
    sender, receiver, received = Channel(0, 1, send_chunks=1024), Channel(100, 1, receive_chunks=1024), []
    for turn in range(8):
        sender.send(b"%d" % turn)
        for chunk in sender.transmit(turn / 20, 0.1):
            received += receiver.on_chunk(chunk) if turn else []
        for receipt in receiver.transmit(turn / 20, 0.1):
            sender.on_receipt(turn / 20, receipt)
    assert received == [b"%d" % turn for turn in range(8)]
