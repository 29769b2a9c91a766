"""The real clock with no network, for local play and replays."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from ..events import Reason
from .transport import PathKind


class Offline:
    now = staticmethod(time.perf_counter)
    key = b""
    invite = None

    def send(self, messages: Sequence[tuple[bytes, bytes, bool]]) -> None:
        pass

    def receive(self) -> Sequence[tuple[bytes, bytes]]:
        return ()

    def wait(self, timeout_s: float) -> None:
        time.sleep(timeout_s)

    def forget(self, key: bytes) -> None:
        pass

    def listen(self) -> bytes:
        return b""

    def call(self, key: bytes, card: bytes) -> None:
        pass

    def hang_up(self, key: bytes) -> None:
        pass

    def lead(self, heirs: Sequence[bytes]) -> None:
        pass

    def resign(self) -> None:
        pass

    def path(self, key: bytes) -> PathKind | None:
        return None

    def failure(self) -> tuple[Reason, str] | None:
        return None

    def close(self, serve: Callable[[], float | None]) -> None:
        pass
