"""A guest's key in a file, so that a restarted process gets its seats back."""

from __future__ import annotations

import os
import re
import secrets
from pathlib import Path

from ...sim.disk import FilePath


def identity_at(path: FilePath) -> bytes:
    """The private key in this file, which is made if it is missing or empty."""
    file = Path(path).expanduser()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with open(file, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as opened:
            opened.seek(0)
            if not (data := opened.read(1024)):
                opened.write(data := f"retick identity {secrets.token_hex(32)}\n".encode())
    except OSError as error:
        raise ValueError(f"cannot keep an identity in {path}: {error.strerror}") from None
    found = re.search(rb"retick\s+identity\s+([0-9a-f]{64})\b", data.replace(b"\0", b"").lower())
    if not found:
        raise ValueError(f"{path} is not a retick identity; give another path, and a new one is made there")
    return bytes.fromhex(found[1].decode())


def key_of(identity: bytes) -> bytes:
    """What the other peers call the one with this private X25519 key, on every real transport."""
    import zmq  # here, so that local play needs no ZeroMQ
    from zmq.utils import z85

    public: bytes = z85.decode(zmq.curve_public(z85.encode(identity)))
    return public.hex().encode()
