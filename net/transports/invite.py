"""Invites and room codes: how they are made, and how they are read as people say, type and paste them."""

from __future__ import annotations

import hashlib
import re
import secrets
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from ..relay.wire import DEFAULT_PORT, ROOM_BYTES
from .address import EVERYWHERE, joined

Kind = Literal["zeromq", "udp", "relay"]

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's base 32
_LOOKALIKES = str.maketrans("OIL", "011")
_SECRET_LENGTH = 16  # of ZeroMQ's, which can be guessed at offline
_CODE_LENGTH = 11  # a room and a secret of 7, which can be guessed at only by asking the host
_ROOM_MARK = 4  # in the check of a room code, so that a row of zeros is none
_MAX_LENGTH = 400
_FORM = "HOST:PORT/XXXX-XXXX-XXXX or HOST:PORT/XXXX-XXXX-XXXX-XXXX-C"
_QUOTES = "\"'`<>“”‘’\ufeff\u200b"  # the last two cannot be seen, and come along with what is pasted
_WRAPPING = _QUOTES + "().,;!?*#"
_LABEL = re.compile(r"^(invite|code):(?![0-9]+/)", re.IGNORECASE)  # as a host prints it; not a machine's name
# These three find an invite or a code among other words.
_INVITE = re.compile(
    r"(?:udp://)?(?:\[[\w:.%-]+\]|[\w.-]+):[0-9]{1,5}/\w{4}([ -]?)\w{4}\1\w{4}(?:\1\w{4}\1\w)?(?![\w-])",
    re.IGNORECASE,
)
_CODE = re.compile(r"(?<![\w/-])\w{4}(?:-\w{4}){2}(?:-\w{4}-\w)?(?![\w-])")
_ANNOUNCED = re.compile(r"\b(?:code|invite)\b(?: is\b)?\s*:?([^/]+)$", re.IGNORECASE)


def _bare(address: str) -> str:
    return unicodedata.normalize("NFKC", address).strip().strip(_QUOTES).strip()


def is_udp(address: str) -> bool:
    return _bare(address).lower().startswith("udp://")


def parse_address(text: str, *, default_port: int | None = None) -> tuple[str, int]:
    """`host:port` or `[ipv6]:port`, as a host and a port."""
    if not isinstance(text, str):
        raise TypeError(f'an address is text such as "0.0.0.0:7700", not {text!r}')
    plain = re.sub(r"^(tcp|udp)://", "", _bare(text), flags=re.IGNORECASE).removesuffix("/")
    found = re.fullmatch(r"(?:\[([\w:.%-]+)\]|([\w.*-]*))(?: *: *([0-9]{1,5}))?", plain[:_MAX_LENGTH])
    port = int(found[3]) if found and found[3] else default_port
    if not found or port is None or port > 65535:
        raise ValueError(f"cannot read the address {text[:60]!r}; write HOST:PORT, or [IPV6]:PORT")
    return found[1] or found[2], port


def parse_relay(text: str) -> tuple[str, int]:
    host, port = parse_address(text, default_port=DEFAULT_PORT)
    if host in EVERYWHERE or host.isdigit() or not port:
        raise ValueError(f"a relay needs an address to dial, as in relay.example.org:7701, not {text!r}")
    return host, port


def _check(secret: str) -> str:
    """A checksum in GF(32), which catches any one wrong character and any two swapped."""
    total = 0
    for char in secret:
        total = (total ^ _ALPHABET.index(char)) << 1
        total ^= 0b100101 if total & 32 else 0
    return _ALPHABET[total ^ _ROOM_MARK if len(secret) == _CODE_LENGTH else total]


def new_secret(kind: Kind = "zeromq") -> str:
    length = _SECRET_LENGTH if kind == "zeromq" else _CODE_LENGTH
    return "".join(secrets.choice(_ALPHABET) for _ in range(length))


def host_key(secret: str) -> bytes:
    """The host's private CURVE key. The secret's 80 random bits are what resists guessing."""
    return hashlib.pbkdf2_hmac("sha256", secret.encode(), b"retick invite", 20_000)


def _secret_in(typed: str) -> str:
    code = "".join(char for char in typed if unicodedata.category(char) != "Pd" and char not in "_−.,")
    code = code.upper().translate(_LOOKALIKES)
    wanted = min(_CODE_LENGTH + 1, _SECRET_LENGTH + 1, key=lambda length: abs(length - len(code)))
    if len(code) != wanted:
        raise ValueError(f"the invite's code has {len(code)} characters instead of {wanted}")
    if set(code) - set(_ALPHABET) or _check(code[:-1]) != code[-1]:
        raise ValueError("the invite's code has a typing mistake; compare it with the host's")
    return code[:-1]


@dataclass(frozen=True)
class Invite:
    """The address is the host's, or for the kind `relay` the relay's."""

    host: str
    port: int
    secret: str
    kind: Kind = "zeromq"

    @property
    def address(self) -> str:
        return joined(self.host, self.port)

    @property
    def code(self) -> str:
        """The secret and its check character, in groups of four."""
        return "-".join(re.findall(".{1,4}", self.secret + _check(self.secret)))

    @property
    def room(self) -> bytes:
        """The part of the code that a relay is told."""
        return self.secret[:ROOM_BYTES].encode()

    def __str__(self) -> str:
        scheme = "udp://" if self.kind == "udp" else ""
        return f"{scheme}{self.address}/{self.code}"

    @staticmethod
    def parse(text: str, relay: str | None = None) -> Invite:
        """An invite as people type and paste it. A room code alone needs the address of its `relay`."""
        if not isinstance(text, str):
            raise TypeError(f"an invite is text of the form {_FORM}, not {text!r}")
        if len(text) > _MAX_LENGTH:
            raise ValueError(f"this is not an invite: the host shows one of the form {_FORM}")
        plain = _tidied(text)
        picked = _pick(plain)
        try:
            return _parse_exactly(picked, relay)
        except ValueError as error:
            with suppress(ValueError):  # it may be one invite after all, with stray spaces
                return _parse_exactly(plain, relay)
            raise error from None


def _tidied(text: str) -> str:
    """With plain letters and dashes, and no spaces beside a slash."""
    plain = unicodedata.normalize("NFKC", text)
    plain = "".join("-" if unicodedata.category(char) == "Pd" else char for char in plain)
    return re.sub(r"\s*/\s*", "/", plain)


def _pick(text: str) -> str:
    """The part of the text that is the invite or the code, or else all of it."""
    found = [_with_its_end(match[0], text[match.end() :]) for match in _INVITE.finditer(text)]
    if not found and not re.search(r":\s*[0-9]+/", text):  # with no sign of an address
        codes = _CODE.findall(text)
        found = [code for code in codes if not _is_phrase(code)] or codes[-1:] or _ANNOUNCED.findall(text)
    if len({each.upper() for each in found}) > 1:
        raise ValueError("this text holds more than one invite or code; give only one")
    return found[0] if found else text


def _with_its_end(invite: str, rest: str) -> str:
    """After a stray space, the start of a long code can pass for a whole room code. The rest tells."""
    code = invite.rpartition("/")[2] + rest
    is_in_one_case = code in (code.upper(), code.lower())  # or the rest is probably a word
    if is_in_one_case and _is_sound("".join(code.split()).strip(_WRAPPING)):
        return invite + rest
    return invite


def _is_phrase(text: str) -> bool:
    """Whether it only has the shape of a code, as `very-good-game` has."""
    return not any(char.isdigit() for char in text) and not _is_sound(text)


def _is_sound(code: str) -> bool:
    try:
        _secret_in(code)
    except ValueError:
        return False
    return True


def _parse_exactly(text: str, relay: str | None) -> Invite:
    """The whole text is the invite, give or take spaces, quotes and a label."""
    plain = "".join(char for char in text if char.isprintable() and not char.isspace())
    plain = _LABEL.sub("", plain.strip(_WRAPPING))
    address, slash, code = plain.strip(_WRAPPING).rstrip("/").rpartition("/")
    if not slash:
        return _room_code(code, relay)
    host, port = parse_address(address)
    if not host or not port:
        raise ValueError(f"the invite has no address to dial: it should be of the form {_FORM}")
    secret = _secret_in(code)
    if len(secret) == _SECRET_LENGTH:
        return Invite(host, port, secret)
    return Invite(host, port, secret, "udp" if is_udp(address) else "relay")


def _room_code(code: str, relay: str | None) -> Invite:
    letters = sum(char.isalnum() for char in code)
    if ":" in code or letters > _CODE_LENGTH + 3 or (relay is None and letters != _CODE_LENGTH + 1):
        raise ValueError(f"this is not an invite: the host shows one of the form {_FORM}")
    secret = _secret_in(code)
    if relay is None:
        raise ValueError("this is a room code; give the relay too, or the host's whole invite")
    return Invite(*parse_relay(relay), secret, "relay")
