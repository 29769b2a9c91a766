"""Whose seat is whose: the owners that a resumed match waits for, and those that the next save will name."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence

from ..limits import OWNER_BYTES


def owner_of(key: bytes) -> bytes:
    """What other peers and saves know of an identity. Only the holder of its key can connect with it."""
    return hashlib.sha256(b"retick owner " + key).digest()[:OWNER_BYTES] if key else b""


class NoSeat(Exception):
    """Why a guest cannot have the seats that it asks for."""


class Claims:
    """An owner is empty for a peer with no lasting identity."""

    def __init__(self, saved: Sequence[bytes], profiles: Sequence[bytes]) -> None:
        self._saved = {seat: owner for seat, owner in enumerate(saved) if owner}
        self._profiles = profiles

    def unsettled(self) -> tuple[bytes, ...]:
        """For each seat, the owner that it still waits for."""
        return tuple(self._saved.get(seat, b"") for seat in range(len(self._profiles)))

    def seats_of(self, owner: bytes) -> list[int]:
        """Its seats in the save, but for those that others have played since."""
        return [seat for seat, saved in self._saved.items() if saved == owner]

    def in_order(self, seats: Iterable[int], owner: bytes, former: Sequence[int] = ()) -> list[int]:
        """As they are offered: its own first, and last those of other players who may yet return."""
        own = self.seats_of(owner)
        return sorted(
            seats, key=lambda seat: (seat not in former, seat not in own, seat in self._saved, seat)
        )

    def choose(
        self, offered: set[int], count: int, first: int | None, owner: bytes, former: Sequence[int]
    ) -> tuple[int, ...]:
        """So many of the offered seats: from `first` on if it is given, or else the best."""
        if count > len(offered) and first is None:
            raise NoSeat(f"the guest asked for {count} seats, and {len(offered)} are free")
        if first is not None:
            for seat in range(first, first + count):
                if seat >= len(self._profiles):
                    raise NoSeat(
                        f"there is no seat {seat}: the match has seats 0 to {len(self._profiles) - 1}"
                    )
                if seat not in offered:
                    raise NoSeat(f"seat {seat} is taken")
            return tuple(range(first, first + count))
        own = self.seats_of(owner)
        if count and own and not former and offered.isdisjoint(own):
            raise NoSeat(f"the host plays seat {own[0]}, which was this player's; ask for another seat")
        return tuple(sorted(self.in_order(offered, owner, former)[:count]))

    def settle(self, seats: Sequence[int], owner: bytes) -> None:
        """A guest begins to play these seats, so no other player has a claim to them."""
        for seat in seats:
            if self._saved.get(seat) != owner:
                self._saved.pop(seat, None)

    def profiles_for(self, seats: Sequence[int], given: tuple[bytes, ...]) -> tuple[bytes, ...]:
        """A peer that has chosen no profile gives no bytes, and gets the one that its seat has."""
        if len(given) != len(seats):
            return given  # for the session to refuse
        return tuple(profile or self._profiles[seat] for seat, profile in zip(seats, given, strict=True))
