"""The code in the manual runs."""

import os
import re
import subprocess
import sys
from pathlib import Path

from compilekit import load, really_compiled
from games import once

import retick as rt

ROOT = Path(__file__).parents[1]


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


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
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
