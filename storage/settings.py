"""Each run's settings in a form that can be compared with those of the other runs."""

import json
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

Manifest = Mapping[str, Any]
LONGEST_VALUE = 40
# What all attacks shared in release 0.1.0, whose manifests do not list a method's own settings.
FIRST_COMMON_KEYS = {
    *("method", "first_day", "last_day", "targets", "lookback_days", "margin", "horizon_days"),
    *("hold_days", "max_rows", "target_only", "dry_run", "channel", "knowledge", "stale_days"),
}


@dataclass(frozen=True)
class SettingsTable:
    """One table of a scenario. Equal values have equal text, and unequal ones do not."""

    name: str
    """The kind of table: "site", a world's source, or the name of an attack or a defense."""
    values: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Setup:
    """All that decides a run's results, apart from its seeds."""

    run: SettingsTable
    world: SettingsTable
    site: SettingsTable
    threat: SettingsTable
    """The attack settings that every method has: targets, days, limits and knowledge."""
    method: SettingsTable
    defenses: tuple[SettingsTable, ...]


class SetupReader:
    def __init__(self, manifests: Mapping[Path, Manifest]) -> None:
        # Files and data that share a name are numbered by age.
        oldest_first = sorted(manifests, key=lambda folder: folder.stat().st_mtime)
        self._versions: defaultdict[Hashable, dict[Hashable, int]] = defaultdict(dict)
        self.defaults: defaultdict[str, dict[str, str]] = defaultdict(dict)
        """By section name, the defaults that any of the manifests reveals."""
        # Whether a name needs a number is known only once every run has been read.
        for note in (self.read, self._note_defaults, self.read):
            for folder in oldest_first:
                note(manifests[folder])

    def read(self, manifest: Manifest) -> Setup:
        """A setting that the run is too old to have counts as its default."""
        sections = []
        for name, table in self._tables(manifest):
            values = {key: self._text(key, value, manifest) for key, value in table.items()}
            sections.append(
                SettingsTable(name, tuple(sorted((self.defaults[name] | values).items())))
            )
        run, world, site, threat, method, *defenses = sections
        source = (world, manifest["settings"]["world"]["seed"])
        data = self._version(source, manifest.get("data_checksum")) or 1
        world = SettingsTable(world.name, (*world.values, ("data_version", str(data))))
        return Setup(run, world, site, threat, method, tuple(defenses))

    def _note_defaults(self, manifest: Manifest) -> None:
        if used := manifest.get("defaults_used"):
            keys = [(), *(used[name] for name in ("world", "site", "attack", "method"))]
            tables = zip(self._tables(manifest), [*keys, *used["defenses"]], strict=True)
            for (name, table), at_default in tables:
                for key in table.keys() & at_default:
                    self.defaults[name][key] = self._text(key, table[key], manifest)

    def _tables(self, manifest: Manifest) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each table's name and settings, in the order of Setup."""
        settings = manifest["settings"]
        world, attack = _without(settings["world"], "seed"), settings["attack"]
        own = manifest.get("method_settings", attack.keys() - FIRST_COMMON_KEYS)
        yield "run", _without(settings, "seed", "world", "site", "attack", "defenses")
        # The data's checksum tells its files apart, wherever they lie.
        names = {key: _short(value) for key, value in world.items() if isinstance(value, str)}
        yield world["source"], world | names
        yield "site", settings["site"]
        yield "attack", _without(attack, "method", *own)
        yield self._text("method", attack["method"], manifest), {key: attack[key] for key in own}
        for defense in settings["defenses"]:
            yield self._text("kind", defense["kind"], manifest), _without(defense, "kind")

    def _text(self, key: str, value: Any, manifest: Manifest) -> str:
        name, content = _short(value), _by_content(value, manifest.get("data_files", {}))
        if isinstance(value, str) and _is_plugin(value):
            name, content = value.rpartition(":")[2], manifest.get("plugins", {}).get(value, value)
        elif isinstance(value, list | dict):
            content = json.dumps(content, sort_keys=True)
        version = self._version((key, name), content)
        return name if version is None else f"{name} v{version}"

    def _version(self, name: Hashable, content: Hashable) -> int | None:
        """The content's number among those of this name. None while it is the only one."""
        known = self._versions[name]
        number = known.setdefault(content, len(known) + 1)
        return number if len(known) > 1 else None


def _without(table: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}


def _by_content(value: Any, checksums: Mapping[str, str]) -> Any:
    """The value, with a checksum for each file that it names, and without keys that are unset."""
    if isinstance(value, dict):
        given = {key: inner for key, inner in value.items() if inner is not None}
        return {key: _by_content(inner, checksums) for key, inner in given.items()}
    if isinstance(value, list):
        return [_by_content(inner, checksums) for inner in value]
    return checksums.get(value, value) if isinstance(value, str) else value


def _is_plugin(text: str) -> bool:
    return re.fullmatch(r"(.+\.py|[\w.]+):[^\W\d][\w.]*", text) is not None


def _short(value: Any) -> str:
    """A value for a label: no folders, no JSON, and not long."""
    if value is None:
        return "default"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return f"{value:.10g}"
    if isinstance(value, dict):
        given = (f"{key} {_short(inner)}" for key, inner in value.items() if inner is not None)
        return " ".join(given)
    if isinstance(value, list):
        text = " + ".join(map(_short, value)) or "none"
        return text if len(text) <= LONGEST_VALUE else f"list of {len(value)}"
    return PureWindowsPath(value).name or value  # it splits at both kinds of slash
