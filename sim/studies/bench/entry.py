"""The defense under test, from the ways in which a user may name it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from sim.config.scenario import scenario_from
from sim.config.scenario_file import read_scenario
from sim.core.errors import InputError
from sim.studies.bench.suite import WORLD, Table

Named = str | Path | Mapping[str, Any]


@dataclass(frozen=True)
class Entry:
    label: str
    """Such as "residual(c=2) + leash"."""
    stack: list[Table]
    """As a scenario's `[[defenses]]`."""
    checksums: list[str]
    """The SHA-256 of each of the user's files."""


def read_entry(
    defenses: Sequence[Named], overrides: Sequence[str] | Mapping[str, Any] = ()
) -> Entry:
    """The stack of these defenses, in their order. A scenario file stands for its own stack."""
    for override in overrides:
        if not override.strip().startswith("defenses."):
            raise InputError(
                f"The suite is fixed, so {override!r} cannot be set. Only a defense's settings "
                "can, as in defenses.0.c=2."
            )
    given = [table for named in defenses for table in _tables(named)]
    _, table = read_scenario({"world": WORLD, "defenses": given}, overrides)
    scenario, stack = scenario_from("bench", table), table["defenses"]
    calls = []
    for plugin, settings in zip(scenario.defenses, stack, strict=True):
        arguments = [_argument(key, value) for key, value in settings.items() if key != "kind"]
        calls.append(f"{plugin.name}({', '.join(arguments)})" if arguments else plugin.name)
    label = " + ".join(calls) or "no defense"
    return Entry(label, stack, list(scenario.plugin_checksums().values()))


def _tables(named: Named) -> list[Any]:
    if isinstance(named, Mapping):
        return [named]
    if not isinstance(named, str | Path):
        raise InputError(
            f'Name a defense like "residual" or "my_file.py:MyDefense", not {named!r}.'
        )
    name = str(named)
    if name.endswith(".py"):
        raise InputError(f"Name the class too, as in {name}:MyDefense.")
    if name.endswith(".toml"):
        stack = read_scenario(name)[1].get("defenses")
        if not (stack and isinstance(stack, list)):
            raise InputError(f"{name} has no [[defenses]].")
        return stack
    return [] if name == "none" else [{"kind": name}]


def _argument(key: str, value: Any) -> str:
    """A result is passed on to others, so it names no folder."""
    return f"{key}={PurePath(value).name if key.endswith('path') and value else value}"
