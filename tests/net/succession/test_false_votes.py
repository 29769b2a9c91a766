"""Nothing that a peer of a match that can migrate sends may raise, or take the match over unasked."""

from dataclasses import replace
from random import Random

import pytest
from fuzzing import peers
from migratekit import Court

import retick as rt
from retick.net.wire.terms import Term, Vote, Voter
from retick.sim.codec import Malformed


def test_damaged_messages_never_raise(monkeypatch):
    monkeypatch.setattr(peers, "_uses", 0)
    rng = Random(1)
    corpus = peers.migration_corpus()
    assert {data[1] for data in corpus} >= {8, 16, *range(27, 33)}
    for _ in range(600):
        data = bytearray(rng.choice(corpus))
        for _ in range(rng.randrange(3)):
            data[rng.randrange(1, len(data))] = rng.choice((0, 1, 127, 255, rng.randrange(256)))
        peers.migration(bytes(data))


def test_a_guest_without_a_vote_cannot_name_itself_the_host():
    court = Court(frames=120)
    court.play_to(30)
    usurper = next(peer for peer in court.peers[1:] if peer not in court.heirs())
    standing = usurper._local.standing
    number = standing.term.number + 1
    term = replace(standing.term, number=number, reign=number, voters=(usurper._node.succession._me,))
    vote = Vote(standing.process, number, 0, term=term).encode()
    usurper._transport.send(
        [(key, vote, False) for key in (b"", *(peer._transport.key for peer in court.peers))]
    )
    court.run()
    court.assert_one_line(120)
    assert not any(court.of(peer, rt.HostChanged) for peer in court.peers)


def test_an_heir_cannot_make_another_guest_the_host():
    court = Court(frames=90)
    court.play_to(30)
    heir = court.heirs()[0]
    victim = next(peer for peer in court.peers[1:] if peer not in court.heirs())
    standing = heir._local.standing
    number = standing.term.number + 1
    for host in (victim._node.succession._me, Voter(victim.number, 0, b"another key", b"")):
        term = replace(standing.term, number=number, reign=number, voters=(host,))
        heir._transport.send(
            [(victim._transport.key, Vote(standing.process, number, 0, term=term).encode(), False)]
        )
    court.run()
    court.assert_one_line(90)
    assert not court.of(victim, rt.HostChanged)


def test_votes_have_the_documented_bytes_and_bad_ones_are_refused():
    term = Term(number=3, voters=(Voter(0, 0, b"h", b""),))
    assert Vote(7, 2, 0, lost=1, asks=5).encode().hex(" ") == "08 07 02 00 01 00 00 00 00 00 05 00 00 00 00"
    assert Vote.decode(Vote(7, 2, 0, promised=5, accepted=5, proposal=term).encode()).proposal == term
    for bad in (
        Vote(7, 2, 0, promised=5, accepted=5),
        Vote(7, 1, 0, promised=5, accepted=5, proposal=term),
        Vote(7, 2, 0, term=replace(term, voters=())),
        Vote(7, 2, 0, term=replace(term, voters=term.voters * 2)),
    ):
        with pytest.raises(Malformed):
            Vote.decode(bad.encode())
