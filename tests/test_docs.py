"""The code in the manual runs."""

import copy
import os
import re
import subprocess
import sys
import threading
from contextlib import ExitStack
from ctypes.util import find_library
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import fieldkit
import games
import pytest
from clikit import report
from compilekit import load, really_compiled
from games import once
from internetkit import Internet
from netkit import Table
from thinkit import Rig

import retick as rt
from retick.examples import duel, swarm, tag
from retick.testing import Network

ROOT = Path(__file__).parents[1]
DUMMY = {"SDL_VIDEODRIVER": "dummy", "PYGAME_HIDE_SUPPORT_PROMPT": "1"}


def blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_readme_shows_the_whole_tag_example_and_its_loop_plays():
    game, loop = blocks("README.md")
    assert (ROOT / "examples/tag.py").read_text().endswith(game)
    drawn = []
    scope = {"__name__": __name__, "draw": drawn.append}
    exec(game + loop.replace('"0.0.0.0:7700", players=2', '"127.0.0.1:0", players=1, frames=20'), scope)
    assert scope["peer"].state == rt.run(scope["game"], scope["peer"].log)
    assert len(drawn) >= 5


def test_the_compiled_function_of_the_speed_page_runs():
    scope = load(blocks("docs/speed.md")[0])
    spark = scope["Spark"]

    class World(rt.State):
        sparks: rt.Pool[spark] = rt.pool(4)

    def action(world, ctx):
        world.sparks.spawn_many(2, pos=rt.Vec2Array([0, 0], [0, 600]))
        assert scope["fall"](world.sparks, rt.Fixed(2)) == 1

    assert [spark.pos for spark in once(World, action).sparks] == [rt.Vec2(0, 2)]


def test_the_hero_of_the_collisions_page_lands():
    scope = load(blocks("docs/collisions.md")[0])
    for move in (scope["move"], really_compiled(scope["move"])):
        hero = scope["Hero"](pos=rt.Vec2(8, 8), vel=rt.Vec2(3, 0))
        for _ in range(30):
            move(hero)
        assert (hero.pos, hero.grounded) == (rt.Vec2(44, 26), True)


def test_the_guards_of_the_paths_page_walk_round_the_wall():
    first, second = blocks("docs/paths.md")
    scope = load(first + second)
    guard = scope["Guard"]
    assert [tuple(point) for point in scope["route"]] == [
        (8, 8),
        (8, 24),
        (8, 40),
        (24, 40),
        (40, 40),
        (40, 24),
    ]

    class World(rt.State):
        guards: rt.Table[guard] = rt.table(2)

    def action(world, ctx):
        for _ in range(60):
            scope["chase"](world.guards, rt.Vec2(40, 24))

    assert all(guard.pos.x >= 32 and guard.pos.y < 32 for guard in once(World, action).guards)


def test_the_hero_of_the_characters_page_climbs_the_ramp_and_rides_the_lift():
    scope = load("\n".join(blocks("docs/characters.md")))
    hero = scope["Hero"](pos=rt.Vec2(8, 8))
    for _ in range(70):
        scope["move"](hero, 1, False)
    assert (hero.pos, hero.grounded) == (rt.Vec2(108, 26), True)
    scope["ride"](hero, rt.Vec2(100, 33), rt.Vec2(0, -1))
    assert hero.pos == rt.Vec2(108, 25)


def test_the_ball_and_the_car_of_the_physics_page_move():
    scope = load("\n".join(blocks("docs/physics.md")))
    world = rt.run(scope["game"], [[scope["Pad"]()]] * 240)
    assert world.bounces >= 3 and scope["is_grounded"](world.space, world.space.get(world.ball))
    axle = scope["add_car"](world.space, rt.Vec2(-50, 2))
    for _ in range(240):
        world.space.step(SimpleNamespace(fps=60))
    assert 4.9 < float(world.space.get(axle.a).vel.x) < 5.1
    with rt.local(scope["game"], players=1) as peer:
        assert scope["outlines"](peer)[1] == ([(0, 5)], 1)


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_test_file_of_the_testing_page_passes(tmp_path):
    (tmp_path / "test_tag.py").write_text(blocks("docs/testing.md")[0])
    command = [sys.executable, "-m", "pytest", "-q", "--hypothesis-seed=1"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"RETICK_RECORD": "1"}, capture_output=True)
    assert b"5 passed" in done.stdout, done.stdout.decode()


def test_the_tutorial_works_from_its_rules_to_a_match_between_two_processes(tmp_path):
    rules, main = blocks("docs/tutorial.md")
    (tmp_path / "coins.py").write_text(rules)
    (tmp_path / "main.py").write_text(main.replace("0.0.0.0:7700", "127.0.0.1:0"))
    (tmp_path / "luck.py").write_text("import random\n" + rules.replace("ctx.rng.below", "random.randrange"))
    found = report("check", "luck.py", status=1, cwd=tmp_path)
    assert found["differences"][0]["path"].startswith("coin.") and "randrange" in found["suspects"][0]
    options = {"cwd": tmp_path, "env": os.environ | DUMMY, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "main.py"], **options) as host:
        try:
            assert report("join", "coins.py", host.stdout.readline(), cwd=tmp_path)["ok"]
            assert host.communicate(timeout=60)[0].count("a coin for seat 1") == 5
        finally:
            host.kill()


def test_the_friend_of_the_tutorial_joins_by_a_code(tmp_path):
    for name, text in zip(("coins.py", "main.py"), blocks("docs/tutorial.md"), strict=True):
        (tmp_path / name).write_text(text.replace("players=2", "players=2, frames=30"))
    options = {"cwd": tmp_path, "env": os.environ | DUMMY, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:

        def start(*arguments):
            process = stack.enter_context(subprocess.Popen([sys.executable, *arguments], **options))
            stack.callback(process.kill)
            return process

        relay = start("-m", "retick", "relay", "--address", "127.0.0.1:0")
        address = re.search(r"127\.0\.0\.1:\d+", relay.stdout.readline())[0]
        host = start("main.py", "--relay", address)
        friend = start("main.py", "--relay", address, host.stdout.readline().split("/")[1])
        for player in (friend, host):
            assert "finished on frame 30" in player.communicate(timeout=60)[0]


@pytest.mark.filterwarnings("ignore:The old environment creation API")  # PettingZoo's test imports its games
def test_the_environment_of_the_training_page_passes_pettingzoos_test_and_rewards_a_blow():
    from pettingzoo.test import parallel_api_test

    scope = load(blocks("docs/training.md")[0])
    parallel_api_test(scope["DuelEnv"](), num_cycles=300)
    env = scope["DuelEnv"]()
    env.reset(seed=1)
    rng = rt.Random(1)
    total = 0
    while env.agents:
        pad = duel.bot(env.timeline.state, 0, rng)
        _, rewards, finished, _, _ = env.step({"left": scope["PADS"].index(pad), "right": 4})
        total += rewards["left"]
    assert finished["left"] and total == 2 * duel.HEALTH


@pytest.mark.parametrize(
    ("block", "call"),
    [(0, "play(peer)"), (1, "play(peer, Pad, id)"), (2, "asyncio.run(play(peer, Pad))")],
    ids=["pygame", "pyglet", "asyncio"],
)
def test_the_loops_of_the_embedding_page_play(block, call):
    if block == 1 and not all(map(find_library, ("GL", "X11"))):
        pytest.skip("pyglet needs libGL and libX11")
    program = (
        "import pyglet; pyglet.options.shadow_window = False\n"
        + blocks("docs/embedding.md")[block]
        + (
            "import retick as rt\nfrom retick.examples.tag import Pad, game\n"
            f"peer = rt.local(game, players=1, frames=20)\n{call}\nprint(peer.confirmed_frame)"
        )
    )
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | DUMMY, capture_output=True, text=True
    )
    assert done.stdout == "20\n", done.stderr


def test_the_statistics_of_the_networking_page_print(capsys):
    table = Table(link=rt.Link(rtt_ms=100))
    table.run(seconds=2)
    exec(blocks("docs/networking.md")[2], {"peer": table.host})
    assert re.fullmatch(r"peer 1: 10\d ms, 0.0% lost\n", capsys.readouterr().out)


def test_the_snippets_on_structs_lists_and_swaps_run():
    structs, lists, _, swaps, *_ = blocks("docs/state.md")
    scope = {"rt": rt, "Fixed": rt.Fixed, "NamedTuple": NamedTuple, "copy": copy, "Card": fieldkit.Card}
    for snippet in (structs, lists):
        declarations, statements = snippet.rsplit("\n\n\n", 1)
        exec(declarations, scope)
        declared = scope["Player"]

        class World(rt.State):
            players: rt.Table[declared] = rt.table(2)
            deck: rt.List[fieldkit.Card] = rt.many(3)

        world = once(World, lambda world, ctx: world.deck.append(fieldkit.Card(5)))
        scope |= {"world": world, "player": world.players[0], "ctx": SimpleNamespace(rng=rt.Random(1))}
        exec(statements, scope)
    assert scope["attack"].tolist() == [3, 1]
    scope |= {"ships": world.players, "a": world.players[0], "b": world.players[1]}
    copies, refused, swaps_rows, swaps_lists = swaps.splitlines()
    for line, lengths in ((swaps_rows, [0, 3]), (swaps_lists, [3, 0]), (copies, [0, 0])):
        exec(line, scope)
        assert [len(player.hand) for player in world.players] == lengths
    with pytest.raises(TypeError, match="overwritten"):
        exec(refused, scope)


def test_the_snippets_of_the_reference_pages_run():
    scope = {"__name__": __name__, "rt": rt, "game": games.SHOOTER, "Unit": games.Ship, **vars(games)}
    _, _, rows, _, forms, offline, timeline = blocks("docs/state.md")
    once(games.World, lambda world, ctx: exec(rows, scope | {"world": world}))
    scope["peer"] = rt.local(games.SHOOTER, players=1)
    exec(forms + offline + timeline, scope)
    assert scope["t"].state.ships[0].pos.x == rt.Fixed("2.5") and scope["Rules"]().rounds == 2
    scope |= {"game": tag.game, "Pad": tag.Pad, "path": ROOT / "tests/golden/tag.replay"}
    exec(blocks("docs/debugging.md")[0], scope)
    with scope["again"] as again:
        assert scope["changes"] and again.frame == 80


def test_the_loading_screen_of_the_speed_page_draws_while_the_game_compiles():
    game, drawn = swarm.game(10, "rows"), []
    game.step = really_compiled(game.step)
    names = {"rt": rt, "threading": threading, "game": game, "draw_loading_screen": lambda: drawn.append(1)}
    exec(blocks("docs/speed.md")[1], names)
    assert drawn and game.step._variants


def test_the_saves_page_resumes_and_upgrades(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = load("\n".join(blocks("docs/saves.md")))

    class Before(rt.State):
        cents: int = 250

    with rt.local(rt.Game("shop", state=Before, input=tag.Pad, step=print), players=1) as peer:
        peer.save("old")
    with rt.local(scope["game"], players=1, resume="old") as peer:
        assert peer.state.coins == rt.Fixed("2.5")


def test_the_snippets_of_the_internet_page_join_by_a_code(capsys):
    hosting, joining = blocks("docs/internet.md")
    internet = Internet()
    calls = SimpleNamespace(host=internet.host, join=internet.join)
    scope = {"rt": calls, "game": games.SHOOTER}
    exec(hosting.replace("relay.example.org", "relay.test"), scope)
    code, scope["invite"] = capsys.readouterr().out.split()
    host = scope["peer"]
    for line in (
        joining.replace("7KQ4-M9XA-2TDC", code).replace("relay.example.org", "relay.test").splitlines()
    ):
        exec(line.replace("(game,", "(game, seats=0, invite="), scope)
        while scope["peer"].phase == "connecting":
            host.update()
            scope["peer"].update()
            internet.advance(0.01)
    assert len(host.members) == 3


def test_the_game_of_the_thin_clients_page_hits_what_it_draws_and_keeps_its_secret():
    _, rules, declaration = blocks("docs/thin-clients.md")
    scope = load(rules)
    pad = scope["Pad"]
    rig = Rig(scope["game"], [{}])
    rig.hands[rig.host] = lambda view: pad(dx=1)
    rig.run(1)
    rig.press(rig.guest, lambda view: pad(fire=True, aim=view.soldiers[0].x))
    rig.run(1)
    assert (rig.host.state.soldiers[0].health, rig.guest.state.soldiers[0].health) == (90, 0)
    assert [len(rig.of(peer, rt.Confirmed)) for peer in rig.peers] == [2, 1]
    exec(declaration, scope)


def test_the_hero_of_the_3d_page_walks_up_the_ramp():
    scope = load(blocks("docs/3d.md")[0])
    hero = scope["Hero"](pos=rt.Vec3(0, 2, 0), aim=rt.Quat.from_euler(-rt.PI / 2))
    distances = [scope["walk"](hero) for _ in range(50)]
    assert 2 < hero.pos.y < 2 + rt.Fixed("0.5") and 2 < distances[-1] < distances[0]


@pytest.mark.parametrize("compiled", [False, True])
def test_the_bees_of_the_focus_page_fly_only_where_they_are_watched(compiled):
    scope = load(blocks("docs/focus.md")[0])
    fly = really_compiled(scope["fly"]) if compiled else scope["fly"]

    bee = scope["Bee"]

    class World(rt.State):
        bees: rt.Table[bee] = rt.table(2)

    def setup(world, ctx):
        world.bees[1].pos = rt.Vec2(0, 500)

    def step(world, pads, ctx):
        fly(world.bees, ctx)

    timeline = rt.Timeline(rt.Game("bees", state=World, input=tag.Pad, setup=setup, step=step), players=1)
    scope["follow"](timeline, rt.Vec2())
    timeline.add_input(0, 0, tag.Pad())
    for _ in range(3):
        timeline.advance()
    assert [bee.pos.x for bee in timeline.state.bees] == [3, 1]


def test_the_sprites_of_the_embedding_page_stay_with_their_rows():
    scope = load(blocks("docs/embedding.md")[3].replace("view.mines", "view.bullets"))
    table = Table(link=rt.Link(rtt_ms=100))
    table.run(seconds=2)
    first = scope["draw_mines"](table.host, {}, lambda row: SimpleNamespace())
    again = scope["draw_mines"](table.host, first, None)
    assert len(first) == len(table.host.view.bullets) > 0
    assert all(again[key] is sprite for key, sprite in first.items())


def test_each_way_to_start_on_the_networking_page_gives_a_peer_and_its_loop_plays():
    starts, loop, _ = blocks("docs/networking.md")
    relayed = Internet()

    def host(game, address=None, *, relay=None, **options):
        if relay:
            return relayed.host(game, relay="relay.test", **options)
        return rt.host(game, "127.0.0.1:0", **options)

    scope = {"rt": SimpleNamespace(host=host, join=rt.join, local=rt.local), "game": tag.game}
    phases = []
    with ExitStack() as stack:
        for line in starts.splitlines():
            exec(line, scope)
            phases.append(stack.enter_context(scope["peer"]).phase)
            scope.setdefault("invite", scope["peer"].invite)
    assert phases == ["lobby", "lobby", "connecting", "playing"]
    peer = rt.local(tag.game, players=1, frames=10)
    exec(loop, {"peer": peer, "pad": tag.Pad(dx=1), "draw": id})
    assert peer.confirmed_frame == 10


def test_the_snippet_of_the_migration_page_names_the_new_host(capsys):
    hosting, loop = blocks("docs/migration.md")[0].split("\n\n")
    network = Network(seed=1)
    scope = {"rt": network, "game": tag.game}
    exec(hosting, scope)
    host = scope["peer"]
    guests = [network.join(tag.game) for _ in range(3)]
    while guests[0].frame < 120:
        for peer in (host, *guests) if host.running else guests:
            exec(loop, {"rt": rt, "peer": peer, "pad": tag.Pad()})
        if host.frame == 60:
            host.close()
        network.advance(1 / 60)
    assert capsys.readouterr().out == f"peer {guests[0].host} is hosting\n" * 3 and guests[0].host


def test_the_client_of_the_thin_clients_page_gets_states_from_its_server():
    text = blocks("docs/thin-clients.md")[0].replace("game, players", 'game, "127.0.0.1:0", players')
    scope = {"rt": rt, "game": tag.game}
    exec(text, scope)
    with scope["server"] as server, scope["client"] as client:
        while client.running and client.stats.states_received < 3:
            server.update()
            client.update(tag.Pad())
            client.wait()
        assert client.stats.states_received >= 3 and server.seats == ()
