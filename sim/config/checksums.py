"""What tells one version of a user's code or data from another."""

import hashlib
import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from sim.config.plugins import Plugin
from sim.config.scenario_file import is_path
from sim.core.errors import InputError


def code_checksum(plugin: Plugin) -> str:
    """Of the file that defines the class. A notebook's has none, so its methods' text counts."""
    if plugin.users_file and (file := Path(plugin.users_file)).is_file():
        return hashlib.sha256(file.read_bytes()).hexdigest()
    texts = []
    for _name, method in inspect.getmembers(plugin.kind, inspect.isfunction):
        with suppress(OSError):  # generated, as a dataclass's are
            texts.append(inspect.getsource(method))
    return digest(texts)


def data_checksums(plugin: Plugin) -> dict[str, str]:
    """By path, a checksum of each file that the plug-in's settings name."""
    paths = (path for key, value in plugin.settings for path in _named_paths(key, value))
    return {str(path): content_stamp(Path(path)) for path in paths}


def _named_paths(key: str, value: object) -> Iterator[str | Path]:
    if isinstance(value, list | tuple):
        for inner in value:
            yield from _named_paths(key, inner)
    elif isinstance(value, str | Path) and is_path(key):
        yield from [value] if Path(value).exists() else []
    elif isinstance(value, Path) and value.is_file():
        yield value


def files_at(path: Path) -> dict[str, Path]:
    """The file, or all files in the folder, by their names from its parent."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return {file.relative_to(path.parent).as_posix(): file for file in found if file.is_file()}


def content_stamp(path: Path) -> str:
    from sim.world.sources.prepared import checksum_of

    return digest(f"{name} {checksum_of(file)}" for name, file in files_at(path).items())


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="backslashreplace")).hexdigest()
