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


def documented():
    """Every name of the smaller modules, and whatever else has an example."""
    for module in MODULES:
        for name in module.__all__:
            thing = getattr(module, name)
            if has_example(thing) or module not in (rt, testing):
                yield pytest.param(thing, id=f"{module.__name__}.{name}")
            for member, value in inspect.getmembers(thing) if inspect.isclass(thing) else ():
                if (inspect.isfunction(value) or type(value) is property) and has_example(value):
                    yield pytest.param(value, id=f"{module.__name__}.{name}.{member}")


def has_example(thing):
    return ">>>" in (thing.__doc__ or "")


class Empty(rt.State):
    space: physics.Space = physics.space(bodies=10)


@pytest.mark.parametrize("thing", list(documented()))
def test_its_example_gives_what_it_shows(thing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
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
        example = doctest.DocTestParser().get_doctest(inspect.getdoc(thing), names, "example", None, 0)
        failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed
