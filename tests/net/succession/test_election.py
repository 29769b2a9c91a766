"""The vote alone: whatever is lost, repeated or late, no two voters choose different terms."""

from random import Random

from retick.net.succession.election import Election
from retick.net.wire.terms import Term, Vote, Voter


def proposal(rank, step):
    return Term(number=1, voters=(Voter(rank, step, b"key", b""),))


def choices(seed):
    rng = Random(seed)
    voters = [Election(rank) for rank in range(rng.choice((2, 3, 3)))]
    said = []
    for step in range(60):
        rank = rng.randrange(len(voters))
        voter = voters[rank]
        if voter.chosen:
            continue
        move = rng.random()
        heard = [vote for sender, vote in said[-rng.choice((4, 60)) :] if sender != rank]
        if move < 0.2:
            voter.ask()
        elif move < 0.25 and rank == 0:
            voter.yield_to(1) if voter.is_open else voter.open_with(proposal(rank, step))
        elif heard:
            vote = rng.choice(heard)
            voter.hear(vote, willing=rng.random() < 0.9)
            if not voter.chosen and voter.may_propose(vote):
                voter.propose(vote, proposal(rank, step))
        ballots = {name: getattr(voter, name) for name in ("asks", "promised", "accepted", "proposal")}
        said.append((rank, Vote.decode(Vote(0, 0, 0, **ballots).encode())))
    return [voter.chosen for voter in voters if voter.chosen]


def test_no_two_voters_choose_different_terms():
    outcomes = [choices(seed) for seed in range(1500)]
    assert all(len(set(chosen)) <= 1 for chosen in outcomes)
    assert sum(len(chosen) > 1 for chosen in outcomes) > 150


def test_a_proposer_that_ignored_earlier_proposals_would_be_caught(monkeypatch):
    monkeypatch.setattr(Election, "propose", lambda self, vote, own: self._accept(vote.promised, own))
    assert any(len(set(choices(seed))) > 1 for seed in range(1500))
