"""A peer's keys, and the card that tells another peer how to call it and know it."""

from __future__ import annotations

import hashlib
import secrets
from datetime import datetime
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, x25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from ....sim.codec import Malformed, Reader, write
from ...relay.wire import NAME_BYTES
from ..address import ADDRESS_BYTES, Address

KEY_BYTES = 32
MAX_ADDRESSES = 6
_PASSWORD_BYTES = 16


def fingerprint_of(certificate_der: bytes) -> bytes:
    return hashlib.sha256(certificate_der).digest()


class Keys:
    """The identity is the same X25519 key as on ZeroMQ. The certificate and the password last for one run."""

    def __init__(self, identity: bytes | None) -> None:
        self._identity = x25519.X25519PrivateKey.from_private_bytes(
            identity or secrets.token_bytes(KEY_BYTES)
        )
        self.public = self._identity.public_key().public_bytes_raw()
        self.password = secrets.token_bytes(_PASSWORD_BYTES)  # which only the holders of its card know
        signer = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "retick")])
        certificate = x509.CertificateBuilder(  # it is known by its fingerprint, so the rest means nothing
            issuer_name=name,
            subject_name=name,
            public_key=signer.public_key(),
            serial_number=1,
            not_valid_before=datetime(2000, 1, 1),
            not_valid_after=datetime(9999, 1, 1),
        ).sign(signer, hashes.SHA256())
        self.fingerprint = fingerprint_of(certificate.public_bytes(Encoding.DER))
        self.certificate_pem = certificate.public_bytes(Encoding.PEM)
        self.signer_pem = signer.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())

    def shared_with(self, public: bytes) -> bytes:
        """A secret that only this peer and the holder of that key can work out."""
        try:
            return self._identity.exchange(x25519.X25519PublicKey.from_public_bytes(public))
        except ValueError:
            raise Malformed("a key that is no good") from None


class Card(NamedTuple):
    public: bytes
    fingerprint: bytes
    password: bytes
    name: bytes  # in the room, or empty without a relay
    addresses: tuple[Address, ...]

    @property
    def key(self) -> bytes:
        """What the protocol calls this peer."""
        return self.public.hex().encode()

    def encode(self) -> bytes:
        return write((*self[:-1], *(address.pack() for address in self.addresses)))

    @staticmethod
    def decode(data: bytes) -> Card:
        parts: tuple[bytes, ...] = Reader(data).read(tuple[bytes, ...])
        sizes = [len(part) for part in parts]
        well_formed = (
            4 <= len(parts) <= 4 + MAX_ADDRESSES
            and sizes[:3] == [KEY_BYTES, KEY_BYTES, _PASSWORD_BYTES]
            and sizes[3] in (0, NAME_BYTES)
            and set(sizes[4:]) <= {ADDRESS_BYTES}
        )
        if not well_formed:
            raise Malformed("a malformed card")
        return Card(parts[0], parts[1], parts[2], parts[3], tuple(map(Address.unpack, parts[4:])))
