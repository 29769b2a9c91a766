"""The wire format: golden bytes, round trips, and what damaged messages do."""

import random
import zlib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from netkit import Table

import retick as rt
from retick.net.connection.channel import Channel
from retick.net.transports.memory import End
from retick.net.wire import messages
from retick.net.wire.delta import decode_delta, encode_delta
from retick.net.wire.pings import Ping, Pong
from retick.net.wire.streams import Stream, decode_inputs, encode_inputs
from retick.sim.codec import Malformed


def stream_of(codes):
    stream = Stream(0)
    for frame, code in enumerate(codes):
        stream.extend(code, frame + 1)
    return stream


def test_the_examples_of_the_protocol_page_are_these_bytes():
    assert (
        encode_inputs(4, 200, 198, [stream_of([1] * 201 + [5] * 2)], 0).hex(" ") == "04 c8 01 06 01 05 02 01"
    )
    channel = Channel(100, 9)
    channel.send(messages.encode(messages.Checksum(15, 300)))
    assert [chunk.hex(" ") for chunk in channel.transmit(0, 0)] == ["02 09 00 0d 0f ac 02"]


@given(st.lists(st.sampled_from([1, 3, 2**70 + 1]), max_size=300), st.data())
def test_repeated_messages_deliver_every_input_in_order(codes, data):
    stream, received = stream_of(codes), []
    while len(received) < len(codes):
        stale = max(0, len(received) - data.draw(st.integers(0, 20)))
        ack, runs = decode_inputs(encode_inputs(4, 77, stale, [stream], 0), [(0, len(received))])
        assert ack == 77
        assert runs
        for _, code, end in runs:
            received += [code] * (end - len(received))
    assert received == codes


@given(st.binary(max_size=100), st.binary(max_size=100))
def test_a_delta_restores_any_state_from_any_base(state, base):
    assert decode_delta(encode_delta(state, base), base, len(state)) == state


def test_a_delta_that_inflates_past_its_size_is_refused():
    with pytest.raises(Malformed, match="wrong size"):
        decode_delta(zlib.compress(bytes(50_000_000)), b"", 64)


@given(st.integers(0, 27), st.binary(max_size=40) | st.lists(st.integers(0, 3), max_size=14).map(bytes))
def test_any_bytes_are_malformed_or_decode_to_something_sound(kind, body):
    with suppress(Malformed):
        message = messages.decode(bytes([kind]) + body)
        assert messages.decode(messages.encode(message)) == message
    with suppress(Malformed):
        runs = decode_inputs(b"\4" + body, [(0, 0), (1, 0)])[1]
        for seat in (0, 1):
            ends = [0, *(end for at, _, end in runs if at == seat)]
            assert ends == sorted(set(ends))
    with suppress(Malformed):
        assert len(decode_delta(body, b"", kind)) == kind
    with suppress(Malformed):
        ping = Ping.decode(b"\5" + body)
        assert Ping.decode(ping.encode())[:2] == ping[:2]
    with suppress(Malformed):
        pong = Pong.decode(b"\6" + body)
        assert pong.board is None or Pong.decode(pong.encode(pong.board.encode())).board == pong.board


def test_a_guest_of_wire_version_1_is_refused_and_told_why():
    """The bytes are a chunk with the start of its greeting, which keep their form in every version."""
    table = Table(guests=0, players=2)
    old = End(table.network._hub, b"old", rt.Link())
    old.send([(b"", bytes.fromhex("02 09 00  00 01 01 07 00 00 00 00"), True)])
    table.run(seconds=0.1)
    receipt, bye = (data for _, data in old.receive())
    assert (receipt.hex(" "), bye[:5].hex(" ")) == ("03 09 01 00", "02 09 00 01 00")
    assert bye[6:] == b"the protocol is 2 on the host and 1 on the guest; update retick"


@pytest.mark.parametrize(
    "junk",
    [
        b"",
        b"\xff" * 50,
        b"\4",
        b"\4\0\x80\x80\x40\0\1",
        b"\4\0\x90\3\0\7",
        b"\1\xff",
        b"\3",
        b"\5",
        b"\6",
    ],
)
def test_a_malformed_message_is_dropped_and_counted(junk):
    table = Table(frames=120, link=rt.Link(rtt_ms=50))
    table.run(until=lambda: table.host.frame > 20)
    host, guest = table.peers
    guest._transport.send([(b"", junk, False)])
    host._transport.send([(guest._transport.key, junk, False)])
    table.run()
    table.assert_lawful(120)
    assert [peer.stats.malformed_messages for peer in table.peers] == [1, 1]


@pytest.mark.parametrize("seed", range(30))
def test_mutated_traffic_never_raises_into_the_game_loop(seed):
    rng, table = random.Random(seed), Table(guests=2, frames=150, timeout_s=1, link=rt.Link(rtt_ms=40))
    liar = table.peers[seed % 2]
    send = liar._transport.send

    def mutated(data):
        at = rng.randrange(len(data))
        return data[:at] + rng.randbytes(rng.randrange(3)) + data[at + rng.randrange(2) :]

    liar._transport.send = lambda batch: send(
        [(k, mutated(d) if rng.random() < 0.1 else d, c) for k, d, c in batch]
    )
    table.run(seconds=4)
    assert sum(peer.stats.malformed_messages for peer in table.peers)
