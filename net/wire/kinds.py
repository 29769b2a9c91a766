"""The first byte of every message: its kind, and for inputs also KINDS times the epoch of their match."""

from __future__ import annotations

from ...sim.codec import Malformed

# Chunks carry the control messages, in order and exactly once.
CHUNK, LAST_CHUNK, RECEIPT, INPUTS, PING, PONG, OTHER_INPUTS, KINDS = range(1, 9)
EPOCHS = 16


def kind_of(data: bytes) -> int:
    if not data or not data[0] % KINDS or data[0] >= KINDS * EPOCHS:
        raise Malformed("an unknown message")
    return data[0] % KINDS


def is_control(data: bytes) -> bool:
    """Whether a message travels on the control lane."""
    return not data or data[0] <= RECEIPT
