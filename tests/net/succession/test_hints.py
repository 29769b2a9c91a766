"""Inputs that go straight from guest to guest improve the prediction, and can do no harm."""

import pytest
from games import SHOOTER, Pad, shooter
from migratekit import Court

import retick as rt
from retick.net.wire.kinds import HINT
from retick.net.wire.terms import Hint

FAR = rt.Link(rtt_ms=200)


def court_of(players=4, game=SHOOTER, **guests):
    court = Court(game, guests=0, players=players, link=FAR, frames=200)
    for _ in range(players - 1):
        court.join(**guests)
    return court


def depth(peer):
    return peer.stats.resimulated_frames / peer.stats.rollbacks


def tap(peer, change=lambda hint: hint):
    """Pass this peer's hints through a function. Gives the list of those that it has sent."""
    send = peer._transport.send
    seen = []

    def tapped(messages):
        for key, data, control in messages:
            if data[0] == HINT:
                seen.append(change(Hint.decode(data)))
            send([(key, seen[-1].encode() if data[0] == HINT else data, control)])

    peer._transport.send = tapped
    return seen


def test_hints_make_rollbacks_shallower():
    hinting, private = court_of(), court_of(share_address=False)
    unsent = tap(private.peers[1])
    for court in (hinting, private):
        court.run()
        court.assert_one_line(200)
    assert not unsent and all(
        depth(a) < 0.65 * depth(b) for a, b in zip(hinting.peers[1:], private.peers[1:], strict=True)
    )


@pytest.mark.parametrize(
    "lie",
    [
        lambda hint: hint._replace(codes=[Pad(dx=1 - hint.end % 3, fire=True)._code] * len(hint.codes)),
        lambda hint: hint._replace(end=hint.end + 100),
        lambda hint: hint._replace(end=hint.end + (1 << 50)),
        lambda hint: hint._replace(codes=[0, 1 << 40]),
    ],
)
def test_a_liar_changes_no_confirmed_state(lie):
    honest, court = court_of(3), court_of(3)
    lies = tap(court.peers[1], lie)
    for one in (honest, court):
        one.pad = lambda peer, seat: Pad(dx=(peer.frame // 20 + seat) % 3 - 1)
        one.run()
    court.assert_one_line(200)
    assert len(lies) > 150 and court.host.log == honest.host.log
    assert court.peers[2].stats.rollbacks < honest.peers[2].stats.rollbacks + 40


def test_thin_clients_and_large_matches_have_no_hints():
    for court in (court_of(3, thin=True), court_of(9, shooter(max_players=9))):
        sent = tap(court.peers[1])
        court.play_to(20)
        assert not sent
