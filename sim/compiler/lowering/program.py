"""All that the functions of one compilation share, and that a call needs afterwards."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..assumptions import Assumptions
from ..backend.memory import Workspace
from ..errors import Place
from ..types import values as t
from ..types.boundary import ClassAttribute, Packer


class Site(NamedTuple):
    """Where compiled code can fail: the author's calls that lead there, and how to make the error."""

    trace: tuple[Place, ...]
    error: Callable[..., BaseException] | None
    details: int


@dataclass
class Routine:
    """A function that is compiled once for some types, and called. Without a result, it never returns."""

    name: str
    result: t.Type | None = None
    can_fail: bool = True
    finished: bool = False
    size: int = 0  # in instructions
    suits_loops: bool = False  # whether a call in a loop is worth a copy of it
    recursive: bool = False


@dataclass
class Findings:
    """What is known of the types in memory. A program is translated until a pass outdates none of it."""

    lists: dict[Any, t.List] = field(default_factory=dict)  # by the place that makes each
    objects: dict[type, t.Object] = field(default_factory=dict)
    results: dict[Any, t.Held] = field(default_factory=dict)  # of the routines that call themselves
    literals: dict[Any, Any] = field(default_factory=dict)  # so that a constant is one object on every visit

    def _held(self) -> Iterator[t.Held]:
        yield from (kind.own for kind in self.lists.values())
        yield from (held for kind in self.objects.values() for held in kind.members.values())
        yield from self.results.values()

    def end_pass(self) -> bool:
        """Whether the code that was just written is out of date."""
        outdated = any(held.outdated for held in self._held())
        for held in self._held():
            held.used = held.outdated = False
        return outdated


@dataclass
class Program:
    findings: Findings
    inline_calls: bool  # whether each call is translated in place, with its constants, unless it recurs
    functions: list[str] = field(default_factory=list)
    tags: dict[str, int] = field(default_factory=dict)
    routines: dict[Any, Routine] = field(default_factory=dict)
    definitions: dict[Any, Any] = field(default_factory=dict)  # each function's syntax tree
    active: list[Any] = field(default_factory=list)  # the definitions being translated, outermost first
    sites: list[Site] = field(default_factory=list)
    services: list[Callable[[Workspace], None]] = field(default_factory=list)
    linked_services: dict[int, list[Callable[[Workspace], None]]] = field(default_factory=dict)
    constants: Packer = field(default_factory=Packer)
    addresses: dict[int, int] = field(default_factory=dict)  # of those constants: their places in a table
    assumptions: Assumptions = field(default_factory=Assumptions)
    class_reads: set[ClassAttribute] = field(default_factory=set)  # attributes read through an instance
    leaving: set[t.Type] = field(default_factory=set)  # the types that are given to Python
    writes: bool = False
