"""The exception that the testing tools raise."""

from collections.abc import Mapping
from typing import Any

from ..sim.errors import RetickError


class Failed(RetickError, AssertionError):
    """A game failed a test. `report` is what the command line prints with `--json`."""

    def __init__(self, message: str, report: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.report: dict[str, Any] = dict(report) if report else {"ok": False, "failures": [message]}
