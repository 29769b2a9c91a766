"""The keys of the reports that `check` and `simulate` return, and that `--json` prints."""

from __future__ import annotations

from typing import Any, NotRequired, TypedDict


class Report(TypedDict):
    ok: bool
    failures: list[str]


class MatchReport(Report):
    """docs/cli.md explains each key."""

    game: str
    seed: int
    frames: int
    offline_checksum: str
    peers: list[dict[str, Any]]  # the fields of `rt.Stats`, and what `peer_report` adds
    warnings: list[str]
    # Of a simulated match:
    extra_frames: NotRequired[int]
    desyncs: NotRequired[list[str]]
    virtual_s: NotRequired[float]
    # Of a match that can migrate:
    host: NotRequired[int]
    host_changes: NotRequired[int]
    forks: NotRequired[int]
    stranded: NotRequired[int]


class FieldDifference(TypedDict):
    path: str
    first: str
    second: str


class Explanation(TypedDict, total=False):
    """What a failed `check` has found."""

    trial: str
    frame: int  # after the inputs were shrunk
    first_frame: int
    differences: list[FieldDifference]
    cause: str
    suspects: list[str]
    reproduction: str | None  # the path of the shrunk inputs


class CheckReport(Report, Explanation):
    """`passed` and `skipped` name trials. `thin_clients` and `focus` list the claims that held."""

    game: str
    seed: int
    players: int
    frames: int
    passed: list[str]
    skipped: list[str]
    thin_clients: NotRequired[list[str]]
    focus: NotRequired[list[str]]
