"""Small cache files that carry their own checksum, so that a damaged one counts as missing."""

import hashlib
from contextlib import suppress
from pathlib import Path

from storage.files import replacing

CHECKSUM_BYTES = 32


def read_checked(file: Path) -> bytes | None:
    try:
        stored = file.read_bytes()
    except OSError:
        return None
    content = stored[CHECKSUM_BYTES:]
    return content if stored[:CHECKSUM_BYTES] == _checksum(file, content) else None


def write_checked(file: Path, content: bytes) -> None:
    """A full or read-only disk is no error: the content is made again when it is next needed."""
    with suppress(OSError), replacing(file) as draft:
        draft.write_bytes(_checksum(file, content) + content)


def _checksum(file: Path, content: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + content).digest()
