"""Machines that have only IPv4, or only IPv6, among those that have both."""

import socket
import time
from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from games import SHOOTER, Pad

import retick as rt
from retick.cli.relay import own_relay
from retick.net.transports import names
from retick.net.transports.address import Address
from retick.net.transports.quic.carrier import Lookup
from retick.net.transports.quic.sockets import Sockets

needs_ipv6 = pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="this machine has no IPv6")


def test_a_host_on_ipv4_plays_though_the_relay_and_the_guest_have_ipv6_addresses_too(monkeypatch):
    def both(self, host, port):
        answer = Future()
        answer.set_result([Address("127.0.0.1", port), Address("::1", port)])
        return answer

    monkeypatch.setattr(Sockets, "look_up", both)
    with (
        own_relay() as relay,
        rt.host(SHOOTER, "udp://127.0.0.1:0", relay=f"both.test:{relay.address.port}", players=2) as host,
        rt.join(SHOOTER, host.invite, timeout_s=60) as guest,
    ):
        give_up = time.monotonic() + 60
        while (guest.confirmed_frame or 0) < 20 or host.stats.path != "direct":
            assert time.monotonic() < give_up
            host.update(Pad())
            guest.update(*[Pad()] * len(guest.seats))
            host.wait()


def test_a_name_with_many_ipv4_addresses_keeps_some_of_ipv6():
    ipv4 = [Address(f"192.0.2.{number}", 1) for number in range(6)]
    ipv6 = [Address(f"2001:db8::{number}", 1) for number in range(6)]
    answer = Future()
    answer.set_result(ipv4 + ipv6)
    carrier = SimpleNamespace(now=lambda: 0, look_up=lambda host, port: answer)
    assert Lookup(carrier, "many.test", 1).addresses == ipv4[:2] + ipv6[:2]


@needs_ipv6
@pytest.mark.parametrize("address", ["udp://:0", "udp://*:0", "udp://[::]:0"])
def test_on_a_machine_with_only_ipv6_the_invite_has_that_address(address, monkeypatch):
    monkeypatch.setattr(names, "own_host_toward", lambda way: "2001:db8::7" if way.is_ipv6 else None)
    with rt.host(SHOOTER, address, players=2) as host:
        assert host.invite.startswith("udp://[2001:db8::7]:")


@pytest.mark.parametrize(
    ("advertise", "start"),
    [("game.example.org:9", "udp://game.example.org:9/"), ("udp://[2001:db8::7]", "udp://[2001:db8::7]:")],
)
def test_an_invite_by_udp_has_the_advertised_address(advertise, start):
    with rt.host(SHOOTER, "udp://127.0.0.1:0", advertise=advertise, players=2) as host:
        assert host.invite.startswith(start) and ":0/" not in host.invite
