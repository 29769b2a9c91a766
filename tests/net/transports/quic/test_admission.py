"""Who gets in, who cannot pose as whom, and what a relay or a stranger can do to a match."""

import logging
import socket
import threading
from random import Random

import pytest
from games import SHOOTER, Pad
from internetkit import RELAY, Internet, Machine
from netkit import Table

import retick as rt
from retick.net import limits
from retick.net.relay import wire
from retick.net.transports.address import Address
from retick.net.transports.invite import Invite
from retick.net.transports.quic import admission
from retick.net.transports.quic.keys import Card, Keys
from retick.net.transports.quic.paths import Paths
from retick.net.transports.quic.tunnel import Tunnel
from retick.sim.codec import Malformed

SECRET = "7KQ4M9XA2TD"


def relayed(**options):
    internet = Internet("symmetric", "symmetric")
    table = Table(network=internet, **options)
    table.run(until=lambda: table.host.confirmed_frame > 10, rate=60)
    return internet, table


def test_the_relay_sees_the_room_and_neither_the_secret_nor_the_chat():
    internet, seen = Internet("symmetric", "symmetric", token="open sesame"), []
    internet.drops = lambda source, target, packet: target == RELAY and seen.append(packet)
    table = Table(network=internet, relay_token="open sesame")
    table.run(until=lambda: table.host.frame > 10)
    table.peers[1].say("meet me at the mill")
    table.run(until=lambda: table.of(table.host, rt.Chat))
    everything, secret = b"".join(seen), Invite.parse(table.host.invite).secret.encode()
    assert secret[:4] in everything and table.host.stats.path == "relayed"
    assert not [text for text in (secret[4:], b"the mill", b"shooter", b"sesame") if text in everything]


def test_a_relay_that_damages_and_replays_packets_changes_nothing(caplog):
    caplog.set_level(logging.WARNING)
    internet, table = relayed(frames=200)
    rng, old, receive = Random(1), [], internet.relay.receive

    def meddle(now, source, packet):
        outgoing = receive(now, source, packet)
        if outgoing:
            old.append(outgoing)
            damaged = bytearray(outgoing[1])
            damaged[rng.randrange(len(damaged))] ^= 1 << rng.randrange(8)
            internet._fly(RELAY, outgoing[0], bytes(damaged[: rng.choice((9999, rng.randrange(40)))]))
            internet._fly(RELAY, *rng.choice(old))
        return outgoing

    internet.relay.receive = meddle
    table.run(rate=60)
    table.assert_lawful(200)
    assert len(old) > 300 and not caplog.records
    assert [peer.stats.malformed_messages for peer in table.peers] == [0, 0]


def test_someone_in_the_middle_without_the_code_cannot_pass_an_answer_on():
    """It shows the guest its own certificate, and hands SPAKE2's messages to and from the real host."""
    host, guest, middle = Keys(None), Keys(None), Keys(None)

    def entry(fingerprint):
        spake = admission.Spake(SECRET, calling=True)
        theirs = admission.Spake(SECRET, calling=False)
        answer, secret = admission.answer_to(admission.Knock(spake.message), theirs, host)
        return admission.entry_by_code(answer, spake, guest, fingerprint), secret

    admission.check_entry(*entry(host.fingerprint), host)
    with pytest.raises(admission.WrongCode):
        entry(middle.fingerprint)


def test_a_guest_cannot_enter_without_the_password_or_under_the_key_of_another():
    host, guest, victim = Keys(None), Keys(None), Keys(None)
    card = Card(host.public, host.fingerprint, host.password, b"", ())
    admission.check_entry(admission.entry_by_card(card, guest, host.fingerprint), host.password, host)
    without_password = admission.entry_by_card(card._replace(password=bytes(16)), guest, host.fingerprint)
    guest.public = victim.public
    as_another = admission.entry_by_card(card, guest, host.fingerprint)
    for entry in (without_password, as_another):
        with pytest.raises(Malformed, match="wrong proof"):
            admission.check_entry(entry, host.password, host)


@pytest.mark.parametrize("has_the_key", [True, False])
def test_a_copy_of_the_hosts_certificate_is_no_good_without_its_key(has_the_key):
    host, caller = Keys(None), Tunnel.dialling(0)
    if not has_the_key:
        host.signer_pem = Keys(None).signer_pem
    first = caller.packets(0)
    called = Tunnel.answering(host, first[0])
    for packet in first:
        called.receive(0, packet)
    for packet in called.packets(0):
        caller.receive(0, packet)
    assert caller.established == has_the_key


def test_a_guest_with_the_code_cannot_pose_as_the_host_to_one_who_has_joined(monkeypatch):
    """The relay is its accomplice: it forgets the room, and gives the impostor the host's name."""
    internet, table = relayed(timeout_s=2)
    host, guest = table.peers
    table.peers.remove(host)
    internet.restart_relay()
    monkeypatch.setattr("retick.dialling.new_secret", lambda kind: Invite.parse(host.invite).secret)
    impostor = internet.host(SHOOTER, players=3)
    for secret in ("_secret", "name"):
        setattr(impostor._transport._membership, secret, getattr(host._transport._membership, secret))
    table.peers.append(impostor)
    table.asleep.add(guest)
    table.run(until=lambda: table.of(impostor, rt.Reachable))
    table.asleep.clear()
    calls = []
    answer = impostor._transport._reception.answer
    impostor._transport._reception.answer = lambda *call: calls.append(call) or answer(*call)
    table.run(until=lambda: not guest.running, rate=60)
    assert guest.ending.reason == "host lost" and calls and impostor.stats.received_bytes == 0
    newcomer = table.join()
    table.run(until=lambda: newcomer.number)  # which docs/security.md admits


def test_wrong_codes_are_tried_at_a_limited_rate_and_right_ones_cost_nothing(monkeypatch):
    monkeypatch.setattr(limits, "GUESS_RATE", (1, 2))
    table = Table(guests=0, network=Internet(), players=1)
    for _ in range(4):
        table.join(seats=0)
    table.run(seconds=1.5, rate=60)
    assert len(table.host.members) == 5
    real = Invite.parse(table.host.invite)
    wrong = str(Invite(real.host, real.port, real.secret[:4] + "AAAAAAA", "relay"))
    guessers = [table.join(invite=wrong, timeout_s=4) for _ in range(10)]
    table.run(seconds=4.2, rate=60)
    answered = [guesser for guesser in guessers if "does not accept this code" in guesser.ending.message]
    assert 4 <= len(answered) <= 6
    assert all("too many wrong codes" in one.ending.message for one in guessers if one not in answered)


def test_a_flood_of_calls_at_the_port_is_bounded_and_does_not_lock_out_the_room():
    internet = Internet("public")
    table = Table(guests=0, network=internet, players=2)
    port, first = internet.machine_of[table.host], Tunnel.dialling(0).packets(0)[0]
    guest, rng, most = table.join(), Random(1), 0
    for _ in range(150):
        for _ in range(20):
            forged = Address(f"192.0.2.{rng.randrange(256)}", 9)
            port.inbox.append((forged, first[:6] + rng.randbytes(8) + first[14:]))
        table.run(seconds=0.1, rate=10)
        most = max(most, len(table.host._transport._reception.visits))
    assert 50 < most <= limits.HANDSHAKE_RATE[0] * (limits.VISIT_S + 1) + limits.HANDSHAKE_RATE[1]
    assert guest.confirmed_frame > 600


def test_a_forged_call_gets_at_most_three_times_its_bytes_back():
    internet = Internet("public")
    table = Table(guests=0, network=internet, players=2, relay=None)
    victim, packets = Machine(internet, None), Tunnel.dialling(0).packets(0)
    internet.machine_of[table.host].inbox += [(victim.address, packet) for packet in packets]
    table.run(seconds=20, rate=60)
    assert 0 < sum(len(packet) for _, packet in victim.inbox) <= 3 * sum(map(len, packets))
    assert not table.host._transport._reception.visits


def test_a_probe_that_is_forged_replayed_or_sent_back_opens_no_path():
    there = Address("192.0.2.1", 1)
    ours, theirs = Paths(0, [b"name"], calling=True), Paths(0, [b"name"], calling=False)
    for paths in (ours, theirs):
        paths.open(0, bytes(32))
    ours.learn(0, b"name", [there])
    ((_, probe),) = ours.tend(0)
    echo = theirs.on_probe(0, there, probe)
    for bad in (probe, echo[:-1], echo[:-1] + bytes([echo[-1] ^ 1]), b"\41"):
        assert ours.on_probe(0.01, there, bad) is None
    ours.tend(0.02)
    assert ours.routes == (b"name",)
    ours.on_probe(0.03, there, echo)
    ours.tend(0.04)
    assert ours.routes == (there,)
    for tenth in range(1, 20):
        ours.on_probe(tenth / 10, there, echo)
        ours.tend(tenth / 10)
    assert ours.routes == (b"name",)


@pytest.mark.parametrize("message", [b"", b"\xff" * 40, admission.encode(admission.Knock(bytes(33)))])
def test_nonsense_from_an_admitted_peer_costs_only_its_own_line(message):
    _, table = relayed(guests=2, frames=400)
    line = table.peers[2]._transport._open[b""]
    line.tunnel.send_own(message)
    table.run(rate=60)
    table.assert_lawful(400)
    assert table.peers[2]._transport._open[b""] is not line and not table.peers[1].stats.stalled_ticks


def test_a_cookie_or_a_refusal_from_elsewhere_is_ignored():
    internet, table = relayed(frames=100)
    membership = table.host._transport._membership
    forged = wire.Refused(membership.name, wire.Refusal.TAKEN).encode()
    blind = wire.Refused(bytes(8), wire.Refusal.TAKEN).encode()
    internet.machine_of[table.host].inbox += [(Address("192.0.2.1", 7701), forged), (RELAY, blind)]
    table.run(rate=60)
    assert table.of(table.host, rt.Reachable | rt.Unreachable) == [rt.Reachable(internet.invite)]


@pytest.mark.parametrize("kind", ["host", "relay", "udp"])
def test_nothing_waits_for_a_name_server(kind, monkeypatch):
    answer, look_up = threading.Event(), socket.getaddrinfo

    def slow(name, port, **options):
        if name != "slow.test" or options["flags"]:
            return look_up(name, port, **options)
        assert threading.current_thread() is not threading.main_thread()
        answer.wait(60)
        raise socket.gaierror(-2, "no such name")

    monkeypatch.setattr(socket, "getaddrinfo", slow)
    if kind == "host":
        peer = rt.host(SHOOTER, "udp://127.0.0.1:0", relay="slow.test", players=2)
    else:
        peer = rt.join(SHOOTER, str(Invite("slow.test", 7701, SECRET, kind)), timeout_s=100)
    with peer:
        assert [peer.update(Pad()) for _ in range(5)] == [[]] * 5
        answer.set()
        while not (events := peer.update(Pad())):
            peer.wait()
    assert "cannot find the address of 'slow.test'" in events[0].message
