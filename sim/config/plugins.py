"""Finding an attack, a defense or a policy by name, and checking its settings."""

import inspect
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from sim.config.plugin_settings import given_settings, settings_as_json, settings_of
from sim.core.errors import InputError, is_interrupt, suggest
from sim.core.hooks import with_defaults
from sim.core.settings import Settings, check

# The settings that may name a user's class.
PLUGIN_KEYS = ("kind", "method", "policy")


@dataclass(frozen=True)
class Plugin:
    """A class and the checked settings that its constructor takes."""

    name: str
    reference: str
    kind: type
    settings: Settings
    base: type
    """Has the defaults of the optional hooks."""

    def build(self, **supplied: Any) -> Any:
        """A new instance. Of the `supplied` arguments it gets those that its constructor names."""
        wanted = inspect.signature(self.kind).parameters
        arguments = {name: value for name, value in supplied.items() if name in wanted}
        arguments |= given_settings(self.settings)
        try:
            with blaming([self]):
                return with_defaults(self.kind, self.base)(**arguments)
        except InputError:
            raise
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.name}: {error}") from error

    @property
    def users_file(self) -> str | None:
        """The file that defines the class, unless it is one of ours."""
        if ":" not in self.reference:
            return None
        file: str | None = vars(sys.modules[self.kind.__module__]).get("__file__")
        return file

    def resolved(self) -> dict[str, Any]:
        """Every setting, defaults included, as JSON values."""
        return settings_as_json(self.settings)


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
    name: object,
    table: Mapping[str, Any],
    registry: Mapping[str, str],
    key: str,
    bases: Sequence[type],
    common: Iterable[str],
    supplied: tuple[str, ...] = (),
) -> Plugin:
    """The class that setting `key` names, which must have the methods of one of the `bases`.

    Its settings share a table with the `common` ones. The `supplied` arguments are not settings.
    """
    if not isinstance(name, str):
        raise InputError(f"{key} is required, as text. {suggest('', registry)}")
    kind, section = find_class(name, registry, key), key.rpartition(".")[0]
    missing = [inspect.isabstract(with_defaults(kind, base)) for base in bases]
    if all(missing):
        methods = vars(with_defaults(kind, bases[0]))["__abstractmethods__"]
        raise InputError(f"{key}: {name} needs a method named {min(methods)}.")
    settings = settings_of(kind, supplied)
    for clash in sorted(settings.model_fields.keys() & set(common)):
        raise InputError(
            f"{kind.__name__} has an argument named {clash}, which would clash with the setting "
            f"{section}.{clash}. Give the argument another name."
        )
    label, base = name if name in registry else kind.__name__, bases[missing.index(False)]
    return Plugin(label, name, kind, check(settings, table, section), base)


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
