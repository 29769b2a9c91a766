"""PyInstaller keeps only bytecode, and `@rt.compiled` reads source: retick's own, and the game's."""

import sysconfig
from pathlib import Path
from typing import Any

_INSTALLED = [
    Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib", "purelib", "platlib")
]


def _is_the_games(filename: str | None) -> bool:
    """Whether a module is Python source that belongs to neither Python nor an installed package."""
    path = Path(filename or "").resolve()
    return path.suffix == ".py" and not any(map(path.is_relative_to, _INSTALLED))


def hook(api: Any) -> None:
    api.add_imports("retick.peer", "retick.replays", "retick.start")  # `retick` imports these by name
    api.set_module_collection_mode("retick", "pyz+py")
    for module in api.module_graph.iter_graph():
        if not _is_the_games(module.filename):
            continue
        if type(module).__name__ == "Script":
            api.add_datas([(module.filename, ".")])
        else:
            api.set_module_collection_mode(module.identifier, "pyz+py")
