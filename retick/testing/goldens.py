"""`golden`: hold a game to a match that was recorded earlier."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_intdigest

from ..rollback.replay.recording import KEYFRAME_FRAMES, verify
from ..sim.disk import FilePath, whole_file
from ..sim.errors import ReplayError
from ..sim.game import Game, W
from ..sim.origin import origin_of
from ..sim.replayfile import KEYFRAME, ReplayFile
from ..sim.replaywriter import Writer
from ..sim.schema.forms import Settings
from .failed import Failed
from .runs import generate

_CHECKED_FRAMES = 10
_ADVICE = "if the change is meant, run again with RETICK_RECORD=1"


def _record(game: Game, path: Path, origin: Any, frames: int) -> None:
    log, outcomes = generate(game, origin, frames)
    saved = [outcome for outcome in outcomes if isinstance(outcome, bytes)]
    if len(saved) < len(outcomes):
        raise Failed(f"{game.name} raised while {path} was being recorded: {outcomes[-1]!s}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(path, overwrite=True) as file:
        writer = Writer(file, game, origin)
        for start in range(0, len(log), _CHECKED_FRAMES):
            end = min(start + _CHECKED_FRAMES, len(log))
            writer.inputs(log._codes[start * log.players : end * log.players], xxh3_64_intdigest(saved[end]))
            if end == len(log) or end % KEYFRAME_FRAMES == 0:
                writer.state(KEYFRAME, end, saved[end])
        writer.end()


def golden(
    game: Game[W, Any],
    path: FilePath,
    *,
    players: int | None = None,
    frames: int = 600,
    seed: int = 0,
    settings: Settings | None = None,
) -> W:
    """Replay a file, and return its last state. It raises `Failed` unless every checksum in the file holds.

    With `RETICK_RECORD=1` in the environment it first records the file, from a match of bots. A missing
    file is recorded too, but that run fails, so that a file which was never committed is noticed.
    """
    origin = origin_of(game, min(game.max_players, 2) if players is None else players, seed, settings)
    file = Path(path)
    asked = os.environ.get("RETICK_RECORD", "0") not in ("", "0")
    if asked or not file.exists():
        _record(game, file, origin, frames)
        if not asked:
            raise Failed(f"{file} did not exist, and is now recorded; keep it, and run again")
    try:
        verdict = verify(game, replay := ReplayFile(file))
    except ReplayError as error:
        raise Failed(f"{error}; {_ADVICE}") from None
    if problems := [*replay.damage, *filter(None, [verdict.problem])]:
        raise Failed(f"{problems[0]}\n{_ADVICE}")
    if not verdict.checksums:
        unchecked = f"{file} holds no checksum, so the rules could not be checked; set RETICK_RECORD=1"
        if replay.version > 1:
            raise Failed(unchecked)
        warnings.warn(unchecked, RuntimeWarning, stacklevel=2)  # `Log.save` wrote none in format 1
    state: W = verdict.state
    return state
