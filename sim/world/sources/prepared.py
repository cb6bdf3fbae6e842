"""The cache of prepared vectors, keyed by the data's content and the settings that shaped them."""

import hashlib
import json
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from sim.core.cache import cache_entry
from sim.core.checked_file import read_checked, write_checked
from sim.world.vectors import Vectors

# Raise this whenever the stored files, or the way any source makes its vectors, change.
FORMAT = 1
# Coarse file systems give two writes this close together the same time.
SETTLED_SECONDS = 2
SEAL = "checksums"


def prepared(
    files: Iterable[Path], settings: Mapping[str, object], build: Callable[[], Vectors]
) -> Vectors:
    """What `build` makes of these files under these settings, built at most once."""
    key = _digest([FORMAT, [checksum_of(file) for file in files], settings])
    folder = cache_entry("prepared", key[:32])
    if found := _load(folder, key):
        return found

    from filelock import FileLock

    # A cache that cannot be written costs time only.
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(FileLock(folder.with_suffix(".lock")))
        if found := _load(folder, key):  # another run made it while this one waited
            return found
        vectors = replace(build(), checksum=key)
        with suppress(OSError):
            _save(vectors, folder)
    return vectors


def checksum_of(path: Path) -> str:
    """The file's SHA-256, remembered for as long as the file stays untouched."""
    stat = path.stat()
    identity = [str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
    memo = cache_entry("checksums", f"{_digest(identity)}.sha256")
    if known := read_checked(memo):
        return known.decode()
    settled = time.time() - stat.st_mtime > SETTLED_SECONDS
    checksum = _sha256(path)
    if settled:
        write_checked(memo, checksum.encode())
    return checksum


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _save(vectors: Vectors, folder: Path) -> None:
    for leftover in (*folder.parent.glob(f"{folder.name}*.draft"), folder):
        shutil.rmtree(leftover, ignore_errors=True)
    draft = folder.with_suffix(f".{secrets.token_hex(8)}.draft")
    draft.mkdir()
    arrays = [name for name, value in vars(vectors).items() if isinstance(value, np.ndarray)]
    for name in arrays:
        np.save(draft / f"{name}.npy", vars(vectors)[name])
    fields = {name: value for name, value in vars(vectors).items() if name not in arrays}
    index = {"format": FORMAT, "sealed": True, "arrays": arrays, "fields": fields}
    (draft / "index.json").write_text(json.dumps(index))
    write_checked(draft / SEAL, _seal(draft, arrays))
    draft.rename(folder)


def _seal(folder: Path, arrays: Iterable[str]) -> bytes:
    files = ["index.json", *(f"{name}.npy" for name in arrays)]
    return "".join(_sha256(folder / file) for file in files).encode()


def _load(folder: Path, key: str) -> Vectors | None:
    """None if the entry is absent or damaged, which both mean that it must be built."""
    try:
        index = json.loads((folder / "index.json").read_bytes())
        sealed = "sealed" in index or (folder / SEAL).exists()  # version 0.1 wrote no seal
        if sealed and read_checked(folder / SEAL) != _seal(folder, index["arrays"]):
            return None
        arrays = {name: np.load(folder / f"{name}.npy") for name in index["arrays"]}
        vectors = Vectors(**index["fields"], **arrays)
    except (OSError, EOFError, ValueError, KeyError, TypeError):
        return None
    return vectors if vectors.checksum == key else None
