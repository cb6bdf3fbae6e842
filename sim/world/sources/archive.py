"""Reading zip files, with damage reported in plain words."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from sim.core import limits
from sim.core.errors import InputError


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.filelist) > limits.DATA_FILE_BYTES:
                raise InputError(
                    f"{path} unpacks to more than the limit of {limits.DATA_FILE_BYTES >> 30} GiB."
                )
            if any(member.flag_bits & 1 for member in archive.filelist):
                raise InputError(f"{path} is locked with a password. Unpack it first.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(
            f"{path} is cut short, damaged or not a zip file ({error}). Get it again."
        ) from None


def members(archive: zipfile.ZipFile) -> list[PurePosixPath]:
    """The files in a zip, without the hidden ones that macOS adds."""
    paths = (PurePosixPath(member.filename) for member in archive.filelist if not member.is_dir())
    return [path for path in paths if not path.name.startswith(".")]
