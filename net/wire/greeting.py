"""What a guest says first, and how the host compares that with its own game."""

from __future__ import annotations

from xxhash import xxh3_64_intdigest

from ...sim.codec import Reader, write
from ...sim.game import Game, first_difference
from ..limits import PROTOCOL_VERSION
from ..options import Options
from .messages import Hello

_TERMS_BYTES = 32 << 10


def hello(game: Game, options: Options) -> Hello:
    """What a guest of this game says first."""
    texts = [text for term in game._terms() for text in term]
    shown: list[str] = []
    size = 0
    for text in texts:
        size += len(write(text))
        if size > _TERMS_BYTES:
            break
        shown.append(Reader(write(text)).read(str))
    fingerprint = xxh3_64_intdigest("\n".join(texts).encode())
    return Hello(
        PROTOCOL_VERSION,
        options.seats,
        fingerprint,
        tuple(shown),
        options.profiles,
        options.lossy,
        options.states_hz,
        0 if options.seat is None else options.seat + 1,
        bool(options.key),
    )


def disagreement(host: Hello, guest: Hello) -> str | None:
    """The first thing on which two peers differ, with both values."""
    if guest.version != host.version:
        return f"the protocol is {host.version} on the host and {guest.version} on the guest; update retick"
    if guest.fingerprint == host.fingerprint:
        return None
    ours, theirs = (list(zip(side.terms[::2], side.terms[1::2], strict=False)) for side in (host, guest))
    return (
        first_difference(ours, theirs, "on the host", "on the guest")
        or "the declarations of the state differ"
    )
