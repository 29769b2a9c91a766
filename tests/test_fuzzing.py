"""The fuzz targets still run, on their first inputs and on a few damaged ones, without atheris."""

from random import Random

import pytest
from fuzzing import QUICK, SLOW, files, peers


@pytest.mark.parametrize("name", QUICK | SLOW)
def test_a_target_takes_its_inputs_whole_and_damaged(name, monkeypatch):
    monkeypatch.setattr(peers, "_uses", 0)
    target, corpus = (QUICK | SLOW)[name]
    inputs = corpus()
    assert inputs
    rng = Random(1)
    for data in inputs[:40]:
        target(data)
    for _ in range(40):
        damaged = bytearray(rng.choice(inputs))
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        target(bytes(damaged))


def test_the_first_save_gets_past_every_check():
    assert files.save(*files.save_corpus()).frame > 100
