"""The real clock with no network, for local play and replays."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from ..events import Reason


class Offline:
    now = staticmethod(time.perf_counter)

    def send(self, messages: Sequence[tuple[bytes, bytes, bool]]) -> None:
        pass

    def receive(self) -> Sequence[tuple[bytes, bytes]]:
        return ()

    def wait(self, timeout_s: float) -> None:
        time.sleep(timeout_s)

    def forget(self, key: bytes) -> None:
        pass

    def failure(self) -> tuple[Reason, str] | None:
        return None

    def close(self, serve: Callable[[], float | None]) -> None:
        pass
