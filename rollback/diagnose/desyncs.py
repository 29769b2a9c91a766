"""A desync's evidence, what follows from it, and its report file."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...sim.disk import FilePath
from ...sim.errors import ReplayError
from ...sim.game import Game
from ...sim.log import Log
from ...sim.machine import Machine
from ...sim.replaychecks import checked_state, open_machine
from ...sim.replayfile import EVIDENCE, ReplayFile, create
from ...sim.replaywriter import Writer
from .diffs import Difference, diff_saved

_SHOWN = 3
_FRAMES_PER_PIECE = 4
_WRITES = 4
REPORT_PIECES = 4 + _WRITES  # one for each of its states at most, and then the writing
_MAX_DIFFERENCES = 100


@dataclass(frozen=True)
class Evidence:
    """`log` runs from the last agreed state to the frame of the host's state."""

    peer: int
    log: Log[Any]
    frame: int  # the first checkpoint that differed
    ours: list[tuple[int, bytes]]  # this peer's states, by frame; the last is of the host's frame
    hosts: bytes


class Diagnosis(NamedTuple):
    peer: int
    first: int  # the earliest state that may differ
    frame: int  # on which the states are known to differ
    compared: int  # the state that the differences are of
    differences: tuple[Difference, ...]
    rerun_agrees: bool

    @property
    def message(self) -> str:
        return self.describe("here")

    def describe(self, guest: str) -> str:
        """In words, given where the guest is: "here" for itself, and "there" for the host."""
        when = f"in state {self.frame}"
        if self.first < self.frame:
            when = f"in one of the states {self.first} to {self.frame}"
        fields = "; ".join(found.describe(guest, "on the host") for found in self.differences[:_SHOWN])
        if self.compared != self.frame or self.first < self.frame:
            fields = f"in state {self.compared}, {fields}"
        if len(self.differences) > _SHOWN:
            plus = "+" if len(self.differences) == _MAX_DIFFERENCES else ""
            fields += f", and {len(self.differences) - _SHOWN}{plus} more"
        if self.rerun_agrees:
            verdict = "gives the host's result, so this was a one-off, or something is kept outside the state"
        else:
            verdict = (
                "does not give the host's result, so the code or the platform differs, or the step is not "
                "deterministic, which `retick check` would show"
            )
        return f"peer {self.peer} first differs from the host {when}: {fields}. A rerun {guest} {verdict}."


def diagnose_in_pieces(evidence: Evidence) -> Generator[None, None, Diagnosis]:
    """Run the inputs again here. If that gives the host's state, it also shows where this peer strayed.

    It yields after each few passes over the state, so that a caller can spread the work. It drops from the
    evidence the states that it is done with: the match runs on meanwhile, and needs their memory.
    """
    log = evidence.log
    ours = dict(evidence.ours)
    machine = Machine.at(log._game, log._origin, set_up=False)
    strayed: tuple[int, bytes] | None = None  # the rerun's first state that is not this peer's
    agrees = True
    for item in range(len(log) + 1):
        if item % _FRAMES_PER_PIECE == 0:
            yield
        frame = log.start + item
        try:
            if item:
                machine.step(frame - 1, log._frame(item - 1))
            if not strayed and frame in ours and not machine.holds(ours[frame]):
                strayed = frame, machine.save()
        except Exception:  # a step that raises now did not before, which is a difference too
            agrees = False
            break
        done = frame if strayed and strayed[0] < frame else frame - 2
        if done < evidence.frame - 1 and done in ours:
            del ours[done]
            evidence.ours[:] = ours.items()
    agrees = agrees and machine.holds(evidence.hosts)
    first = min(log.start + 1, evidence.frame)
    frame = evidence.frame
    compared = evidence.ours[-1][0]
    hosts = evidence.hosts
    if agrees:
        compared, hosts = strayed or (compared, hosts)
        frame = compared
        first = max([first, *(at + 1 for at in ours if at < compared)])
    yield
    differences = diff_saved(machine, ours[compared], hosts, _MAX_DIFFERENCES)
    return Diagnosis(evidence.peer, first, frame, compared, tuple(differences), agrees)


def diagnose(evidence: Evidence) -> Diagnosis:
    """All of `diagnose_in_pieces` at once."""
    pieces = diagnose_in_pieces(evidence)
    while True:
        try:
            next(pieces)
        except StopIteration as stop:
            diagnosis: Diagnosis = stop.value
            return diagnosis


class _Parts(list[bytes]):
    """What a writer has written, without a copy of it."""

    def write(self, data: bytes, /) -> None:
        self.append(data)


def save_report(path: FilePath, evidence: Evidence, diagnosis: Diagnosis) -> Iterator[None]:
    """A replay from the last agreed state, with this peer's differing states and then the host's.

    Each item, of at most `REPORT_PIECES`, does a part of the work. The file is whole after the last.
    """
    log = evidence.log
    last = evidence.ours[-1]
    place = {"peer": evidence.peer, "frame": evidence.frame}
    notes = {"desync": place | {"message": diagnosis.message, "rerun_agrees": diagnosis.rerun_agrees}}
    kept = [entry for entry in evidence.ours[:-1] if diagnosis.frame - 1 <= entry[0] <= diagnosis.frame]
    parts = _Parts()
    try:
        with create(path, False) as file:
            writer = Writer(parts, log._game, log._origin, notes, quick=True)
            writer.inputs(log._codes)
            for frame, saved in (*kept, last, (last[0], evidence.hosts)):
                yield
                writer.state(EVIDENCE, frame, saved)
            writer.end()
            piece_bytes = sum(map(len, parts)) // _WRITES + 1
            written = 0
            for part in parts:
                for start in range(0, len(part), piece_bytes):
                    if written >= piece_bytes:
                        written = 0
                        yield
                    written += file.write(memoryview(part)[start : start + piece_bytes])
    except OSError as error:
        raise ReplayError(f"cannot write {path}: {error.strerror}") from None


def load_report(game: Game, file: ReplayFile) -> Evidence:
    machine = open_machine(game, file)
    notes = file.notes["desync"]
    whole = isinstance(notes, dict) and all(type(notes.get(key)) is int for key in ("peer", "frame"))
    frames = [record.frame for record in file.evidence]
    if not whole or frames[-2:] != [file.end] * 2 or min(frames) < file.start or frames != sorted(frames):
        raise ReplayError(f"{file.path} is a desync report that has lost its states")
    *ours, (_, hosts) = ((record.frame, checked_state(machine, file, record)) for record in file.evidence)
    return Evidence(notes["peer"], Log._read(machine, file), notes["frame"], ours, hosts)
