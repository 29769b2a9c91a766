"""Homes behind the kernel's NAT, with a relay on the network between them."""

import itertools
import sys
from typing import NamedTuple

from .spaces import RETICK, Lab, Space, reports_of

RELAY = "198.51.100.1:7701"
KINDS = "cone", "symmetric", "forwarded", "UDP-blocked"
_FRAMES = 120


class Lan(NamedTuple):
    """A network, on the bridge `lan` of its router."""

    router: Space
    prefix: str


class Town:
    """A public network with a relay. Everything else hangs on it."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._numbers = itertools.count(10)
        self.public = self._lan(Space(lab, "public"), "198.51.100")
        # Without a default route a packet for a private address fails at once, and not in silence.
        self.public.router.ip(
            "neighbour add 198.51.100.254 lladdr 02:00:00:00:00:fe dev lan",
            "route add default via 198.51.100.254",
        )
        self.public.router.start(*RETICK, "relay", "--address", RELAY).stdout.readline()

    @staticmethod
    def _lan(router: Space, prefix: str) -> Lan:
        router.ip("link add name lan up type bridge", f"address add {prefix}.1/24 dev lan")
        return Lan(router, prefix)

    def machine(self, lan: Lan, last: int | None = None) -> Space:
        number = next(self._numbers)
        space = Space(self._lab, number)
        space.ip(
            f"link add eth0 up type veth peer name v{number} netns {lan.router.name}",
            f"address add {lan.prefix}.{last or number}/24 dev eth0",
            f"route add default via {lan.prefix}.1",
        )
        lan.router.ip(f"link set v{number} master lan up")
        return space

    def home(self, kind: str, outside: Lan | None = None) -> Lan:
        """A `cone` router keeps a machine's port, and a `symmetric` one takes a new one for each destination.

        Both drop what comes unasked, or the kernel would remember it and pick another port. A `forwarded`
        one gives all UDP to the machine whose address ends in 2.
        """
        router = self.machine(outside or self.public)
        lan = self._lan(router, f"192.168.{next(self._numbers)}")
        router.run("sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
        rules = [
            "add table ip home",
            "add chain ip home before { type nat hook prerouting priority dstnat; }",
            "add chain ip home after { type nat hook postrouting priority srcnat; }",
            "add chain ip home own { type filter hook input priority 0; }",
            "add chain ip home across { type filter hook forward priority 0; }",
            f"add rule ip home after oifname eth0 masquerade {'fully-random' if kind == 'symmetric' else ''}",
            "add rule ip home own iifname eth0 drop",
            "add rule ip home across iifname eth0 ct state new ct status & dnat == 0 drop",
        ]
        if kind == "forwarded":
            rules.append(f"add rule ip home before iifname eth0 meta l4proto udp dnat to {lan.prefix}.2")
        if kind == "UDP-blocked":
            rules.append("add rule ip home across oifname eth0 meta l4proto udp drop")
        router.nft("\n".join(rules))
        return lan

    def player(self, kind: str) -> Space:
        """A machine in a home of its own. `cone in symmetric` is two routers deep."""
        lan = None
        for layer in reversed(kind.split(" in ")):
            lan = self.home(layer, lan)
        return self.machine(lan, 2)


def _match(name: str, host_kind: str, guest_kind: str | None, path: str) -> None:
    """With no `guest_kind`, the guest is in the host's home."""
    with Lab() as lab:
        town = Town(lab)
        if guest_kind:
            first, second = town.player(host_kind), town.player(guest_kind)
        else:
            home = town.home(host_kind)
            first, second = town.machine(home), town.machine(home)
        host, invite = first.host("--relay", RELAY, "--frames", _FRAMES)
        host.stderr.readline()  # the room is open
        guest = second.start(sys.executable, "-m", "benchmarks.netlab.guest", invite)
        lobby_s = float(guest.stderr.readline())
        paths = {peer["path"] for peer in reports_of([host, guest])}
    allowed_s = 3 if "UDP-blocked" in (host_kind, guest_kind) else 2
    missed = "" if paths == {path} and lobby_s <= allowed_s else " (missed)"
    print(
        f"| {name} | {', '.join(sorted(paths))} | {lobby_s:.2f} s | {path}, ≤ {allowed_s} s{missed} |",
        flush=True,
    )


def pairs() -> None:
    print("| Host, guest | Path | In the lobby after | Target |\n|---|---|---|---|")
    for kinds in itertools.product(KINDS, repeat=2):
        punches = "UDP-blocked" not in kinds and ("symmetric" not in kinds or "forwarded" in kinds)
        _match(", ".join(kinds), *kinds, "direct" if punches else "relayed")
    _match("two machines in one home", "symmetric", None, "direct")
    _match("each two cones deep", "cone in cone", "cone in cone", "direct")
    _match("a cone behind a symmetric router, cone", "cone in symmetric", "cone", "relayed")
