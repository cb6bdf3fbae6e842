"""A scenario's tables as checked, frozen settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from sim.config.attack_checks import check_goal, check_timing
from sim.config.attack_settings import AttackSettings, Day, attack_from
from sim.config.checksums import code_checksum, data_checksums
from sim.config.compatibility import check_attack, check_defenses
from sim.config.plugins import Plugin, load_plugin
from sim.config.scenario_file import read_scenario
from sim.config.site_settings import SiteSettings, site_from
from sim.core import limits
from sim.core.errors import InputError
from sim.core.settings import Seed, Settings, check
from sim.defenses import DEFENSES
from sim.defenses.base import Defense
from sim.policies import POLICIES
from sim.policies.base import Capability
from sim.policies.features import FeatureMap
from sim.world import Source, source_from
from sim.world.sources.generated import Generated

SWEEP_NOT_RUN = "The [sweep] is not run here, only the settings outside it. `sim sweep` runs it."


class _Tables(Settings):
    seed: Seed = 1
    days: Day = 60
    world: Any = None
    site: Any = {}  # noqa: RUF012 (pydantic copies defaults)
    attack: dict[str, Any] = {}  # noqa: RUF012
    defenses: list[dict[str, Any]] = []  # noqa: RUF012
    sweep: dict[str, Any] = {}  # noqa: RUF012


@dataclass(frozen=True)
class Scenario:
    name: str
    seed: int
    days: int
    world: Source
    site: SiteSettings
    attack: AttackSettings
    method: Plugin | None
    defenses: tuple[Plugin, ...]
    policy: Plugin | None = None
    """The user's own, if `site.policy` is not a shipped one."""

    @property
    def plugins(self) -> list[Plugin]:
        return [plugin for plugin in (self.policy, self.method, *self.defenses) if plugin]

    @property
    def features(self) -> FeatureMap:
        return FeatureMap(self.site.ridge, self.site.intercept)

    def plugin_checksums(self) -> dict[str, str]:
        """By reference, a checksum of the code of each of the user's plug-ins."""
        own = (plugin for plugin in self.plugins if ":" in plugin.reference)
        return {plugin.reference: code_checksum(plugin) for plugin in own}

    def data_checksums(self) -> dict[str, str]:
        """By path, a checksum of each file that the policy, the attack or a defense is given."""
        return dict(item for plugin in self.plugins for item in data_checksums(plugin).items())

    @property
    def attack_days(self) -> range:
        return range(self.attack.first_day, min(self.attack.last_day or self.days, self.days) + 1)

    def defaults_used(self) -> dict[str, Any]:
        """By table of `resolved`, the keys that have their default value."""
        return {
            "world": _default_keys(self.world),
            "site": _default_keys(self.site),
            "attack": _default_keys(self.attack),
            "method": _default_keys(self.method.settings) if self.method else [],
            "defenses": [_default_keys(defense.settings) for defense in self.defenses],
        }

    def resolved(self) -> dict[str, Any]:
        """Every setting, defaults included, as JSON values."""
        own = self.method.resolved() if self.method else {}
        return {
            "seed": self.seed,
            "days": self.days,
            "world": self.world.model_dump(mode="json"),
            "site": self.site.model_dump(mode="json")
            | (self.policy.resolved() if self.policy else {}),
            "attack": self.attack.model_dump(mode="json") | own,
            "defenses": [
                {"kind": defense.reference, **defense.resolved()} for defense in self.defenses
            ],
        }


def _default_keys(settings: Settings) -> list[str]:
    fields = type(settings).model_fields
    return [
        key
        for key, value in settings
        if key not in settings.model_fields_set
        or (isinstance(value, str | int | float) and repr(value) == repr(fields[key].default))
    ]


def load_scenario(
    scenario: str | Path | Mapping[str, Any], overrides: Sequence[str] | Mapping[str, Any] = ()
) -> Scenario:
    """A file, a shipped name or a dict, with "key=value" texts or a dict of keys laid over it."""
    return scenario_from(*read_scenario(scenario, overrides))


def scenario_from(name: str, table: Mapping[str, Any]) -> Scenario:
    """Check a scenario's tables. `[sweep]` is left to `sim sweep`."""
    for section, kind in (("site", SiteSettings), ("attack", AttackSettings), ("world", Generated)):
        for key in (table.keys() & kind.model_fields.keys()) - _Tables.model_fields.keys():
            raise InputError(f"Unknown setting {key}. Did you mean '{section}.{key}'?")
    tables = check(_Tables, table)
    world, (site, policy) = source_from(tables.world), site_from(tables.site)
    attack, method = attack_from(tables.attack)
    defenses = tuple(
        load_plugin(
            entry.get("kind"),
            {key: value for key, value in entry.items() if key != "kind"},
            DEFENSES,
            f"defenses.{position}.kind",
            [Defense],
            ["kind"],
        )
        for position, entry in enumerate(tables.defenses)
    )
    if (visits := tables.days * site.visits_per_day) > limits.VISITS:
        raise InputError(f"That makes {visits:,} visits; the limit is {limits.VISITS:,}.")
    victim = policy.name if policy else site.policy
    offers = Capability.NONE if policy else resolve_name(POLICIES[site.policy]).capabilities
    check_defenses([(defense.name, defense.build()) for defense in defenses], victim, offers)
    if method:
        built = method.build()
        check_attack(method.name, built, victim, offers)
        check_goal(attack, method.name, built)
        check_timing(attack, built.lead_days, tables.days)
    return Scenario(name, tables.seed, tables.days, world, site, attack, method, defenses, policy)
