"""`retick play`: each screen without a display, and one game in a real window with real keys."""

import os
import shutil
import subprocess
import time

import numpy as np
import pygame
import pytest
from clikit import finish, start
from internetkit import Internet
from netkit import Table

import retick as rt
from retick import physics
from retick.cli import effects, play
from retick.cli.window import Window
from retick.examples import armies, duel, tag
from retick.examples.screens import duel as duel_screen
from retick.examples.screens.base import COLOURS, PAPER
from retick.sim.replayfile import ReplayFile
from retick.testing import Network
from retick.testing.headless import Headless
from retick.testing.loading import GameName, example_names


@pytest.fixture
def headless(monkeypatch):
    for name in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
        monkeypatch.setenv(name, "dummy")
    yield
    pygame.quit()


def key(name):
    return pygame.Event(pygame.KEYDOWN, key=pygame.key.key_code(name))


def click(kind, button, pos):
    return pygame.Event(kind, button=button, pos=pos)


def watch(window, each_turn, script):
    """Run the window, with these events on these turns, until the script is over."""
    turns = iter(range(10_000))

    def turn():
        each_turn()
        number = next(turns)
        for event in script.get(number, [key("escape")] * (number > max(script))):
            pygame.event.post(event)

    window.run(turn, lambda event: None)


@pytest.mark.parametrize("name", [name for name in example_names() if name != "rails"])  # see test_rails.py
def test_every_example_plays_and_draws(name, headless):
    game, network = GameName(name).load(), Network()
    screen = play._screen_for(game)
    peer = network.host(game, players=2, **screen.hosting())
    bot = Headless(network.join(game, link=rt.Link(rtt_ms=100)))
    window = Window(screen, peer)
    down, up = pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP
    script = {
        10: [key("return"), key("tab")],
        70: [key("up"), click(down, 1, (0, 0)), click(up, 1, (99, 400))],
    }
    watch(
        window,
        lambda: (network.advance(1 / 60), bot.tick()),
        script | {72: [click(down, 3, (400, 300))], 100: []},
    )
    assert peer.confirmed_frame > 20 and peer.state_at(20) == rt.run(game, peer.log.head(20))
    assert len(np.unique(pygame.surfarray.array2d(window._surface))) > 10
    if game is armies.game:
        ordered = [handle for pads in peer.log for move in pads[0].orders for handle in move.units]
        assert ordered == [unit.handle for unit in peer.state_at(0).units if unit.pos.x <= 101]


def test_a_game_without_a_screen_of_its_own_is_drawn_as_dots(headless):
    with rt.local(tag.game, players=2, seed=1) as peer:
        peer.update(tag.Pad(), tag.Pad())
        window = Window(play._screen_for(tag.game), peer)
        window._draw()
        for runner, colour in zip(peer.view.runners, COLOURS, strict=False):
            assert window._field.get_at([int(runner.pos.x), int(runner.pos.y)]) == pygame.Color(colour)


def test_the_window_shows_the_room_code_and_on_tab_the_path(headless, monkeypatch):
    table, written = Table(tag.game, guests=0, network=Internet("symmetric"), players=2), []
    monkeypatch.setattr("retick.cli.window.write", lambda surface, text, *_, **__: written.append(text))
    window = Window(play._screen_for(tag.game), table.host)
    watch(window, lambda: table.network.advance(0.1), {3: []})
    assert table.host.code in written and "room code, at relay.test:7701:" in written
    table.join()
    table.run(until=lambda: table.host.frame > 5)
    watch(window, lambda: None, {1: [key("tab")], 2: []})
    assert f"relayed path, room code {table.host.code}" in written


@pytest.mark.parametrize(("unit", "down"), [(1, -1), (100, 1)])
def test_any_space_is_drawn_upright_with_its_contacts(unit, down, headless):
    class World(rt.State):
        space: physics.Space = physics.space(bodies=3, unit=unit)

    def setup(world, ctx):
        world.space.gravity = rt.Vec2(0, 10 * down) * unit
        world.space.add(rt.Box(rt.Vec2(0, down) * unit, rt.Vec2(300, 1) * unit), kind="static")
        world.space.add(rt.Circle(rt.Vec2(0, -down) * unit, unit))
        world.space.add(rt.Circle(rt.Vec2(3, 3 * down) * unit, unit)).vel = rt.Vec2(0, 50 * down) * unit

    game = rt.Game("ball", state=World, input=tag.Pad, setup=setup, step=lambda w, _, ctx: w.space.step(ctx))
    network = Network()
    window = Window(screen := play._screen_for(game), network.host(game, players=1))
    watch(window, lambda: network.advance(1 / 20), {40: []})
    contact, ball = (screen.camera.pixel(rt.Vec2(x, -y * down) * unit / 2) for x, y in ((0, 0), (-1, 3)))
    assert window._field.get_at(contact) == pygame.Color("#ff595e")
    assert window._field.get_at(ball) != pygame.Color(PAPER)
    assert ball.y < contact.y - 10  # neither the vast floor nor the ball that fell away has made it tiny


def test_a_late_sound_starts_part_way_and_a_cancelled_one_fades(headless):
    player, struck = effects.Effects(duel_screen.Screen(duel.game)), duel.Struck(pos=rt.Vec2(), knockout=True)
    for number, late_frames in enumerate((0, 30, 600)):
        player.take(rt.Started(struck, 0, late_frames, number), 0)
    whole, rest, none = (sound for _, _, sound in player._live.values())
    assert (whole.get_length(), rest.get_length(), none) == (pytest.approx(0.8), pytest.approx(0.3), None)
    assert whole.get_raw().endswith(rest.get_raw())
    fades = []
    player._live[0] = struck, 0, type("Sound", (), {"fadeout": staticmethod(fades.append)})
    player.take(rt.Cancelled(struck, 0, 5, 0), 0)
    assert fades and not list(player.flashes(0))


@pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")
def test_real_keys_in_a_real_window_reach_the_match(tmp_path):
    path = tmp_path / "duel.replay"
    server = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp"]
    with subprocess.Popen(server, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as display:
        try:
            env = os.environ | {
                "DISPLAY": f":{display.stdout.readline().strip()}",
                "SDL_AUDIODRIVER": "dummy",
            }
            game = start("play", "duel", "--record", path, env=env | {"SDL_VIDEODRIVER": "x11"})
            for keys in ("keydown Left key Up", "keyup Left key space", "key Escape"):
                seen = ReplayFile(path).end if path.exists() and path.stat().st_size else 0
                while not (path.exists() and path.stat().st_size and ReplayFile(path).end > seen + 30):
                    assert game.poll() is None
                    time.sleep(0.1)
                subprocess.run(["xdotool", "mousemove", "500", "400", *keys.split()], env=env, check=True)
            assert finish(game)[0] == 0
        finally:
            display.terminate()
    pads = [pads[0] for pads in rt.Log.load(duel.game, path)]
    assert (
        sum(pad.jump for pad in pads)
        == sum(pad.punch for pad in pads)
        == 1
        < sum(pad.dx == -1 for pad in pads)
    )
