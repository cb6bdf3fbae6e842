"""Paths as users give them, and files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from storage.errors import InputError


def user_path(path: str | os.PathLike[str]) -> Path:
    """The path with a leading ~ expanded, which shells do not do in `--out=~/runs`."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise InputError(f"{path} starts with ~, and that home folder is unknown.") from None


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A new hidden file to write, which takes the name `file` only once it is whole.

    Its name is random, so no link can lie in wait there. It is absolute, so that pyarrow cannot
    take a folder such as run-15:30 for a URI.
    """
    draft = file.absolute().with_name(f".{file.name[:40]}.{secrets.token_hex(8)}.tmp")
    draft.touch(exist_ok=False)  # tempfile would make it unreadable to the user's colleagues
    try:
        yield draft
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def drafting(file: Path) -> Iterator[Path]:
    """`replacing`, for a file that the user named: a failure to write it is an InputError."""
    try:
        with replacing(file) as draft:
            yield draft
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror or error}.") from None
