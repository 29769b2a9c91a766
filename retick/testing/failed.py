"""The exception that the testing tools raise."""

from typing import Any

from ..sim.errors import RetickError


class Failed(RetickError, AssertionError):
    """A game failed a test. `report` is what the command line prints with `--json`."""

    def __init__(self, message: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.report = report or {"ok": False, "failures": [message]}
