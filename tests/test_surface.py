"""What is promised for ever: the public names with their signatures, the flags, and old files."""

import enum
import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from clikit import report

import retick as rt
from retick import arguments, characters, geometry3, paths, physics, testing
from retick.cli.app import app
from retick.cli.traces import read_traces
from retick.examples import tag
from retick.sim.replayfile import ReplayFile

TESTS = Path(__file__).parent
MODULES = rt, testing, paths, characters, physics, geometry3
PUBLIC = [(module, name) for module in MODULES for name in module.__all__]
MADE_BY_THE_ENGINE = physics.Space, physics.Body, physics.Shape, physics.Joint
# Declared state cannot have a name that starts with an underscore. docs/compatibility.md excepts these.
ENGINE_ONLY = dict.fromkeys(MADE_BY_THE_ENGINE, ("inner",)) | {physics.Space: ("inner", "contacts", "handle")}


def signature(function):
    """Names, kinds and defaults, without the types, whose text differs between versions of Python."""
    parameters = inspect.signature(function).parameters.values()
    plain = int | float | str | None | tuple
    shown = (
        p.replace(
            annotation=p.empty,
            default=p.default if isinstance(p.default, plain) or p.default is p.empty else ...,
        )
        for p in parameters
    )
    return str(inspect.Signature(list(shown)))


def described(path, thing):
    if isinstance(thing, enum.EnumType):
        yield f"{path}: {', '.join(member.name for member in thing)}"
    elif inspect.isclass(thing):
        ours = [base for base in thing.__mro__ if base.__module__.startswith("retick")]
        maker = next(
            (vars(base)[name] for base in ours for name in ("__new__", "__init__") if name in vars(base)),
            None,
        )
        made_by_users = maker and not issubclass(
            thing, (rt.Peer, rt.Table, rt.Pool, rt.Context, rt.BoolArray, *MADE_BY_THE_ENGINE)
        )
        yield path + (signature(maker) if made_by_users else "")
        for name in sorted({name for base in ours for name in vars(base) if not name.startswith("_")}):
            if name in ENGINE_ONLY.get(thing, ()):
                continue
            member = inspect.getattr_static(thing, name)
            yield f"{path}.{name}" + (
                signature(getattr(thing, name))
                if isinstance(member, staticmethod) or inspect.isfunction(member)
                else ""
            )
    else:
        yield path + (signature(thing) if inspect.isfunction(thing) else "")


def flags(command, path):
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, f"{path} {name}")
    if not hasattr(command, "commands"):
        yield f"{path} " + " ".join(parameter.opts[0] for parameter in command.params)


def test_the_public_surface_is_the_recorded_one():
    lines = [
        line
        for module, name in PUBLIC
        for line in described(f"{module.__name__}.{name}", getattr(module, name))
    ]
    lines += [
        f"options of {name}: {', '.join(kind.__annotations__)}"
        for name, kind in (("host and local", arguments.HostArguments), ("join", arguments.GuestArguments))
    ]
    text, path = (
        "\n".join([*lines, *flags(typer.main.get_command(app), "$ retick"), ""]),
        TESTS / "golden/surface.txt",
    )
    if os.environ.get("RETICK_RECORD"):
        path.write_text(text)
    assert text == path.read_text()


@pytest.mark.parametrize(("module", "name"), PUBLIC, ids=[name for _, name in PUBLIC])
def test_every_public_function_class_and_method_has_a_docstring(module, name):
    thing = getattr(module, name)
    if inspect.isclass(thing):
        members = {n: inspect.getattr_static(thing, n) for n in dir(thing) if not n.startswith("_")}
        bare = [
            n for n, m in members.items() if (inspect.isfunction(m) or type(m) is property) and not m.__doc__
        ]
        assert vars(thing)["__doc__"] and not bare
    else:
        assert thing.__doc__


def test_the_exceptions_are_one_family():
    errors = [
        x for x in (getattr(*entry) for entry in PUBLIC) if inspect.isclass(x) and issubclass(x, Exception)
    ]
    assert len(errors) == 7 and all(issubclass(error, rt.RetickError) for error in errors)


def test_importing_loads_no_extra_and_a_missing_one_says_what_to_install():
    extras = (
        "llvmlite",
        "pygame",
        "panda3d",
        "matplotlib",
        "hypothesis",
        "distributed",
        "typer",
        "rich",
        "qh3",
    )
    program = f"import sys, retick, retick.testing; print([name for name in {extras} if name in sys.modules])"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
    program = "import sys; sys.modules['hypothesis'] = None; import retick.testing as t; t.fixeds()"
    assert (
        "retick[testing]"
        in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    )


def test_files_of_format_1_still_open():
    replay = rt.replay(tag.game, TESTS / "formats/replay-1.replay")
    assert (replay.frames, replay.state_at(1200).safe_until) == (range(1201), 997)
    assert report("replay", "verify", "tag", TESTS / "formats/desync-1.replay")["frame"] == 20
    (trace,), warnings = read_traces(TESTS / "formats")
    assert (trace.peer, len(trace.events["desync"]), trace.events["step"][-1, 1], warnings) == (1, 1, 40, [])


def test_files_of_format_2_still_open():
    path = TESTS / "formats/replay-2.replay"
    assert rt.replay(tag.game, path).state_at(1200).safe_until == 997
    assert report("replay", "verify", "tag", path)["verified"]
    assert report("replay", "verify", "tag", TESTS / "formats/desync-2.replay")["frame"] == 20
    file = ReplayFile(TESTS / "formats/patches-2.replay")
    states = [file.state(record, 5000) for record in file.keyframes]
    assert states == [bytes(range(n)) + bytes(4000) + b"end" * n for n in range(8)]


def test_local_play_and_replays_need_no_zeromq():
    program = (
        "import sys; sys.modules['zmq'] = None\n"
        "import retick as rt; from retick.examples.tag import game\n"
        "print(rt.local(game, players=2).phase, len(rt.replay(game, sys.argv[1]).frames))"
    )
    command = [sys.executable, "-c", program, TESTS / "formats/replay-1.replay"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "playing 1201\n"
