"""Which runs are pooled, what each pool is called, and which runs are compared with which."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from storage.settings import Manifest, SettingsTable, Setup, SetupReader

COLUMNS = {
    **dict.fromkeys(["run_id", "variant", "conditions", "setting", "defense", "attack"], "VARCHAR"),
    **dict.fromkeys(["attacked", "dry_run", "scored"], "BOOLEAN"),
    **dict.fromkeys(["first_day", "max_rows"], "BIGINT"),
    **dict.fromkeys(["rewards", "seeds", "sample", "clean_run_id", "undefended_run_id"], "VARCHAR"),
}
# Where more settings than this differ, a label leaves out those that have their default value.
MOST_SPELT_OUT = 3


@dataclass(eq=False)
class _Run:
    manifest: Manifest
    setup: Setup

    def __post_init__(self) -> None:
        self.settings = settings = self.manifest["settings"]
        self.id, self.complete = self.manifest["run_id"], self.manifest["status"] == "complete"
        self.world_seed = settings["world"]["seed"]
        self.seeds = f"{settings['seed']}, {self.world_seed}"
        self.attacked = settings["attack"]["method"] != "none"
        self.dry_run = self.attacked and settings["attack"]["dry_run"]
        self.attack_table = settings["attack"]
        self.place = (self.setup.run, self.setup.world, self.setup.site)

    @property
    def setting(self) -> tuple[SettingsTable, ...]:
        return (*self.place, self.setup.threat)


def variant_rows(manifests: Mapping[Path, Manifest]) -> list[dict[str, Any]]:
    """One row of COLUMNS for each run of a live site."""
    live = {
        folder: manifest
        for folder, manifest in manifests.items()
        if "trials" not in manifest["settings"]  # Table 1's trials have no site
    }
    reader = SetupReader(live)
    runs = [_Run(manifest, reader.read(manifest)) for manifest in live.values()]
    runs.sort(key=_preference)
    _place_clean_runs(runs)
    labels = _Labels(runs, reader.defaults)
    scored = _scored(runs)
    untouched = _first(
        ((run.place, run.setup.defenses, run.seeds), run.id)
        for run in runs
        if run.dry_run or not run.attacked
    )
    worlds = _grouped((run.setting, run.world_seed) for run in runs)
    return [
        labels.of(run)
        | {
            "run_id": run.id,
            "attacked": run.attacked,
            "dry_run": run.dry_run,
            "scored": run.id in scored,
            # An attack that is switched off may be set to begin after the last day.
            "first_day": day
            if (day := run.attack_table["first_day"]) <= run.settings["days"]
            else 1,
            "max_rows": run.attack_table["max_rows"],
            "rewards": run.settings["world"]["rewards"],
            "seeds": run.seeds,
            # Runs in one world are not independent, so where worlds vary, each is one sample.
            "sample": str(run.world_seed) if len(worlds[run.setting]) > 1 else run.seeds,
            "clean_run_id": (
                untouched.get((run.place, run.setup.defenses, run.seeds)) if run.attacked else None
            ),
            "undefended_run_id": untouched.get((run.place, (), run.seeds)),
        }
        for run in runs
    ]


def _preference(run: _Run) -> tuple[int, ...]:
    """Where several runs could stand for the same thing, the first in this order does."""
    logs_less = "schema_id" not in run.manifest
    return not run.complete, -run.manifest["last_day"], logs_less, run.attacked


def _place_clean_runs(runs: Sequence[_Run]) -> None:
    """Attack settings do nothing in a clean run, so it takes those of a run to compare it with."""
    attacked = {run.setting for run in runs if run.attacked}
    by_place = _first((run.place, run) for run in sorted(runs, key=lambda run: not run.attacked))
    for run in runs:
        if not run.attacked and run.setting not in attacked:
            other = by_place[run.place]
            run.setup = replace(run.setup, threat=other.setup.threat)
            run.attack_table = other.attack_table


def _scored(runs: Sequence[_Run]) -> set[str]:
    """One run for each variant and seeds. Unfinished runs count only where none is complete."""
    finished = {run.setup for run in runs if run.complete}
    usable = (run for run in runs if run.complete or run.setup not in finished)
    return set(_first(((run.setup, run.seeds), run.id) for run in usable).values())


class _Labels:
    def __init__(self, runs: Sequence[_Run], defaults: Mapping[str, Mapping[str, str]]) -> None:
        self._defaults = defaults
        self._settings = _setting_labels({run.setting for run in runs}, defaults)
        self._stacks = self._call_labels({run.setup.defenses for run in runs})
        self._methods = self._call_labels({(run.setup.method,) for run in runs})

    def of(self, run: _Run) -> dict[str, str]:
        setting, defense = self._settings[run.setting], self._stacks[run.setup.defenses]
        attack = self._methods[(run.setup.method,)] if run.attacked else "no attack"
        named = [defense or "no defense"] if len(self._stacks) > 1 else []
        conditions = ", ".join(filter(None, [*named, setting]))
        return {
            "variant": ", ".join(filter(None, [attack, conditions])),
            "conditions": conditions,
            "setting": setting or "plain",
            "defense": defense or "none",
            "attack": attack,
        }

    def _call_labels(self, stacks: Collection[tuple[SettingsTable, ...]]) -> dict[Any, str]:
        """Such as "residual(c=2) + leash", with the arguments that tell stacks of a name apart."""
        labels: dict[tuple[SettingsTable, ...], str] = {}
        for alike in _grouped((tuple(part.name for part in s), s) for s in stacks).values():
            keys = [_differing(parts) for parts in zip(*alike, strict=True)]
            short = {stack: self._calls(stack, keys, self._defaults) for stack in alike}
            # An old run that lacks an argument could read like one at its default.
            clear = len(set(short.values())) == len(alike)
            labels |= short if clear else {stack: self._calls(stack, keys, {}) for stack in alike}
        return labels

    @staticmethod
    def _calls(
        stack: Sequence[SettingsTable],
        keys: Sequence[set[str]],
        unsaid: Mapping[str, Mapping[str, str]],
    ) -> str:
        calls = []
        for part, shown in zip(stack, keys, strict=True):
            arguments = ", ".join(
                f"{key}={value}"
                for key, value in part.values
                if key in shown and value != unsaid.get(part.name, {}).get(key)
            )
            calls.append(f"{part.name}({arguments})" if arguments else part.name)
        return " + ".join(calls)


def _setting_labels(
    settings: Collection[tuple[SettingsTable, ...]], defaults: Mapping[str, Mapping[str, str]]
) -> dict[Any, str]:
    sections = {section for setting in settings for section in setting}
    by_name = _grouped((section.name, section) for section in sections)
    shown = {name: _differing(alike) for name, alike in by_name.items()}
    # Worlds from different sources have other keys, so only the keys that both have can differ.
    worlds = {setting[1] for setting in settings}
    across = {
        key for key, values in _grouped(v for w in worlds for v in w.values).items() if values[1:]
    }
    for world in worlds:
        shown[world.name] |= across

    def labels(unsaid: Mapping[str, Mapping[str, str]]) -> dict[Any, str]:
        return {
            setting: ", ".join(
                f"{key}={value}"
                for section in setting
                for key, value in section.values
                if key in shown[section.name] and value != unsaid.get(section.name, {}).get(key)
            )
            for setting in settings
        }

    short, many = labels(defaults), sum(map(len, shown.values())) > MOST_SPELT_OUT
    return short if many and len(set(short.values())) == len(short) else labels({})


def _differing(sections: Collection[SettingsTable]) -> set[str]:
    values = [set(section.values) for section in sections]
    return {key for key, _ in set.union(*values) - set.intersection(*values)}


def _first(pairs: Iterable[tuple[Hashable, Any]]) -> dict[Any, Any]:
    return {key: values[0] for key, values in _grouped(pairs).items()}


def _grouped(pairs: Iterable[tuple[Hashable, Any]]) -> dict[Any, list[Any]]:
    """Each key's distinct values, in the order that they came."""
    groups: defaultdict[Hashable, dict[Any, None]] = defaultdict(dict)
    for key, value in pairs:
        groups[key][value] = None
    return {key: list(values) for key, values in groups.items()}
