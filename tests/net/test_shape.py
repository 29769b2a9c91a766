"""The shape of net/: parts and no towers, and an engine that it knows only by its interface."""

import ast
import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

from retick import net
from retick.net.connection.phases import NEXT_PHASE
from retick.net.session.stages import NEXT_STAGE

MODULES = [import_module(found.name) for found in pkgutil.walk_packages(net.__path__, "retick.net.")]


def test_no_class_inherits_behaviour_from_another():
    classes = [
        c for m in MODULES for c in vars(m).values() if inspect.isclass(c) and c.__module__ == m.__name__
    ]
    bases = {base for cls in classes for base in cls.__mro__[1:] if base.__module__.startswith("retick")}
    assert len(classes) > 50
    assert not [base for base in bases if any(map(inspect.isfunction, vars(base).values()))]


def test_nothing_reaches_into_the_engines_parts():
    trees = [ast.parse(inspect.getsource(module)) for module in MODULES]
    used = {node.attr for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    assert "play_to" in used and not used & {
        "ledger",
        "history",
        "machine",
        "teleports",
        "identities",
        "reached",
    }


def test_the_protocol_page_shows_the_tables_as_they_are():
    page = (Path(__file__).parents[2] / "docs/protocol.md").read_text(encoding="utf-8")
    for table in (NEXT_PHASE, NEXT_STAGE):
        for phase, moves in table.items():
            shown = [f"{getattr(by, '__name__', None) or by.value} → {to.value}" for by, to in moves.items()]
            assert re.search(
                rf"^\| {phase.value} \|.*\| {'; '.join(shown) or 'none'} \|$", page, re.MULTILINE
            )
