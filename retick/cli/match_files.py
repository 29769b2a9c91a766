"""The files that a command's match writes, and those that it must not destroy."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..files import folder_at, unused
from ..sim.disk import check_writable, refuse_same


def spare_the_game(flags: dict[str, Any]) -> None:
    """Raise if a file that is to be written is the game's source."""
    source = flags["game"].strip()
    for flag in ("record", "save", "out"):
        refuse_same(
            flags.get(flag), *(path for path in (source, source.rpartition(":")[0]) if path.endswith(".py"))
        )


def files_of(flags: dict[str, Any]) -> list[dict[str, Any]]:
    """The host's options about files in a whole match, and each guest's."""
    record = flags["record"]
    trace = flags["trace"]
    overwrite = flags["overwrite"]
    spare_the_game(flags)
    old = list(folder_at(trace).glob("peer-*.trace")) if trace else []
    if old and not overwrite:
        raise ValueError(f"{trace} already holds traces; choose another folder, or give --overwrite")
    if record:
        check_writable(record, overwrite)  # so that a bad path is known now
    return [
        {"record": record, "overwrite": True, "trace": trace},
        {"trace": trace, "desync_reports": flags["desync_reports"]},
    ]


@contextmanager
def replacing_traces(files: list[dict[str, Any]]) -> Iterator[None]:
    """Old traces stay until the match in this block is over. Till then the new ones are in a subfolder."""
    folder = folder_at(files[0]["trace"]) if files[0]["trace"] else None
    old = list(folder.glob("peer-*.trace")) if folder else []
    if not folder or not old:
        yield
        return
    staging = folder_at(unused(folder / "unfinished"))
    for options in files:
        options["trace"] = staging
    try:
        yield
        if new := [path.replace(folder / path.name) for path in list(staging.iterdir())]:
            for path in set(old) - set(new):
                path.unlink(missing_ok=True)
    finally:
        with suppress(OSError):  # it holds the traces of a match that broke off
            staging.rmdir()
