"""The cache of prepared vectors, keyed by the data's content and the settings that shaped them."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np

from sim.core.cache import cache_folder
from sim.world.vectors import Vectors

# Raise this whenever the stored files, or the way any source makes its vectors, change.
FORMAT = 1
# Coarse file systems give two writes this close together the same time.
SETTLED_SECONDS = 2


def prepared_folder() -> Path:
    return cache_folder() / "prepared"


def prepared(
    files: Iterable[Path], settings: Mapping[str, object], build: Callable[[], Vectors]
) -> Vectors:
    """What `build` makes of these files under these settings, built at most once."""
    key = _digest([FORMAT, [checksum_of(file) for file in files], settings])
    folder = prepared_folder() / key[:32]
    if found := _load(folder):
        return found

    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if found := _load(folder):  # another run made it while this one waited
            return found
        vectors = replace(build(), checksum=key)
        _save(vectors, folder)
    return vectors


def checksum_of(path: Path) -> str:
    """The file's SHA-256, remembered for as long as the file stays untouched."""
    stat = path.stat()
    identity = [str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
    memo = cache_folder() / "checksums" / _digest(identity)
    if memo.exists():
        return memo.read_text()
    settled = time.time() - stat.st_mtime > SETTLED_SECONDS
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    if settled:
        memo.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=memo.parent, delete=False) as draft:
            draft.write(checksum)
        Path(draft.name).replace(memo)
    return checksum


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _save(vectors: Vectors, folder: Path) -> None:
    draft = folder.with_suffix(".draft")
    for leftover in (draft, folder):
        shutil.rmtree(leftover, ignore_errors=True)
    draft.mkdir()
    arrays = [name for name, value in vars(vectors).items() if isinstance(value, np.ndarray)]
    for name in arrays:
        np.save(draft / f"{name}.npy", getattr(vectors, name))
    fields = {name: value for name, value in vars(vectors).items() if name not in arrays}
    index = {"format": FORMAT, "arrays": arrays, "fields": fields}
    (draft / "index.json").write_text(json.dumps(index))
    draft.rename(folder)


def _load(folder: Path) -> Vectors | None:
    """None if the entry is absent or damaged, which both mean that it must be built."""
    try:
        index = json.loads((folder / "index.json").read_bytes())
        arrays = {name: np.load(folder / f"{name}.npy") for name in index["arrays"]}
    except (FileNotFoundError, EOFError, ValueError):
        return None
    return Vectors(**index["fields"], **arrays)
