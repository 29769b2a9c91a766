"""Helpers for tests of migration."""

from itertools import combinations

from games import GENERAL, Build, Orders
from netkit import Table

import retick as rt
from retick.net.wire.kinds import VOTE

LINK = rt.Link(rtt_ms=80, jitter_ms=10, loss_percent=2)
RATE = 120  # updates a second


class Court(Table):
    """A match that can migrate, with the same link between any two peers. `host` follows the takeovers."""

    def __init__(self, game=GENERAL, guests=3, link=LINK, **options):
        self.link = link
        options.setdefault("players", guests + 1)
        super().__init__(game, guests=0, migrate=True, **options)
        self.gone = []
        for _ in range(guests):
            self.join()

    def join(self, **options):
        peer = super().join(link=self.link, **options)
        for other in self.peers[:-1]:
            self.network.set_link(peer, other, self.link)
        return peer

    def run(self, seconds=None, until=None, rate=RATE):
        super().run(seconds, until, rate)
        self.host = next((peer for peer in self.peers if peer.number == peer.host), self.host)

    def play_to(self, frame):
        self.run(until=lambda: all(peer.confirmed_frame >= frame for peer in self.peers))

    def heirs(self):
        numbers = [heir.peer for heir in self.host._local.standing.term.heirs]
        return [peer for number in numbers for peer in self.peers if peer.number == number]

    def await_heirs(self, count=2):
        self.run(until=lambda: len(self.heirs()) == count)
        self.run(seconds=0.3)

    def lose(self, peer, how="kill"):
        self.gone.append(peer)
        if how == "kill":
            self.kill(peer)
        else:
            peer.close()
            self.peers.remove(peer)

    def replace_host(self, how="kill"):
        """Lose the host, and run until every peer follows its successor."""
        old = self.host
        self.lose(old, how)
        self.run(until=lambda: all(peer.host != old.number for peer in self.peers))
        self.run(until=lambda: not self.host._node.role.door.awaited)
        return old

    def cut(self, one, others, seconds, *, out=True, back=True):
        for other in others:
            for path, wanted in zip(one._transport.paths_with(other._transport), (out, back), strict=True):
                if wanted:
                    path.cut(self.network.time + seconds)

    def assert_one_line(self, frames):
        """The law holds for the living, and no peer has confirmed other inputs, the dead included."""
        full = [peer for peer in self.peers if not peer._local.options.states_hz]
        self.assert_lawful(frames, full)
        for one, other in combinations(full + self.gone, 2):
            start = max(one.log.start, other.log.start)
            end = min(one.confirmed_frame, other.confirmed_frame)
            spans = [peer.log[start - peer.log.start : max(end - peer.log.start, 0)] for peer in (one, other)]
            assert spans[0] == spans[1]
        assert not any(peer.stats.desyncs for peer in self.peers)


class Orderly:
    """A pad function with which each seat gives numbered commands, while it is `on`."""

    def __init__(self, every=7):
        self.given = {}
        self.on = True
        self._every = every
        self._calls = {}

    def __call__(self, peer, seat):
        self._calls[seat] = self._calls.get(seat, 0) + 1
        if not self.on or peer.phase != "playing" or self._calls[seat] % self._every:
            return Orders(dx=seat % 2)
        given = self.given.setdefault(seat, [])
        given.append(1000 * seat + len(given))
        return Orders(dx=seat % 2, fire=True, orders=(Build(number=given[-1]),))


def commands_in(log, seat):
    return [order.number for pads in log if pads[seat] for order in pads[seat].orders]


def stall_a_change_of_heirs():
    """The host never hears that its proposal was chosen, and the heir that it replaced goes on acknowledging.

    The new heirs take over meanwhile, so the host must not have confirmed anything on that heir's word.
    """
    court = Court(link=rt.Link(rtt_ms=40), frames=420, late="deadline")
    court.play_to(30)
    old = court.host
    kept, replaced = court.heirs()
    new = next(peer for peer in court.peers[1:] if peer not in (kept, replaced))
    sends = {peer: peer._transport.send for peer in (old, replaced)}
    old._transport.send = lambda sent: sends[old](
        [one for one in sent if one[1][0] != VOTE or one[0] != replaced._transport.key]
    )
    replaced._transport.send = lambda sent: sends[replaced]([one for one in sent if one[1][0] != VOTE])
    court.run(until=lambda: old._local.standing.bound)
    court.cut(old, [kept, new], 2, out=False)
    court.cut(replaced, [kept, new], 2)
    court.run(seconds=0.1)
    court.cut(old, [kept, new], 1.9)
    court.run(seconds=1.8)
    assert kept.host == new.host != 0 == old.host
    for peer, send in sends.items():
        peer._transport.send = send
    assert old.log[:] == kept.log[: len(old.log)], "the former host confirmed other inputs"
    court.run()
    court.assert_one_line(420)


def hear_the_host_in_mid_vote():
    """An heir hears the host again just after its promise, and must not acknowledge what the other lacks."""
    court = Court(link=rt.Link(rtt_ms=200), frames=240, late="deadline")
    court.play_to(30)
    old = court.host
    heirs = court.heirs()
    send = old._transport.send
    unreached = {heir._transport.key for heir in heirs}
    old._transport.send = lambda sent: send([one for one in sent if one[0] not in unreached])
    court.run(until=lambda: any(heir._local.standing.bound for heir in heirs))
    backer, successor = sorted(heirs, key=lambda heir: not heir._local.standing.bound)
    unreached.remove(backer._transport.key)
    old._transport.send = lambda sent: send(  # its own ballot would outbid the heir's
        [one for one in sent if one[0] not in unreached and one[1][0] != VOTE]
    )
    court.cut(old, [successor], 0.5)  # or else the host would accept the proposal at once
    court.run(until=lambda: old.host == successor.number)
    old._transport.send = send
    confirmed = old.log[:]
    court.run(until=lambda: successor.confirmed_frame >= len(confirmed))
    assert confirmed == successor.log[: len(confirmed)], "the former host confirmed other inputs"
    court.run()
    court.assert_one_line(240)
