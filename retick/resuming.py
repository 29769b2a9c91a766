"""What `resume=` takes: a save, a replay or a `Log`, each of which gives a match its first state."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass, replace
from typing import Any

from .rollback.replay.reel import Reel
from .sim import replayfile
from .sim.disk import FilePath
from .sim.errors import ReplayError
from .sim.game import Game
from .sim.log import Log, as_log
from .sim.machine import Machine
from .sim.origin import Origin
from .sim.saves import savefile
from .sim.saves.restore import restore
from .sim.saves.sheets import profiles_in
from .sim.schema.forms import Settings


@dataclass(frozen=True)
class Resumption:
    """The origin's profiles are those in its state. Only a save knows the seats' owners."""

    origin: Origin
    owners: tuple[bytes, ...] = ()


def _at(machine: Machine, origin: Origin) -> Resumption:
    """The machine holds the origin's state."""
    assert origin.state is not None
    if machine.finished_at:
        raise ValueError(f"that match finished on frame {machine.finished_at}; resume it from an earlier one")
    profiles = tuple(profile._encode() for profile in profiles_in(machine, origin.state))
    return Resumption(replace(origin, profiles=profiles))


def _from_log(game: Game, log: Log[Any], settings: Settings | None) -> Resumption:
    as_log(game, log, settings=settings)
    machine = log._end(game)
    return _at(machine, replace(log._origin, frame=log.start + len(log), state=machine.save()))


def _from_replay(game: Game, path: FilePath, settings: Settings | None, frame: int | None) -> Resumption:
    reel = Reel(game, path)
    origin = reel.origin_at(reel.file.end if frame is None else frame)
    doubts = list(reel.file.damage)
    if origin.frame > reel.checked_to:
        doubts.append(
            f"{path} has no checksum after frame {reel.checked_to}, so the rules could not be checked; "
            "if they have changed, so has the resumed match"
        )
    for doubt in doubts:
        warnings.warn(doubt, RuntimeWarning, stacklevel=6)
    if settings is not None:
        origin = replace(origin, settings=settings._encode())
    reel.machine.load(origin.state or b"")
    return _at(reel.machine, origin)


def resumption(
    game: Game, source: Any, settings: Settings | None = None, frame: int | None = None
) -> Resumption:
    """`frame` chooses one of a replay's states, in place of its last."""
    if isinstance(source, Resumption):
        return source
    if isinstance(source, Log):
        return _from_log(game, source, settings)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"resume takes the path of a save or a replay, or a Log, not {type(source).__name__}")
    start = savefile.first_bytes(source, len(savefile.MAGIC))
    if start == replayfile.MAGIC:
        return _from_replay(game, source, settings, frame)
    if start != savefile.MAGIC:
        raise ReplayError(f"{source} is {'not a retick save or replay' if start else 'empty'}")
    save = savefile.read_save(source)
    if frame not in (None, save.frame):
        raise ValueError(f"{source} is a save, which holds only frame {save.frame}")
    return Resumption(restore(game, save, str(source), settings), save.owners)
