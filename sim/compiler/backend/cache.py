"""Object code on disk, so that a second launch does not compile again.

The key holds the whole of the LLVM text, which has every constant and no address, so an entry cannot be
stale. The cache only saves time: whatever goes wrong with it, the code is compiled instead.
"""

from __future__ import annotations

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path
from xxhash import xxh3_128_digest

MAX_BYTES = 128 << 20
_SUFFIX = ".retick-code"  # RETICK_CACHE may name a folder that holds other files
_CHECK_BYTES = 16


def folder() -> Path:
    named = os.environ.get("RETICK_CACHE", "").strip()
    return Path(os.path.expanduser(named)) if named else user_cache_path("retick", appauthor=False)


def _check(key: str, code: bytes) -> bytes:
    return xxh3_128_digest(key.encode() + code)


def read(key: str) -> bytes | None:
    """The object code with this key, unless it is missing or damaged."""
    path = folder() / f"{key}{_SUFFIX}"
    try:
        data = path.read_bytes()
    except OSError:
        return None
    code = data[_CHECK_BYTES:]
    if data[:_CHECK_BYTES] != _check(key, code):
        return None
    with suppress(OSError):
        path.touch()  # what has gone unused for longest is dropped first
    return code


def write(key: str, code: bytes) -> None:
    """Another process sees the whole entry or none of it."""
    home = folder()
    with suppress(OSError):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(_SUFFIX, "draft-", home)
        with open(handle, "wb") as file:
            file.write(_check(key, code) + code)
        os.replace(draft, home / f"{key}{_SUFFIX}")
    with suppress(OSError):
        _prune(home)


def _prune(home: Path) -> None:
    """Drafts that a crash has left behind count too, and go in their turn."""
    entries = []
    for path in home.glob(f"*{_SUFFIX}"):
        with suppress(FileNotFoundError):  # another process may be pruning too
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    kept = 0
    for _, size, path in sorted(entries, reverse=True):
        kept += size
        if kept > MAX_BYTES:
            path.unlink(missing_ok=True)
