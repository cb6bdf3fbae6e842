"""Where downloads, prepared vectors and compiled code are kept."""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from storage.files import user_path


def cache_folder() -> Path:
    if chosen := os.environ.get("POISONSIM_CACHE"):
        return user_path(chosen)
    try:
        return user_cache_path("poisonsim").expanduser()
    except RuntimeError:  # a container's user may have no home folder
        return _private_temporary_folder()


def cache_entry(kind: str, name: str) -> Path:
    """Where this file or folder is, or else where to put it.

    A read-only cache is still read, and what it lacks goes to the system's temporary folder.
    """
    entry = cache_folder() / kind / name
    with suppress(OSError):
        if entry.exists():
            return entry
        entry.parent.mkdir(parents=True, exist_ok=True)
        if os.access(entry.parent, os.W_OK):
            return entry
    with suppress(OSError):
        spare = _private_temporary_folder() / kind
        spare.mkdir(exist_ok=True)
        return spare / name
    return entry


def _private_temporary_folder() -> Path:
    if sys.platform == "win32":  # where each user has a temporary folder of their own
        return Path(tempfile.gettempdir())
    folder = Path(tempfile.gettempdir(), f"poisonsim-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:  # code is loaded from here
        raise PermissionError(f"Other users can change {folder}.")
    return folder
