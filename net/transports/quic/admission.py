"""How a caller and the called peer come to trust each other, inside a new tunnel.

With a card, the caller checks the certificate against it, and proves that it knows the card's password.
With only a code, they run SPAKE2 on that, which allows one guess at a time and none offline. Every proof
covers the certificate as the caller saw it, so nobody can sit between them without the code.

    by code:   caller: Knock      called: Answer      caller: Entry
    by card:                                          caller: Entry
"""

from __future__ import annotations

import hmac
import secrets
from typing import Any, NamedTuple

from spake2 import SPAKE2_A, SPAKE2_B

from ....sim.codec import Malformed, Reader, write
from .keys import KEY_BYTES, Card, Keys


class Knock(NamedTuple):
    spake: bytes


class Answer(NamedTuple):
    spake: bytes
    public: bytes
    proof: bytes


class Entry(NamedTuple):
    public: bytes
    proof: bytes
    probe_key: bytes  # signs the probes of this line's paths
    run: bytes  # the fingerprint of the caller's own certificate, which is new each time its program starts


class Whereabouts(NamedTuple):
    """Each side's first message after the entry. It is sent again when it changes."""

    card: bytes
    seen: bytes  # the address from which the sender hears the receiver, if it does directly


Message = Knock | Answer | Entry | Whereabouts
_KINDS: tuple[type[Message], ...] = Knock, Answer, Entry, Whereabouts


def encode(message: Message) -> bytes:
    return write(_KINDS.index(type(message))) + write(message)


def decode(data: bytes) -> Message:
    reader = Reader(data)
    kind = reader.number()
    fields = reader.read(tuple[bytes, ...])
    if kind >= len(_KINDS) or len(fields) != len(_KINDS[kind]._fields):
        raise Malformed("an unknown message of the transport")
    return _KINDS[kind](*fields)


class WrongCode(Exception):
    """The called peer does not know the code that the caller has."""


class Spake:
    """One side of one exchange. Making it takes about as long as `finish` does, several milliseconds."""

    def __init__(self, secret: str, *, calling: bool) -> None:
        self._spake: Any = (SPAKE2_A if calling else SPAKE2_B)(secret.encode())
        self.message: bytes = self._spake.start()

    def finish(self, theirs: bytes) -> bytes:
        """A key that both sides have if their codes are equal."""
        if len(theirs) != len(self.message):
            raise Malformed("a SPAKE2 message of the wrong length")
        try:
            key: bytes = self._spake.finish(theirs)
        except Exception:  # the library has no common class for what a bad message raises
            raise Malformed("a SPAKE2 message that is no good") from None
        return key


def _proof(secret: bytes, *about: bytes) -> bytes:
    return hmac.digest(secret, write(about), "sha256")


def answer_to(knock: Knock, spake: Spake, keys: Keys) -> tuple[Answer, bytes]:
    """The answer, and the secret that the entry must then prove."""
    secret = spake.finish(knock.spake)
    proof = _proof(secret, b"answer", keys.fingerprint, keys.public)
    return Answer(spake.message, keys.public, proof), secret


def _entry(keys: Keys, secret: bytes, fingerprint: bytes, called: bytes) -> Entry:
    proof = _proof(secret, b"entry", fingerprint, keys.public, keys.shared_with(called))
    return Entry(keys.public, proof, secrets.token_bytes(KEY_BYTES), keys.fingerprint)


def entry_by_code(answer: Answer, spake: Spake, keys: Keys, fingerprint: bytes) -> Entry:
    secret = spake.finish(answer.spake)
    if not hmac.compare_digest(answer.proof, _proof(secret, b"answer", fingerprint, answer.public)):
        raise WrongCode
    return _entry(keys, secret, fingerprint, answer.public)


def entry_by_card(card: Card, keys: Keys, fingerprint: bytes) -> Entry:
    if fingerprint != card.fingerprint:
        raise Malformed("another peer has answered than the one that was called")
    return _entry(keys, card.password, fingerprint, card.public)


def check_entry(entry: Entry, secret: bytes, keys: Keys) -> None:
    """Raise unless the caller knows the secret, and holds the private half of the key that it names."""
    proof = _proof(secret, b"entry", keys.fingerprint, entry.public, keys.shared_with(entry.public))
    if not hmac.compare_digest(entry.proof, proof):
        raise Malformed("an entry with a wrong proof")
    if len(entry.probe_key) != KEY_BYTES or len(entry.run) != KEY_BYTES:
        raise Malformed("an entry with a field of the wrong length")
