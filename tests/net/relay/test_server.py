"""The relay on real sockets, and as a command."""

import json
import os
import selectors
import signal
import socket
import sys
import time
from contextlib import ExitStack, closing

import pytest
from clikit import finish, report, retick, start
from games import SHOOTER, Pad

import retick as rt
from retick.cli.relay import _limits
from retick.net.relay import server, wire
from retick.net.relay.limits import PACKET_COST_BYTES, Limits
from retick.net.relay.server import Server
from retick.net.transports.address import Address
from retick.net.transports.ports import TcpStream
from retick.net.transports.quic.paths import Paths


class Scene:
    """A server on this thread, through which a match plays."""

    def __init__(self, stack, host="127.0.0.1", **limits):
        self.stack, self.server = stack, stack.enter_context(closing(Server(host, 0, Limits(**limits))))
        self.port, self.refusals = self.server.address.port, self.server.relay.refusals
        self.peers = [rt.host(SHOOTER, relay=f"127.0.0.1:{self.port}", players=2)]
        self.peers.append(
            rt.join(SHOOTER, self.peers[0].invite.replace("127.0.0.1", "127.0.0.1" if host else "[::1]"))
        )
        for peer in self.peers:
            stack.callback(peer._transport.close, lambda: None)
        self.plays_on()

    def until(self, condition):
        give_up = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < give_up
            self.server.serve(0.001)
            for peer in self.peers:
                peer.update(Pad())
        return result

    def plays_on(self):
        frame = self.peers[0].frame + 5
        self.until(lambda: all(peer.confirmed_frame > frame for peer in self.peers))
        assert self.peers[0].stats.path == "relayed"

    def stream(self):
        stream = TcpStream.to(Address("127.0.0.1", self.port, True), 1 << 20, 2000)
        self.stack.callback(stream.socket.close)
        return stream

    def member(self, secret, claims):
        stream, cookie = self.stream(), wire.NO_COOKIE
        for _ in range(2):
            stream.send(wire.Join(secret, cookie, bytes(16), b"AAAA", claims, False, ()).encode())
            answer = wire.decode(self.until(lambda: stream.flush() or stream.receive())[0])
            cookie = getattr(answer, "cookie", None)
        assert isinstance(answer, wire.Joined)
        return stream

    def until_hung_up(self, stream):
        self.until(lambda: stream.flush() or stream.receive() or stream.broken)
        assert stream.broken


@pytest.fixture
def scene(monkeypatch):
    learn = Paths.learn
    monkeypatch.setattr(Paths, "learn", lambda self, now, name, addresses: learn(self, now, name, []))
    with ExitStack() as stack:
        scenes = []
        yield lambda **options: scenes.append(Scene(stack, **options)) or scenes[0]
        scenes[0].plays_on()


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="this machine has no IPv6")
def test_one_port_joins_a_host_on_ipv4_and_a_guest_on_ipv6(scene):
    members = scene(host="").server.relay._rooms.members
    assert {address.host for address in members} == {"127.0.0.1", "::1"}


def test_a_member_that_does_not_read_gets_a_bounded_queue(scene):
    scene = scene(stream_queue_bytes=8000, room_rate=(10**9, 10**9), stream_rate=(10**9, 10**9))
    host, guest = scene.member(b"h" * 16, True), scene.member(b"g" * 16, False)
    guest.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    packet = wire.Forward(wire.name_of(b"g" * 16), bytes(1200)).encode()
    scene.until(lambda: [host.send(packet) for _ in range(20)] and scene.refusals["stream queue"] > 10)
    assert max(len(caller.stream.unsent) for caller in scene.server._callers.values()) <= 8000
    assert {wire.decode(data).payload for data in scene.until(guest.receive)} == {bytes(1200)}


@pytest.mark.parametrize("limit", ["streams", "streams_of_home"])
def test_there_are_only_so_many_streams(scene, limit):
    scene = scene(**{limit: 3})
    streams = [scene.stream() for _ in range(5)]
    scene.until(lambda: scene.refusals["too many streams"] == 2)
    scene.until_hung_up(streams[-1])
    streams[0].socket.close()
    scene.until(lambda: len(scene.server._callers) == 2)
    scene.member(b"h" * 16, True)


def test_where_there_is_only_select_there_are_no_more_streams_than_it_can_watch(scene, monkeypatch):
    """On Windows it raises for more than 512 sockets."""
    monkeypatch.setattr(selectors, "DefaultSelector", selectors.SelectSelector)
    monkeypatch.setattr(server, "_SELECT_STREAMS", 3)
    scene = scene()
    for _ in range(5):
        scene.stream()
    scene.until(lambda: scene.refusals["too many streams"] == 2)


@pytest.mark.parametrize("room_kbit", [600, 1000, 16_000])
def test_any_rate_for_a_room_lets_a_guest_send_each_input_twice(room_kbit):
    limits = _limits(1, 1, room_kbit)
    assert 120 * (80 + PACKET_COST_BYTES) <= limits.guest_rate[0] <= limits.room_rate[0] / 2


def test_a_stream_that_is_in_no_room_is_hung_up_on(scene):
    scene = scene(stream_grace_s=0.5)
    member = scene.member(b"h" * 16, True)
    scene.until_hung_up(scene.stream())
    assert scene.refusals["idle stream"] == 1 and not member.receive() and not member.broken


@pytest.mark.parametrize(
    "data", [b"GET / HTTP/1.1\r\n\r\n", b"\0\0", b"\0\1x" * 1000], ids=["http", "empty", "flood"]
)
def test_a_stream_of_nonsense_is_hung_up_on(scene, data):
    scene = scene(stream_rate=(1000, 10_000), stream_grace_s=1000)
    stream = scene.stream()
    stream.unsent += data
    scene.until_hung_up(stream)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to handle")
def test_the_commands_play_by_a_room_code_and_the_relay_stops_cleanly():
    secret = os.environ | {"RETICK_RELAY_TOKEN": "sesame"}
    with start("relay", "--address", "127.0.0.1:0", "--json", env=secret) as relay:
        try:
            address = json.loads(relay.stdout.readline())["address"]
            assert "port is in use" in retick("relay", "--address", address)[2]
            hosting = "host", "tag", "--relay", address, "--players", 1, "--frames", 30
            with start(*hosting, env=secret) as host:
                try:
                    code = host.stdout.readline().partition("/")[2].strip().lower().split("-")
                    assert "room opened" in relay.stdout.readline()
                    guest = report("join", "tag", *code, "--relay", address)
                    assert guest["ok"] and guest["peers"][0]["path"] == "direct" and finish(host)[0] == 0
                finally:
                    host.kill()
            relay.send_signal(signal.SIGTERM)
            status, out, _ = finish(relay)
        finally:
            relay.kill()
    last = json.loads(out.splitlines()[-1])
    assert (status, last["event"], last["rooms_opened"]) == (0, "stopped", 1) and last["bytes"] > 5000


@pytest.mark.parametrize("transport", ["udp", " Relay"])
def test_a_match_on_another_transport_needs_no_set_up(transport):
    found = report(
        "match", "tag", "--transport", transport, "--peers", 2, "--frames", 60, "--outage=1@20+100"
    )
    assert (
        found["ok"]
        and [(peer["path"], peer["confirmed_frame"]) for peer in found["peers"]] == [("direct", 60)] * 2
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("match", "tag", "--transport", "pigeon"), "takes zmq, udp or relay"),
        (("relay", "--token", " "), "the token is empty"),
        (("relay", "--rooms", "0"), "--rooms"),
        (("join", "tag", "7KQ4-M9XA-2TDC"), "give the relay too"),
        (("relay", "--room-kbit", "200"), "--room-kbit"),
        (("play", "tag", "--relay", "127.0.0.1"), "--relay goes with"),
    ],
)
def test_wrong_usage_is_explained(arguments, words):
    status, _, err = retick(*arguments)
    assert status == 2 and words in err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"relay": ":7701"}, "a relay needs an address"),
        ({"relay": "127.0.0.1", "advertise": "example.org"}, "leave out advertise"),
        ({"relay": "127.0.0.1", "address": "tcp://127.0.0.1:0"}, "listens on UDP"),
        ({"relay_token": "x", "address": "127.0.0.1:0"}, "goes with a relay"),
    ],
)
def test_wrong_arguments_are_explained(options, words):
    with pytest.raises(ValueError, match=words):
        rt.host(SHOOTER, players=2, **options)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "qh3", None)
    with pytest.raises(ImportError, match=r"retick\[internet\]"):
        rt.host(SHOOTER, "udp://127.0.0.1:0", players=2)


def test_with_a_relay_the_port_is_a_free_one_unless_one_is_given():
    with ExitStack() as stack:
        hosts = [stack.enter_context(rt.host(SHOOTER, relay="127.0.0.1:9", players=2)) for _ in range(2)]
        ports = [host._transport._carrier.port for host in hosts]
        assert 7700 not in ports
        with pytest.raises(rt.NetworkError, match="port is in use"):
            rt.host(SHOOTER, f"0.0.0.0:{ports[0]}", relay="127.0.0.1:9", players=2)
