"""Finding a game from its name on the command line, in this process or in a new one."""

from __future__ import annotations

import difflib
import importlib
import importlib.util
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import net, rollback, sim
from ..sim.game import Game
from ..sim.numbers.fixed import Fixed

_PACKAGE = Path(__file__).parents[1]
# In a checkout without symbolic links, the layers are beside the package and not inside it.
_LAYERS = [Path(layer.__path__[0]) for layer in (sim, rollback, net)]
_EXAMPLES = "retick.examples"
_BOOLS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


def example_names() -> list[str]:
    return sorted(
        module.name
        for module in pkgutil.iter_modules(importlib.import_module(_EXAMPLES).__path__)
        if not module.ispkg
    )


@cache
def is_library(filename: str) -> bool:
    """Whether a file is part of retick, numpy or Python, and so not where an author should look."""
    path = Path(filename)
    if any(map(path.is_relative_to, _LAYERS)):
        return True
    if path.is_relative_to(_PACKAGE):
        return not path.is_relative_to(_PACKAGE / "examples")
    standard = path.is_relative_to(Path(importlib.__file__).parents[1]) and "site-packages" not in path.parts
    return standard or filename.startswith(("<frozen", "<string")) or "numpy" in path.parts


def explain(error: BaseException) -> str:
    """An exception from a game's code as one message, with the author's file and line and no traceback."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not is_library(frame.filename)]
    lines = [f"{type(error).__name__}: {error}"]
    if frames:
        lines.append(f"  at {frames[-1].filename}:{frames[-1].lineno}: {frames[-1].line}")
    return "\n".join(lines + [f"  {note}" for note in getattr(error, "__notes__", ())])


def import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    path = path.resolve()
    name = path.stem
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _import(name: str) -> ModuleType:
    examples = example_names()
    if name.lower().endswith(".py"):
        return import_file(Path(name).expanduser())
    if name.lower() in examples:
        return importlib.import_module(f"{_EXAMPLES}.{name.lower()}")
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        if all(part.isidentifier() for part in name.split(".")):
            return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
    hint = "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(name, examples, 1))
    forms = f"an example ({', '.join(examples)}), module:attr or file.py:attr"
    raise ValueError(f"there is no game {name!r}. Give {forms}.{hint}")


def _value(name: str, text: str, parameter: inspect.Parameter | None) -> Any:
    """The text as the type of the parameter's annotation or default."""
    kind = parameter and parameter.annotation
    if parameter and kind is parameter.empty:
        kind = type(parameter.default)
    readers: dict[str, Callable[[str], Any]] = {
        "bool": lambda word: _BOOLS[word.lower()],
        "int": lambda word: int(word.replace(",", "")),
        "float": float,
        "Fixed": Fixed,
        "str": str,
    }
    label = str(getattr(kind, "__name__", kind)).removesuffix(" | None").rpartition(".")[2]
    try:
        return readers.get(label, int)(text)
    except (ValueError, KeyError):
        if label not in readers:
            return text
        raise ValueError(f"--set {name}: cannot read {text!r} as {label}") from None


def _call(name: str, factory: Callable[..., Any], settings: tuple[str, ...]) -> Any:
    parameters = inspect.signature(factory).parameters
    values = {}
    open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        key = key.replace("-", "_")
        if not equals:
            raise ValueError(f"--set takes name=value, not {setting!r}")
        if key not in parameters and not open_ended:
            raise ValueError(f"{name} has no setting {key!r}; it has: {', '.join(parameters) or 'none'}")
        values[key] = _value(key, text, parameters.get(key))
    return factory(**values)


@dataclass(frozen=True)
class GameName:
    """An example's name, `module:attr` or `file.py:attr`, with the `name=value` settings for its function."""

    text: str
    settings: tuple[str, ...] = ()

    def load(self) -> Game:
        where, colon, attribute = self.text.strip().rpartition(":")
        if not colon or not attribute.isidentifier():
            where = self.text.strip().removesuffix(":")
            attribute = "game"
        module = _import(where)
        if not hasattr(module, attribute):
            games = [name for name, value in vars(module).items() if isinstance(value, Game)]
            raise ValueError(
                f"{where} has no {attribute!r}" + "".join(f"; try {where}:{n}" for n in games[:1])
            )
        found = getattr(module, attribute)
        if callable(found):
            found = _call(self.text, found, self.settings)
        elif self.settings:
            raise ValueError(f"{self.text} is not a function, so it takes no --set")
        if not isinstance(found, Game):
            raise ValueError(f"{where}:{attribute} should be an rt.Game or return one, and is {found!r}")
        return found
