"""What QUIC costs a peer, and what a relay can carry. Both use real sockets on loopback."""

import json
import os
import socket
import struct
import subprocess
import sys
import time
from contextlib import ExitStack
from random import Random
from statistics import median, quantiles

import retick as rt
from retick.net.relay import wire

from .overhead import PADS, TRIVIAL
from .timing import ratio, row, shown

_SECONDS = 20
_MATCHES = 200
_PACKETS_PER_S = 64  # from each player: one a frame, and a few receipts
_PAYLOAD_BYTES = 46
_SO_TIMESTAMPNS = 35  # Linux's


def update() -> None:
    """The peers of both transports take turns in one loop at 60 Hz, and none of them calls `wait`.

    ZeroMQ encrypts and sends on a thread of its own, which only the last row counts.
    """
    with ExitStack() as stack:
        peers = {}
        for scheme in ("udp://", "tcp://"):
            host = peers["host", scheme] = stack.enter_context(
                rt.host(TRIVIAL, f"{scheme}127.0.0.1:0", players=2)
            )
            peers["guest", scheme] = stack.enter_context(rt.join(TRIVIAL, host.invite))
        order = Random(1)
        samples = {name: [] for name in peers}
        began = time.perf_counter()
        threads_s = []
        for second in range(_SECONDS):
            threads_before_s = time.process_time() - time.thread_time()
            spent = dict.fromkeys(peers, 0.0)
            for tick in range(60):
                time.sleep(max(0, began + second + tick / 60 - time.perf_counter()))
                for name in order.sample(list(peers), len(peers)):  # the first after a sleep has cold caches
                    start = time.thread_time()
                    peers[name].update(PADS[tick // 10 % 2])
                    spent[name] += time.thread_time() - start
            threads_s.append((time.process_time() - time.thread_time() - threads_before_s) / 60)
            for name in peers:
                samples[name].append(spent[name] / 60)
        if min(peer.confirmed_frame for peer in peers.values()) < 60 * (_SECONDS - 2):
            raise SystemExit(f"a match fell behind: {peers}")
    costs = {name: median(times[2:]) for name, times in samples.items()}
    for role in ("host", "guest"):
        ratio(
            f"a {role}'s `Peer.update` on QUIC against ZeroMQ",
            costs[role, "udp://"],
            costs[role, "tcp://"],
            1,
        )
    quic, zeromq = (costs["host", scheme] + costs["guest", scheme] for scheme in ("udp://", "tcp://"))
    ratio("both together, with ZeroMQ's thread", quic, zeromq + median(threads_s[2:]), 1)


def _member(stack: ExitStack, address: tuple[str, int], number: int) -> tuple[socket.socket, bytes]:
    """Players 2n and 2n + 1 share a room."""
    member = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
    member.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
    member.connect(address)
    member.settimeout(5)
    secret, cookie = os.urandom(wire.SECRET_BYTES), wire.NO_COOKIE
    for _ in range(2):
        member.send(
            wire.Join(secret, cookie, bytes(16), b"%04d" % (number // 2), not number % 2, False, ()).encode()
        )
        answer = wire.decode(member.recv(2000))
        cookie = getattr(answer, "cookie", cookie)
    if not isinstance(answer, wire.Joined):
        raise SystemExit(f"the relay has refused player {number}: {answer}")
    member.setblocking(False)
    return member, answer.name


def _delays_s(member: socket.socket) -> list[float]:
    """From the sender's clock to the kernel's on arrival, so that it does not matter when they are read."""
    delays = []
    while True:
        try:
            data, [(_, _, stamp)], _, _ = member.recvmsg(2000, 64)
        except BlockingIOError:
            return delays
        seconds, nanoseconds = struct.unpack("qq", stamp)
        sent_ns = int.from_bytes(wire.decode(data).payload)
        delays.append((seconds * 10**9 + nanoseconds - sent_ns) / 1e9)


def _cpu_s(pid: int) -> float:
    with open(f"/proc/{pid}/schedstat") as file:
        return int(file.read().split()[0]) / 1e9


def relay() -> None:
    """The real command, on one core. This process sends what the players would, spread evenly in time."""
    command = [
        sys.executable,
        "-m",
        "retick",
        "relay",
        "--json",
        "--address=127.0.0.1:0",
        "--rooms-per-home=999",
    ]
    with ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(server.kill)
        host, port = json.loads(server.stdout.readline())["address"].split(":")
        members = [_member(stack, (host, int(port)), number) for number in range(2 * _MATCHES)]
        count, delays = len(members) * _PACKETS_PER_S * _SECONDS, []
        began, cpu_before_s = time.perf_counter(), _cpu_s(server.pid)
        for packet in range(count):
            turn, number = divmod(packet, len(members))
            if (early_s := began + _SECONDS * packet / count - time.perf_counter()) > 0:
                time.sleep(early_s)
            member, partner = members[number][0], members[number ^ 1][1]
            member.send(wire.Forward(partner, time.time_ns().to_bytes(_PAYLOAD_BYTES)).encode())
            if turn % 16 == number % 16:
                delays += _delays_s(member)
        took_s = time.perf_counter() - began
        load = (_cpu_s(server.pid) - cpu_before_s) / took_s
        time.sleep(0.5)
        delays += [delay for member, _ in members for delay in _delays_s(member)]
    lost = count - len(delays)
    result = f"{load:.0%} of a core at {count / took_s:,.0f} packets a second, {lost} lost; "
    result += f"a delay of {shown(median(delays))}, "
    result += f"and {shown(quantiles(delays, n=100)[-1])} at the 99th percentile"
    row(
        f"a relay with {_MATCHES} two-player matches, all relayed",
        result,
        "one core",
        load < 1 and lost < count / 1000,
    )
