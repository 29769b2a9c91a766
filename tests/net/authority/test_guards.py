"""A guest that does not keep to the protocol harms nobody else."""

import random
from contextlib import suppress

import pytest
from games import GENERAL, Build, Move, Orders, Pick, Rules
from hypothesis import given
from hypothesis import strategies as st
from netkit import Table, connections

import retick as rt
from retick.net import limits
from retick.net.transports.identity import identity_at
from retick.net.wire import kinds, messages
from retick.net.wire.pings import units
from retick.net.wire.streams import Stream, encode_inputs
from retick.sim.codec import Malformed, varint, varints
from retick.sim.schema.inputs import profile_extra


def playing(**options):
    table = Table(GENERAL, guests=2, **{"frames": 200} | options)
    table.pad = lambda peer, seat: Orders()
    table.run(until=lambda: table.host.frame >= 30)
    return table, table.peers[2]


def send_inputs(guest, *columns):
    """An inputs message with these runs, each a code and its end, for each seat."""
    streams = [Stream(0) for _ in columns]
    for stream, runs in zip(streams, columns, strict=True):
        for run in runs:
            stream.extend(*run)
    head = kinds.INPUTS + kinds.KINDS * guest._node.role.play.exchange.epoch
    guest._transport.send([(b"", encode_inputs(head, 0, 0, streams, 0), False)])


RIGHT = Orders(dx=1)._code


@pytest.mark.parametrize(
    ("columns", "malformed"),
    [
        ([[(RIGHT, 60)], [(RIGHT, 60)]], 1),
        ([[(RIGHT, 25)]], 0),
        ([[(RIGHT, 5000)]], 1),
        ([[(0, 60)]], 1),
        ([[(Orders._with_extras(RIGHT, [profile_extra(Pick(power=9)._encode())]), 60)]], 1),
        ([[(Orders._with_extras(RIGHT, [b"\2\2\0"] * 3), 60)]], 1),
    ],
    ids=["another seat", "a second input", "far ahead", "an empty seat", "a profile", "too many commands"],
)
def test_forged_inputs_change_nothing(columns, malformed):
    table, liar = playing()
    send_inputs(liar, *columns)
    table.run()
    table.assert_lawful(200)
    assert set(table.host.log) == {(Orders(),) * 3} and table.host.stats.malformed_messages == malformed


def test_a_guest_that_floods_the_host_is_cut_off():
    table, liar = playing()
    for _ in range(1000):
        liar._node.role.host.tell(messages.Say(1, "spam"))
    liar._transport.send([(b"", b"\5\0\0", False)] * 20_000)
    table.run()
    table.assert_lawful(200, table.peers[:2])
    assert table.of(table.host, rt.PeerLeft)[0].reason is rt.Reason.MISBEHAVED
    assert {chat.peer for chat in table.of(table.peers[1], rt.Chat)} == {2}
    assert len(table.of(table.peers[1], rt.Chat)) < 30 and table.host.stats.malformed_messages > 13_000


def test_a_guest_that_pings_and_never_acknowledges_is_dropped():
    table, liar = playing(frames=None)
    send = liar._transport.send
    liar._transport.send = lambda batch: send([message for message in batch if message[1][0] == kinds.PING])
    table.run(seconds=limits.MAX_UNACKNOWLEDGED_S + 7, rate=60)
    assert table.of(table.host, rt.PeerLeft)[0].peer == 2 and len(connections(table.host)) == 1


def test_late_commands_cannot_pile_up():
    table, liar = playing(frames=None)
    table.asleep.add(liar)
    table.run(seconds=9.5, rate=60)
    send_inputs(liar, [(Orders(orders=[Build()] * 2)._code, table.host.frame)])
    table.run(seconds=0.1)
    assert table.of(table.host, rt.PeerLeft)[0].reason is rt.Reason.MISBEHAVED


def test_a_guest_that_holds_every_seat_cannot_run_ahead_step_by_step():
    table = Table(GENERAL, guests=1, seats=0, players=1)
    table.run(until=lambda: table.host.frame >= 30)
    table.asleep.add(liar := table.peers[1])
    for end in range(200, 2000, 200):
        send_inputs(liar, [(RIGHT, end)])
    table.run(seconds=0.1)
    assert table.host._engine.frontier == 200 and table.host.stats.malformed_messages == 8


def test_a_host_that_lies_about_the_time_cannot_fill_a_guests_memory():
    table, guest = playing()
    host = connections(table.host)[1]
    host.tell(messages.Resume(0, units(-1e13)))
    table.run(seconds=0.1)
    host.tell(messages.Runs(0, 0, 0, 0, (10**14,), (varint(RIGHT),)))
    table.run(seconds=0.1)
    assert guest.stats.malformed_messages == 1 and guest._engine.final_to[0] < 100


def test_connections_are_bounded(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PEERS", 6)
    table, _ = playing()
    crowd = [table.join(seats=0, timeout_s=1) for _ in range(10)]
    table.run()
    assert sum(peer.frame == 200 for peer in crowd) == 4
    assert sum("the host is full: it takes 6 guests" in peer.ending.message for peer in crowd) == 6


def random_value(rng, kind):
    if kind is int:
        return rng.choice([0, 1, 2, 3, rng.randrange(300), rng.getrandbits(rng.randrange(65))])
    if kind in (bytes, str):
        return rng.randbytes(rng.choice([0, 0, 3, 30])) if kind is bytes else "\x1b☃"
    return tuple(random_value(rng, kind.__args__[0]) for _ in range(rng.choice([0, 1, 1, 3, 3])))


@pytest.mark.parametrize("seed", range(40))
def test_no_well_formed_message_at_a_wrong_time_raises_into_the_game_loop(seed):
    rng, table = random.Random(seed), Table(GENERAL, guests=2, frames=60, rematch=True, timeout_s=1)
    liar = table.peers[seed % 2]
    for _ in range(100):
        table.run(seconds=1 / 40)
        for remote in connections(liar):
            number = rng.choice([n for n, kind in enumerate(messages._KINDS) if kind is not messages.Bye])
            values = [random_value(rng, kind) for kind in messages._FIELDS[number]]
            remote.tell(messages._KINDS[number](*values))
        for peer in table.peers:
            peer.ready()
            assert type(peer.settings) is Rules and peer.log.start + len(peer.log) <= peer.frame
            assert set(peer.stats.remotes) <= {member.peer for member in peer.members}
    assert sum(peer.stats.malformed_messages for peer in table.peers if peer is not liar)


SAMPLES = [Rules(rounds=3, tiles=5), Pick(name="né", power=2), Move(units=[1, 2], to=rt.Vec2(1, -2))]


@given(st.sampled_from(SAMPLES), st.integers(0, 20), st.integers(0, 3), st.binary(max_size=12))
def test_mutated_settings_profiles_and_commands_decode_exactly_or_are_malformed(form, at, cut, junk):
    data = form._encode()
    assert type(form)._decode(data) == form
    mutated = data[:at] + junk + data[at + cut :]
    with suppress(Malformed):
        assert type(form)._decode(mutated)._encode() == (mutated or type(form)()._encode())
    with suppress(ValueError):
        code = 1 | int.from_bytes(mutated, "little") << Orders._bits
        assert Orders._decode(code)._code == code


@given(st.lists(st.integers(0, 1 << 20) | st.integers(0, 1 << 4000), max_size=5))
def test_varints_of_any_length_round_trip(numbers):
    assert varints(b"".join(map(varint, numbers))) == numbers


def test_an_identity_is_private_lasting_and_never_overwrites_another_file(tmp_path):
    path, other = tmp_path / "keys" / "me", tmp_path / "notes.txt"
    key = identity_at(path)
    assert identity_at(path) == key and not path.stat().st_mode & 0o077
    path.write_text(path.read_text().upper().replace("\n", "\r\n"), encoding="utf-16")
    assert identity_at(path) == key
    other.write_text("shopping")
    with pytest.raises(ValueError, match="not a retick identity"):
        identity_at(other)
    assert other.read_text() == "shopping"
