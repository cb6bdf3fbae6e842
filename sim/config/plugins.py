"""Finding an attack or a defense by name, and checking its settings."""

import inspect
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, get_type_hints

from pydantic import ConfigDict, create_model

from sim.core.errors import InputError, is_interrupt, suggest
from sim.core.settings import Settings, check


@dataclass(frozen=True)
class Plugin:
    """A class and the checked settings that its constructor takes."""

    name: str
    reference: str
    kind: type
    settings: Settings

    def build(self) -> Any:
        try:
            with blaming([self]):
                return self.kind(**dict(self.settings))
        except InputError:
            raise
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.name}: {error}") from error

    @property
    def users_file(self) -> str | None:
        """The file that defines the class, unless it is one of ours."""
        if ":" not in self.reference:
            return None
        return getattr(sys.modules[self.kind.__module__], "__file__", None)


@contextmanager
def blaming(plugins: Iterable[Plugin]) -> Iterator[None]:
    """Turn an error that came through a user's code into a message with their file and line."""
    try:
        yield
    except Exception as error:
        fault = _fault(error, [plugin.users_file for plugin in plugins])
        if fault is None or is_interrupt(error):
            raise
        raise InputError(fault) from error


def _fault(error: BaseException, files: list[str | None]) -> str | None:
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename in files:
            return f"{frame.filename}, line {frame.lineno}: {type(error).__name__}: {error}"
    return None


def load_plugin(
    name: object, table: Mapping[str, Any], registry: Mapping[str, str], key: str, *methods: str
) -> Plugin:
    """The class that setting `key` names, which must have one of the methods."""
    if not isinstance(name, str):
        raise InputError(f"{key} is required, as text. {suggest('', registry)}")
    kind = find_class(name, registry, key)
    if not any(callable(getattr(kind, method, None)) for method in methods):
        raise InputError(f"{key}: {name} needs a method named {methods[0]}.")
    settings = check(settings_of(kind), table, key.rpartition(".")[0])
    plugin = Plugin(name if name in registry else kind.__name__, name, kind, settings)
    plugin.build()
    return plugin


def plugin_file(name: object) -> Path | None:
    """The file in a name such as "my_defense.py:MyDefense"."""
    file = name.rpartition(":")[0] if isinstance(name, str) else ""
    return Path(file) if file.endswith(".py") else None


def find_class(name: str, registry: Mapping[str, str], key: str) -> type:
    if name in registry:
        found = resolve_name(registry[name])
    elif ":" not in name:
        raise InputError(f"Unknown {key} {name!r}. {suggest(name, registry)}")
    else:
        file = plugin_file(name)
        try:
            module = _run_file(file, file.read_bytes()) if file else None
            found = getattr(module, name.rpartition(":")[2]) if module else resolve_name(name)
        except Exception as error:  # the user's code may raise anything as it loads
            fault = _fault(error, [str(file)]) or f"{name}: {type(error).__name__}: {error}"
            raise InputError(f"{key}: cannot load {fault}") from error
    if not isinstance(found, type):
        raise InputError(f"{key}: {name} is not a class.")
    return found


@cache
def _run_file(file: Path, source: bytes) -> ModuleType:
    module = ModuleType(f"{file.stem}_{sha256(source).hexdigest()[:12]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module  # dataclasses look their module up here
    exec(compile(source, file, "exec"), vars(module))
    return module


class _Arguments(Settings):
    model_config = ConfigDict(arbitrary_types_allowed=True)


@cache
def settings_of(kind: type) -> type[Settings]:
    """The constructor's named arguments, as a table of settings."""
    try:
        hints = get_type_hints(kind.__init__, include_extras=True)  # type: ignore[misc]
    except NameError as error:
        raise InputError(f"The type hints of {kind.__name__} cannot be read: {error}.") from error
    fields: dict[str, Any] = {
        name: (
            hints.get(name, Any),
            ... if argument.default is argument.empty else argument.default,
        )
        for name, argument in inspect.signature(kind).parameters.items()
        if argument.kind not in (argument.VAR_KEYWORD, argument.VAR_POSITIONAL)
    }
    return create_model(kind.__name__, __base__=_Arguments, **fields)
