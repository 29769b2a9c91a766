"""What a thin client is sent: states against a forecast, and effects."""

import dataclasses
import random
import zlib
from enum import Enum
from typing import NamedTuple

import numpy as np
import pytest
from games import SHOOTER
from netkit import connections
from thinkit import RANGE, Jumped, Rig

import retick as rt
from retick import Fixed, Vec2
from retick.net.wire import messages
from retick.net.wire.effects import EffectCodec, Unsendable, key_digest
from retick.net.wire.forecast import decode_picture, encode_picture
from retick.sim.codec import Malformed
from retick.sim.machine import Machine


class Mote(rt.Record):
    pos: Vec2
    vel: Vec2
    age: int = rt.bounded(0, 255)
    trail: rt.IntArray = rt.array(3, low=0, high=9)


class Dust(rt.State):
    motes: rt.Pool[Mote] = rt.pool(400)


def drift(world, pads, ctx):
    """The oldest mote dies on each frame, so every row moves up."""
    if not world.motes.free:
        world.motes.kill(world.motes.handles[0])
    while world.motes.free:
        world.motes.spawn(vel=Vec2(ctx.rng.uniform(-9, 9), ctx.rng.uniform(-9, 9)), age=ctx.rng.below(256))
    pos = world.motes.col(Mote.pos)
    pos += world.motes.col(Mote.vel)


DUST = rt.Game("dust", state=Dust, input=SHOOTER.input, step=drift)


def dust(frames):
    machine = Machine.start(DUST, 1, 1)
    for frame in range(frames):
        machine.step(frame, (1,))
        yield frame + 1, machine.save()


def test_rows_that_move_steadily_cost_next_to_nothing_although_their_pool_churns():
    layout = DUST._layout(1)
    bases = [(0, b"")]
    sizes = []
    for frame, state in list(dust(20))[::2]:
        data = encode_picture(layout, bases, frame, state)
        assert decode_picture(layout, bases, frame, len(state), data) == state
        bases = [bases[-1], (frame, state)]
        sizes.append(len(data))
    assert sizes[0] > 2000 and max(sizes[3:]) < 200


def test_rows_that_come_and_go_in_the_middle_at_uneven_times_arrive_whole():
    layout = DUST._layout(1)
    rng = random.Random(1)
    bases = [(0, Machine.start(DUST, 1, 1).save())]
    for frame, saved in dust(40):
        if rng.random() < 0.5:
            world = layout.restore(saved)
            world.motes.kill(np.array([rng.random() < frame % 5 / 4 for _ in world.motes]))
            state = world._arena.save()
            assert (
                decode_picture(layout, bases, frame, len(state), encode_picture(layout, bases, frame, state))
                == state
            )
            bases = [bases[-1], (frame, state)]


def test_bytes_of_any_length_arrive_whole_without_a_layout():
    rng = random.Random(1)
    bases = [(0, b"")]
    for frame in range(1, 60):
        state = rng.randbytes(rng.choice((24, 129, 129, 1000)))
        assert (
            decode_picture(None, bases, frame, len(state), encode_picture(None, bases, frame, state)) == state
        )
        bases = [bases[-1], (frame, state)]


def mutations(data, count):
    rng = random.Random(1)
    for _ in range(count):
        at = rng.randrange(min(len(data), rng.choice((12, len(data)))))
        yield data[:at] + rng.randbytes(rng.randrange(4)) + data[at + rng.randrange(3) :]


def test_a_damaged_state_is_only_ever_malformed():
    layout = DUST._layout(1)
    *bases, (frame, state) = dust(3)
    refused = 0
    for body in mutations(zlib.decompress(encode_picture(layout, bases, frame, state)), 400):
        try:
            assert len(decode_picture(layout, bases, frame, len(state), zlib.compress(body))) == len(state)
        except Malformed:
            refused += 1
    assert refused > 200


class Colour(Enum):
    RED = "red"


class Spot(NamedTuple):
    pos: rt.Vec3
    colour: Colour


@dataclasses.dataclass(frozen=True)
class Note:
    text: str

    def __post_init__(self):
        assert self.text


class Everything(rt.Effect):
    value: object


VALUES = [
    None,
    True,
    -(1 << 80),
    Fixed("-1.5"),
    rt.Handle(4098),
    0.25,
    "é\n",
    b"\0",
    (1, [Vec2(1, 2), frozenset({3})]),
    Spot(rt.Vec3(1, 2, 3), Colour.RED),
    Note("a"),
    rt.Quat.from_euler(yaw=1),
    rt.IntArray([[1, 2], [3, 4]]),
    rt.Vec2Array([1, 2], [3, 4]),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_an_effect_arrives_with_the_same_values_and_classes(value):
    data = EffectCodec(RANGE).encode(Everything(value=value))
    effect = EffectCodec(RANGE).decode(data)
    assert (type(effect.value), repr(effect)) == (type(value), repr(Everything(value=value)))


def test_a_damaged_effect_is_only_ever_malformed():
    codec = EffectCodec(RANGE)
    refused = 0
    for data in mutations(codec.encode(Everything(value=VALUES)), 3000):
        try:
            codec.decode(data)
        except Malformed:
            refused += 1
    assert refused > 1500


def test_the_bytes_of_the_protocol_page():
    data = messages.encode_cue(300, 0, EffectCodec(RANGE).encode(Jumped(seat=1, pos=None)))
    assert data.hex(" ") == "ac 02 00 06 4a 75 6d 70 65 64 02 02 01 01 00"


def test_what_cannot_be_sent_says_so_and_equal_keys_have_one_digest():
    endless = []
    endless.append(endless)
    for value, words in ((print, "holds a builtin"), (endless, "nested too deeply")):
        with pytest.raises(Unsendable, match=words):
            EffectCodec(RANGE).encode(Everything(value=value))
    assert key_digest((rt.Handle(2), True)) == key_digest((np.int64(2), 1)) != key_digest((2, 2))


def test_a_bad_effect_takes_neither_its_state_nor_the_match_with_it():
    rig = Rig(SHOOTER, link=rt.Link())
    (connection,) = connections(rig.host)
    tell = connection.tell

    def with_junk(message, topic=None):
        if isinstance(message, messages.Picture):
            message = dataclasses.replace(
                message, effects=(messages.encode_cue(message.after, 0, b"\3Who\0"),)
            )
        tell(message, topic)

    connection.tell = with_junk
    rig.run(1)
    assert rig.guest.stats.malformed_messages > 20 and rig.guest.frame > rig.host.frame - 8
