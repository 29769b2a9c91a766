"""The engine gives the same bits however it is run, and whatever is rolled back on the way."""

from compilekit import really_compiled
from physicskit import YARD, build_yard, drive, play_yard, yard

import retick as rt
from retick.sim.compiler.entry import interpreted


def test_the_machine_code_equals_the_interpreter():
    with interpreted():
        slow = rt.run(YARD, drive(60))
    assert rt.run(YARD, drive(60)) == slow
    assert slow.began > 6 and slow.ended and slow.goals


def test_a_compiled_step_equals_an_interpreted_one():
    game = yard(really_compiled(play_yard), really_compiled(build_yard))
    assert rt.run(game, drive(400)) == rt.run(YARD, drive(400))
