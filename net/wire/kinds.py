"""The first byte of every message: its kind, and for inputs also KINDS times the epoch of their match."""

from __future__ import annotations

# Chunks carry the control messages, in order and exactly once.
CHUNK, LAST_CHUNK, RECEIPT, INPUTS, PING, PONG, OTHER_INPUTS, KINDS = range(1, 9)
EPOCHS = 16
# These pass between any two peers of a match that can migrate, outside their connection.
VOTE = KINDS
HINT = 2 * KINDS


# By a message's first byte, as `data[:1]`. Any that is not here is malformed.
KIND_OF = {bytes([first]): first % KINDS for first in range(KINDS * EPOCHS) if first % KINDS}


def is_control(data: bytes) -> bool:
    """Whether a message travels on the control lane."""
    return not data or data[0] <= RECEIPT
