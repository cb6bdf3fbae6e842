"""Finding a scenario, reading its TOML, and laying `--set` over it."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sim.config.plugins import PLUGIN_KEYS, plugin_file
from sim.core import limits
from sim.core.errors import InputError, suggest
from sim.core.settings import without_numpy
from sim.inputs.stored_frame import DataFrame, stored_frame

DEEPEST = 20
# TOML wants a digit on each side of a decimal point. Quoted text is matched so as to be kept.
BARE_POINT = re.compile(r"""("(?:\\.|[^"\\])*"|'[^']*')|(?<![\w.])(\.)(?=\d)|(?<=\d)\.(?!\d)""")


def shipped_scenarios() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    in_wheel, in_clone = package / "scenarios", package.parent / "scenarios"
    folder = in_wheel if in_wheel.is_dir() else in_clone
    return {file.stem: file for file in sorted(folder.glob("*.toml"))}


def read_scenario(
    scenario: str | Path | Mapping[str, Any], overrides: Sequence[str] | Mapping[str, Any] = ()
) -> tuple[str, dict[str, Any]]:
    """The scenario's name and its unchecked tables, with every path made absolute."""
    if isinstance(scenario, Mapping):
        name, table = "scenario", _anchored("", scenario, Path.cwd())
    else:
        file = _find(str(scenario))
        name, table = file.stem, _anchored("", _parse(file), file.parent)
    pairs = overrides.items() if isinstance(overrides, Mapping) else map(_assignment, overrides)
    for key, value in pairs:
        assign(table, key, _anchored(key, value, Path.cwd()))
    return name, table


def assign(table: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key such as "site.alpha", "defenses.0.c" or "sweep.attack.method"."""
    parts = key.split(".", 1 if key.startswith("sweep.") else -1)
    _require_shallow(parts[0], len(parts))
    node: Any = table
    for depth, part in enumerate(parts, start=1):
        where: int | str = part.strip('"')
        if isinstance(node, list):
            if parts[0] == "defenses" and part == str(len(node)):
                node.append({})
            if part not in map(str, range(len(node))):
                raise InputError(f"Cannot set {key}: that list has {len(node)} entries, from 0.")
            where = int(part)
        elif not isinstance(node, dict) or not part:
            raise InputError(
                f"Cannot set {key!r}: {'.'.join(parts[: depth - 1])!r} is not a table."
            )
        elif depth < len(parts):
            node.setdefault(where, [] if part == "defenses" else {})
        if depth == len(parts):
            node[where] = value
        node = node[where]


def _require_shallow(key: str, depth: int) -> None:
    if depth > DEEPEST:
        raise InputError(f"{key} is nested over {DEEPEST} levels deep, as no setting is.")


def _find(scenario: str) -> Path:
    shipped = shipped_scenarios()
    try:
        if (file := Path(scenario).expanduser()).is_file():
            return file
    except (RuntimeError, OSError) as error:
        raise InputError(f"Cannot read {scenario}: {error}") from None
    if (name := scenario.removesuffix(".toml")) in shipped:
        return shipped[name]
    raise InputError(
        f"{scenario} is neither a file nor a shipped scenario. {suggest(file.stem, shipped)}"
    )


def _parse(file: Path) -> dict[str, Any]:
    if file.stat().st_size > limits.SCENARIO_BYTES:
        raise InputError(f"{file} is over {limits.SCENARIO_BYTES >> 20} MiB: not a scenario.")
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text, as TOML must be.") from None
    except (ValueError, RecursionError, OSError) as error:
        raise InputError(f"Cannot read {file}: {error}") from None


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key:
        raise InputError(f"--set takes KEY=VALUE, such as site.alpha=0.25, not {text!r}.")
    if is_path(key) and not value.startswith(("'", '"')) and not key.startswith("sweep."):
        return key, value
    padded = BARE_POINT.sub(lambda found: found[1] or ("0." if found[2] else ".0"), value)
    try:
        return key, tomllib.loads(f"value = {padded}")["value"]
    except (ValueError, RecursionError):
        return key, value  # text needs no quotes


def is_path(key: str) -> bool:
    return key == "path" or key.endswith((".path", "_path"))


def _anchored(key: str, value: Any, folder: Path, depth: int = 0) -> Any:
    """A copy of the value in which relative paths start from `folder`."""
    _require_shallow(key, depth)
    value = without_numpy(value)
    if isinstance(value, int) and value.bit_length() > 64:
        raise InputError(f"{key} is too large: whole numbers have at most 64 bits.")
    if isinstance(value, Mapping):
        return {
            name: _anchored(str(name), inner, folder, depth + 1) for name, inner in value.items()
        }
    if isinstance(value, list | tuple):
        return [_anchored(key, inner, folder, depth + 1) for inner in value]
    if is_path(key) and isinstance(value, DataFrame):
        value = stored_frame(value)
    try:
        if is_path(key) and isinstance(value, str | Path):
            return str((folder / Path(value).expanduser()).resolve())
        if key.endswith(PLUGIN_KEYS) and (file := plugin_file(value)):
            return f"{_anchored('path', file, folder)}:{value.rpartition(':')[2]}"
    except (ValueError, RuntimeError, OSError) as error:
        raise InputError(f"{key}: {value!r} is not a usable path: {error}") from None
    return value
