"""Every decoder of bytes from the network, each alone, which is far quicker than a match."""

import contextlib
import zlib

from games import GENERAL, Orders, Pick, Rules
from thinkit import SPIES, Stepped, Whispered

import retick as rt
from retick.net.connection.channel import Channel
from retick.net.relay import wire as relay_wire
from retick.net.transports.address import Address
from retick.net.transports.invite import Invite
from retick.net.transports.quic import admission
from retick.net.transports.quic.keys import Card
from retick.net.transports.quic.paths import Paths
from retick.net.wire import messages
from retick.net.wire.delta import decode_delta, patched
from retick.net.wire.effects import EffectCodec
from retick.net.wire.forecast import decode_picture
from retick.net.wire.greeting import disagreement, hello
from retick.net.wire.pings import Ping, Pong
from retick.net.wire.streams import decode_inputs, decode_runs, split_last
from retick.net.wire.terms import Hint, Term, Vote
from retick.sim.codec import Malformed
from retick.sim.machine import Machine
from retick.sim.patches import apply_patch

from . import peers

_CODEC = EffectCodec(SPIES)
_LAYOUT = SPIES._layout(2).without_past()
_BASES = [(frame, Machine.start(SPIES, 2, frame).save()[: _LAYOUT.size]) for frame in (0, 2)]
_HELLO = hello(GENERAL, rt.local(GENERAL, players=1)._local.options)
_PATHS = Paths(0, (), calling=True)
_SOURCE = Address("192.0.2.1", 1)


def control(data):
    """A control message, and the parts of it that have decoders of their own."""
    message = messages.decode(data)
    if isinstance(message, messages.Runs):
        decode_runs(message, message.start)
    elif isinstance(message, messages.Hello):
        disagreement(_HELLO, message)


def picture(data):
    decode_picture(_LAYOUT, _BASES, 4, _LAYOUT.size, zlib.compress(data, 0))


def probe(data):
    """With the signature put right, as a peer that holds the key could."""
    _PATHS.on_probe(1, _SOURCE, _PATHS._signed(data, by_caller=False))


MESSAGES = (
    control,
    messages.split_pictures,
    lambda data: _CODEC.decode(messages.decode_cue(data)[2]),
    picture,
    probe,
    Ping.decode,
    Pong.decode,
    relay_wire.decode,
    admission.decode,
    Card.decode,
    Term.decode,
    Vote.decode,
    Hint.decode,
    split_last,
    lambda data: decode_inputs(data, [(0, 0), (1, 5)]),
    lambda data: decode_delta(data, b"base", len(data) % 64),
    lambda data: patched(zlib.compress(data, 0), bytes(50), 0, 64),
    lambda data: apply_patch(bytearray(50), data, 64),
    lambda data: Channel(1000, 1).on_chunk(data),
    lambda data: Channel(1000, 1).on_receipt(0, data),
)
VALUES = (
    lambda data: Orders._decode(int.from_bytes(data, "little")),
    Pick._decode,
    Rules._decode,
    lambda data: Invite.parse(data.decode(errors="replace"), "relay.test"),
)


def target(data):
    """Every decoder gets every input. A message may only be malformed, and a value also out of range."""
    data = data or b"\0"
    for decode in MESSAGES:
        with contextlib.suppress(Malformed):
            decode(data)
    for decode in VALUES:
        with contextlib.suppress(ValueError):
            decode(data)


def corpus():
    """What real peers send, without the byte that picks the sender."""
    found = [data[1:] for data in (*peers.wire_corpus(), *peers.migration_corpus(), *peers.quic_corpus())]
    for effect in (Stepped(pos=rt.Vec2(1, 2)), Whispered(code=(None, "é", [rt.IntArray([1])], 0.5))):
        found.append(messages.encode_cue(5, 9, _CODEC.encode(effect)))
    return [*found, Pick(name="é")._encode(), Rules()._encode(), b"relay.test:7701/7KQ4-M9XA-2TDC"]
