"""`Gate`: whether a match's state may be changed right now."""

from .errors import StaleError


class Gate:
    """One flag that a machine's world, context and generator share.

    In a match it is open only while the rules run. Drawing code that kept one of them would otherwise
    change this peer's state and no other's.
    """

    __slots__ = ("is_open",)

    def __init__(self, *, is_open: bool = True) -> None:
        self.is_open = is_open


def outside_the_step(what: str) -> StaleError:
    """The error for a change that was tried while the gate was shut."""
    return StaleError(
        f"{what} was used after the step that received it, which would change the state on this peer alone; "
        "draw from peer.view, and with an rt.Random of your own"
    )
