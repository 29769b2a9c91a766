"""Holding what a replay file says to a game, before any of it is run."""

from __future__ import annotations

from dataclasses import replace

from .codec import Malformed
from .errors import ReplayError
from .game import Game
from .machine import Machine
from .replayfile import Block, Record, ReplayFile


def open_machine(game: Game, file: ReplayFile, *, rerun: bool = False) -> Machine:
    """A machine at a file's first state, all of which has been checked."""
    if not isinstance(game, Game):
        raise TypeError(f"expected an rt.Game, not {game!r}")
    file.require(game, rerun=rerun)
    if file.origin.players > game.max_players:
        raise ReplayError(f"{file.path} has {file.origin.players} seats, and the game {game.max_players}")
    try:
        machine = Machine.at(game, file.origin)
    except Malformed as error:
        raise ReplayError(f"{file.path} has {error}") from None
    if file.resumed:
        if not file.keyframes or file.keyframes[0].frame != file.start:
            raise ReplayError(f"{file.path} is cut short or damaged before its first state")
        machine.origin = replace(file.origin, state=checked_state(machine, file, file.keyframes[0]))
        machine.load(machine.origin.state or b"")
    return machine


def checked_state(machine: Machine, file: ReplayFile, record: Record) -> bytes:
    saved = file.state(record, machine.max_bytes)
    try:
        machine.validate(saved)
    except ValueError as error:
        raise ReplayError(f"{file.path} has an impossible state at frame {record.frame}: {error}") from None
    return saved


def checked_rows(machine: Machine, file: ReplayFile, frame: int) -> Block:
    """The block of a file that holds a frame, once every code in it is known to be good."""
    block = file.block(frame)
    try:
        for code in {code for row in set(block.rows) for code in row}:
            machine.pad(code)
    except ValueError as error:
        raise ReplayError(f"{file.path} has an impossible input near frame {frame}: {error}") from None
    return block
