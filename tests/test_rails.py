"""`rails`: its rules, on a headless host with thin clients, and its window."""

import os
import shutil
import subprocess
import time

import pytest
from clikit import finish, start
from thinkit import Rig

import retick as rt
from retick import Fixed, Vec3
from retick.examples import rails
from retick.examples.levels import yard
from retick.examples.rails import Pad
from retick.sim.replayfile import ReplayFile


def aimed_at(soldier, place, **keys):
    way = place - soldier.pos - rails.EYE
    return Pad(yaw=rails.yaw_toward(way), pitch=rt.atan2(way.y, rt.hypot(way.x, way.z)), **keys)


def posted(*feet):
    """The game with each seat's soldier put at a place of its own whenever it spawns."""

    def step(world, pads, ctx):
        rails.step(world, pads, ctx)
        for soldier, place in zip(world.soldiers, feet, strict=True):
            if soldier.safe == rails.SAFE_FRAMES:
                soldier.pos = place + rails.CENTRE

    return rt.Game(
        "posted",
        state=rails.World,
        input=Pad,
        step=step,
        setup=rails.setup,
        settings=rails.Rules,
        predict=rails.move,
    )


@pytest.mark.parametrize(
    "feet", [Vec3(-16, 0, 1), Vec3(16, 0, -3), yard.JUMP_PAD], ids=["ramp", "stairs", "jump pad"]
)
def test_each_way_leads_up(feet):
    (soldier,) = rt.run(posted(feet), [(Pad(),)] * 2 + [(Pad(forward=1),)] * 140).soldiers
    assert soldier.grounded and soldier.pos.y == 4 + rails.CENTRE.y


def test_shots_on_one_frame_both_kill_a_wall_stops_one_and_the_dead_come_back():
    game = posted(Vec3(-12, 0, 2), Vec3(-12, 0, 14), Vec3(12, 0, 2))
    waiting = [(Pad(),) * 3] * (rails.SAFE_FRAMES + 5)
    a, b, c = rt.run(game, waiting).soldiers
    volley = aimed_at(a, b.pos, fire=True), aimed_at(b, a.pos, fire=True), aimed_at(c, a.pos, fire=True)
    after = rt.run(game, [*waiting, volley]).soldiers
    assert [(one.frags, one.deaths, one.alive) for one in after] == [(1, 1, False)] * 2 + [(0, 0, True)]
    assert all(one.alive for one in rt.run(game, [*waiting, volley, *waiting * 2]).soldiers)
    early = rt.run(game, [*waiting[:5], volley]).soldiers
    assert [(one.shots, one.deaths) for one in early] == [(1, 0)] * 3  # the newly spawned are safe


def test_a_thin_client_hits_a_runner_where_it_draws_it_and_is_never_corrected():
    rig = Rig(posted(Vec3(0, 0, 16), Vec3(3, 0, 7)))

    def shoot(view):
        runner, shooter = view.soldiers
        in_the_open = runner.alive and not runner.safe and abs(runner.pos.x) < 4
        return aimed_at(shooter, runner.pos, fire=in_the_open and abs(runner.vel.x) == rails.SPEED, jump=True)

    rig.hands[rig.host] = lambda view: Pad(right=1 if view.frames_left % 80 < 40 else -1)
    rig.hands[rig.guest] = shoot
    rig.run(seconds=16)
    shooter = rig.host.state.soldiers[1]
    assert shooter.frags == shooter.shots >= 4 and rig.guest.stats.mispredictions == 0
    assert len(rig.of(rig.guest, rt.Started, rails.Fragged)) >= shooter.frags - 1


@pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")
@pytest.mark.filterwarnings("ignore:.*is cut short")  # it is read while it is being written
def test_a_real_mouse_and_real_keys_reach_the_match_and_the_chat(tmp_path):
    path = tmp_path / "rails.replay"
    server = ["Xvfb", "-displayfd", "1", "-screen", "0", "320x180x24", "-nolisten", "tcp"]
    with subprocess.Popen(server, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as display:
        env = os.environ | {"DISPLAY": f":{display.stdout.readline().strip()}", "ALSOFT_DRIVERS": "null"}
        game = start("play", "rails", "--players", 1, "--record", path, env=env)
        try:

            def repeat(action, until):
                while not (path.exists() and path.stat().st_size and until()):
                    assert game.poll() is None
                    subprocess.run(["xdotool", *action.split()], env=env, capture_output=True)
                    time.sleep(0.5)

            def pads():
                return [row[0] for row in rt.Log.load(rails.game, path) if row[0]]

            repeat("search --name retick windowfocus key Return", lambda: ReplayFile(path).end > 0)
            repeat("mousemove_relative -- 0 -20", lambda: any(pad.pitch > Fixed("0.04") for pad in pads()))
            repeat("keydown w key space click 1", lambda: any(pad.fire for pad in pads()))
            repeat("key space", lambda: any(pad.jump and pad.forward for pad in pads()))
            subprocess.run(["xdotool", "keyup", "w", "key", "t", "h", "i", "Return"], env=env, check=True)
            assert any("says: hi" in line for line in game.stderr)
            subprocess.run(["xdotool", "key", "Escape"], env=env, check=True)
            assert finish(game)[0] == 0
        finally:
            game.kill()
            display.terminate()
