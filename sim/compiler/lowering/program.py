"""All that the functions of one compilation share, and that a call needs afterwards."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..assumptions import Assumptions
from ..backend.memory import Workspace
from ..types import values as t
from ..types.boundary import Packer


class Place(NamedTuple):
    """A line of an author's code."""

    file: str
    line: int
    function: str


class Site(NamedTuple):
    """Where compiled code can fail: the author's calls that lead there, and how to make the error."""

    trace: tuple[Place, ...]
    error: Callable[..., BaseException] | None
    details: int


class Routine(NamedTuple):
    """A function of retick's own that is compiled once, and called."""

    name: str
    result: t.Type | None
    can_fail: bool


@dataclass
class Program:
    lists: dict[Any, t.List]  # by the place that makes each; they outlast a retry
    literals: dict[Any, tuple[Any, ...]]  # so that a constant tuple is one object on every visit
    functions: list[str] = field(default_factory=list)
    tags: dict[str, int] = field(default_factory=dict)
    routines: dict[Any, Routine] = field(default_factory=dict)
    sites: list[Site] = field(default_factory=list)
    services: list[Callable[[Workspace], None]] = field(default_factory=list)
    constants: Packer = field(default_factory=Packer)
    addresses: dict[int, int] = field(
        default_factory=dict
    )  # of those constants, with their places in a table
    assumptions: Assumptions = field(default_factory=Assumptions)
    writes: bool = False
