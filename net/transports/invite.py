"""Invites: `HOST:PORT/XXXX-XXXX-XXXX-XXXX-C`, an address with a secret and a check character."""

from __future__ import annotations

import hashlib
import re
import secrets
import unicodedata
from dataclasses import dataclass

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's base 32
_LOOKALIKES = str.maketrans("OIL", "011")
_SECRET_LENGTH = 16
_MAX_LENGTH = 400
_FORM = "HOST:PORT/XXXX-XXXX-XXXX-XXXX-C"
_WRAPPING = "\"'`<>()“”‘’.,;!"
_LABEL = re.compile(r"^invite:(?![0-9]+/)", re.IGNORECASE)  # as the host prints it; not a machine's name


def parse_address(text: str, *, default_port: int | None = None) -> tuple[str, int]:
    """`host:port` or `[ipv6]:port`, as a host and a port."""
    if not isinstance(text, str):
        raise TypeError(f'an address is text such as "0.0.0.0:7700", not {text!r}')
    plain = re.sub(r"^tcp://", "", text.strip(), flags=re.IGNORECASE)
    found = re.fullmatch(r"(?:\[([\w:.%-]+)\]|([\w.*-]*))(?::([0-9]{1,5}))?", plain[:_MAX_LENGTH])
    port = int(found[3]) if found and found[3] else default_port
    if not found or port is None or port > 65535:
        raise ValueError(f"cannot read the address {text[:60]!r}; write HOST:PORT, or [IPV6]:PORT")
    return found[1] or found[2], port


def _check(secret: str) -> str:
    """A checksum in GF(32), which catches any one wrong character and any two swapped."""
    total = 0
    for char in secret:
        total = (total ^ _ALPHABET.index(char)) << 1
        total ^= 0b100101 if total & 32 else 0
    return _ALPHABET[total]


def new_secret() -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(_SECRET_LENGTH))


def host_key(secret: str) -> bytes:
    """The host's private CURVE key. The secret's 80 random bits are what resists guessing."""
    return hashlib.pbkdf2_hmac("sha256", secret.encode(), b"retick invite", 20_000)


@dataclass(frozen=True)
class Invite:
    host: str
    port: int
    secret: str

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.address}/{'-'.join(re.findall('....', self.secret))}-{_check(self.secret)}"

    @staticmethod
    def parse(text: str) -> Invite:
        """An invite as people type and paste it."""
        if not isinstance(text, str):
            raise TypeError(f"an invite is text of the form {_FORM}, not {text!r}")
        plain = unicodedata.normalize("NFKC", text[:_MAX_LENGTH])
        plain = "".join(char for char in plain if char.isprintable() and not char.isspace())
        plain = _LABEL.sub("", plain.strip(_WRAPPING))
        address, slash, code = plain.strip(_WRAPPING).rstrip("/").rpartition("/")
        if not slash or len(text) > _MAX_LENGTH:
            raise ValueError(f"this is not an invite: the host shows one of the form {_FORM}")
        host, port = parse_address(address)
        if not host or not port:
            raise ValueError(f"the invite has no address to dial: it should be of the form {_FORM}")
        code = "".join(char for char in code if unicodedata.category(char) != "Pd" and char not in "_−")
        code = code.upper().translate(_LOOKALIKES)
        if len(code) != _SECRET_LENGTH + 1:
            raise ValueError(f"the invite's code has {len(code)} characters instead of {_SECRET_LENGTH + 1}")
        if set(code) - set(_ALPHABET) or _check(code[:-1]) != code[-1]:
            raise ValueError("the invite's code has a typing mistake; compare it with the host's")
        return Invite(host, port, code[:-1])
