"""Real sockets on loopback, and what stands between a guest and its host: tunnels, names and limits."""

import contextlib
import errno
import select
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest
import zmq
from clikit import finish, start
from games import SHOOTER

import retick as rt
from retick.examples import tag
from retick.net.transports.invite import Invite

TESTS = Path(__file__).parents[2]


def serve(*peers, until):
    events, give_up = [], time.perf_counter() + 60
    while not until():
        assert time.perf_counter() < give_up
        for peer in peers:
            events += peer.update(*[peer._local.game.input() for _ in peer.seats])
        time.sleep(0.002)
    return events


def assert_plays(host, invite, **options):
    with rt.join(SHOOTER, invite, timeout_s=30, **options) as guest:
        serve(host, guest, until=lambda: guest.confirmed_frame > 20 or not guest.running)
        assert guest.running, guest.ending


class Tunnel:
    """It forwards to a port, after it has given its first callers the `answers` and hung up on them."""

    def __init__(self, port, answers=()):
        self.answers, self.port, self.swallowed = list(answers), port, set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = self._listener.getsockname()
        self.other_ends, self._open = {}, True
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def _run(self):
        while self._open:
            for end in select.select([self._listener, *self.other_ends], [], [], 0.02)[0]:
                with contextlib.suppress(OSError, KeyError):
                    self._accept() if end is self._listener else self._forward(end)

    def _accept(self):
        near = self._listener.accept()[0]
        if self.answers:
            with near:
                if answer := self.answers.pop(0):
                    near.sendall(answer)
                    time.sleep(0.05)
            return
        far = socket.create_connection(("127.0.0.1", self.port))
        self.other_ends |= {near: far, far: near}

    def _forward(self, end):
        data = b""
        with contextlib.suppress(ConnectionError):
            data = end.recv(65536)
        if not data:
            for one in (self.other_ends.pop(self.other_ends[end]), self.other_ends.pop(end)):
                one.close()
        elif end not in self.swallowed:
            self.other_ends[end].sendall(data)

    def close(self):
        self._open = False
        self._thread.join()
        for end in (self._listener, *self.other_ends):
            end.close()


@contextlib.contextmanager
def tunnelled(answers=(), **options):
    with rt.host(SHOOTER, "127.0.0.1:0", players=2, **options) as host:
        invite = Invite.parse(host.invite)
        with contextlib.closing(Tunnel(invite.port, answers)) as tunnel:
            yield host, tunnel, str(replace(invite, port=tunnel.address[1]))


@pytest.mark.parametrize(
    "answers", [[b""] * 12, [b"HTTP/1.1 502 Bad Gateway\r\n\r\n"]], ids=["closes", "HTTP"]
)
def test_a_guest_redials_through_a_tunnel_whose_far_end_is_starting(answers):
    with tunnelled(answers) as (host, tunnel, invite):
        assert_plays(host, invite)
        assert not tunnel.answers


def test_a_guest_dials_anew_when_a_tunnel_swallows_its_connections():
    with (
        tunnelled() as (host, tunnel, invite),
        rt.join(SHOOTER, invite, timeout_s=3, reconnect_s=30) as guest,
    ):
        serve(host, guest, until=lambda: guest.confirmed_frame > 20 and len(tunnel.other_ends) == 10)
        tunnel.swallowed.update(tunnel.other_ends)
        events = serve(host, guest, until=lambda: guest.log.start and guest.log[-1:] and guest.log[-1][1])
        assert rt.Reconnected() in events


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


@pytest.mark.skipif(not has_ipv6(), reason="this machine has no IPv6")
@pytest.mark.parametrize("address", ["[::1]:0", "127.0.0.1:0"])
def test_a_name_with_both_kinds_of_address_reaches_a_host_on_either(address, monkeypatch):
    look_up = socket.getaddrinfo

    def both(name, port, **options):
        names = ("127.0.0.1", "::1") if name == "game.test" else (name,)
        return [entry for one in names for entry in look_up(one, port, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", both)
    with rt.host(SHOOTER, address, players=2, advertise="game.test") as host:
        assert_plays(host, f"invite: {host.invite}\n")


LINK_LOCAL = """
import subprocess, sys
sys.path[:0] = sys.argv[1:]
for command in ("link set lo up", "addr add fe80::1/64 dev lo nodad"):
    subprocess.check_call(["ip", *command.split()])
from test_dialling import *
with rt.host(SHOOTER, "[fe80::1%lo]:0", players=2) as host:
    assert_plays(host, host.invite)
    print(host.invite)
"""


def test_a_link_local_address_keeps_its_interface():
    """It runs in a network namespace of its own."""
    try:
        subprocess.run(["unshare", "-rn", "ip", "link"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("it needs unshare, ip and the right to make a namespace")
    command = ["unshare", "-rn", sys.executable, "-c", LINK_LOCAL, TESTS, Path(__file__).parent]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.startswith("[fe80::1%lo]:"), done.stderr


def test_a_busy_port_is_explained_where_pythons_errno_is_not_zeromqs(monkeypatch):
    monkeypatch.setattr(errno, "EADDRINUSE", 10048)  # as on Windows
    assert zmq.EADDRINUSE != errno.EADDRINUSE
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(rt.NetworkError, match="choose another"),
    ):
        rt.host(SHOOTER, f"127.0.0.1:{taken.getsockname()[1]}", players=2)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit")
def test_a_host_that_may_open_few_files_logs_its_limit_and_tells_the_guests():
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (124, 124))

    host = start("host", "tag", "--address", "127.0.0.1:0", "--timeout", 60, preexec_fn=limit)
    with contextlib.ExitStack() as stack:
        stack.callback(host.kill)
        invite = host.stdout.readline()
        guests = [stack.enter_context(rt.join(tag.game, invite, seats=0, timeout_s=60)) for _ in range(24)]
        serve(*guests, until=lambda: all(guest.phase != "connecting" for guest in guests))
        messages = [guest.ending.message for guest in guests if guest.ending]
        host.terminate()
        log = finish(host)[2]
    cause = "the host is full: it takes 6 guests, as its process may open only 124 files (ulimit -n)"
    assert messages == [f"the host refused: {cause}"] * 18 and cause in log


BREAKPOINT = """
import sys, time
sys.path[:0] = sys.argv[2:]
from test_dialling import *
with rt.host(SHOOTER, "127.0.0.1:0", players=2, timeout_s=300) as host:
    with rt.join(SHOOTER, host.invite, timeout_s=300) as guest:
        serve(host, guest, until=lambda: guest.confirmed_frame > 20)
        stopped, other = (host, guest) if sys.argv[1] == "host" else (guest, host)
        key = next(iter(host._node.role.door.callers)) if other is host else b""
        for _ in range(200):  # a minute's messages and more, so that the stopped side's queues are full
            other._transport.send([(key, bytes([7 + 8 * 15, 0]), False)] * 40)
            other.update(SHOOTER.input())
            time.sleep(0.005)
        other.close()
        time.sleep(4.5)
        serve(stopped, until=lambda: not stopped.running or len(stopped.members) == 1)
print("no abort")
"""


@pytest.mark.parametrize("stopped", ["host", "guest"])
def test_the_process_survives_a_breakpoint_during_which_the_other_side_closes(stopped):
    command = [sys.executable, "-c", BREAKPOINT, stopped, TESTS, Path(__file__).parent]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "no abort\n"), done.stderr
