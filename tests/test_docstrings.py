"""The examples in the docstrings run, with the names that docs/reference/index.md lists."""

import doctest
import inspect
from types import SimpleNamespace

import pytest
from games import Pad

import retick as rt
from retick import characters, geometry3, paths, physics, testing
from retick.examples import tag

MODULES = rt, testing, paths, characters, physics, geometry3
DOCUMENTED = [
    pytest.param(getattr(module, name), id=f"{module.__name__}.{name}")
    for module in MODULES
    for name in module.__all__
    if ">>>" in (getattr(module, name).__doc__ or "") or module not in (rt, testing)
]


class Empty(rt.State):
    space: physics.Space = physics.space(bodies=10)


@pytest.mark.parametrize("thing", DOCUMENTED)
def test_its_example_gives_what_it_shows(thing):
    names = {module.__name__.removeprefix("retick."): module for module in MODULES}
    names |= {name: getattr(rt, name) for name in ("Fixed", "Vec2", "Vec3", "Quat")}
    names |= {
        "__name__": __name__,
        "rt": rt,
        "game": tag.game,
        "Pad": tag.Pad,
        "ctx": SimpleNamespace(fps=60),
    }
    names["space"] = rt.run(rt.Game("empty", state=Empty, input=Pad, step=print), []).space
    with rt.local(tag.game, players=1) as names["peer"]:
        example = doctest.DocTestParser().get_doctest(inspect.getdoc(thing), names, thing.__name__, None, 0)
        failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed
