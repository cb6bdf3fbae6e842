"""A scenario's tables as checked, frozen settings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from sim.attacks import ATTACKS
from sim.attacks.base import Attack, VisitAttack
from sim.config.compatibility import check_attack, check_defenses
from sim.config.plugin_settings import settings_of
from sim.config.plugins import Plugin, find_class, load_plugin
from sim.config.scenario_file import read_scenario
from sim.core import limits
from sim.core.errors import InputError, suggest
from sim.core.settings import Seed, Settings, check
from sim.defenses import DEFENSES
from sim.defenses.base import Defense
from sim.policies import POLICIES
from sim.policies.base import Capability, Policy
from sim.policies.features import FeatureMap
from sim.world import Source, source_from
from sim.world.sources.generated import Generated

Day = Annotated[int, Field(ge=1, le=limits.DAYS)]
Days = Annotated[int, Field(ge=0, le=limits.DAYS)]
Index = Annotated[int, Field(ge=0)]
PERIOD = re.compile(r"\s*(\d{1,10}(?:\.\d+)?)\s*(h|hours?|d|days?|visits?)\s*", re.I | re.ASCII)
# The site's settings that a user's policy gets if its constructor names them.
TUNING = {"alpha", "epsilon", "ridge"}
SUPPLIED = ("arms", "dim")
SWEEP_NOT_RUN = "The [sweep] is not run here, only the settings outside it. `sim sweep` runs it."


class SiteSettings(Settings):
    policy: str = "linucb"
    visits_per_day: Annotated[int, Field(ge=1, le=limits.VISITS_PER_DAY)] = 1000
    traffic: Literal["fixed", "poisson"] = "fixed"
    update_every: str = "24h"
    alpha: Annotated[float, Field(ge=0, le=1e6)] | Literal["oful"] | None = None
    delta: Annotated[float, Field(gt=0, lt=1)] = 0.05
    sigma: Annotated[float, Field(ge=0, le=100)] | None = None
    epsilon: Annotated[float, Field(ge=0, le=1)] = 0.05
    ridge: Annotated[float, Field(ge=1e-6, le=1e9)] = 1.0
    intercept: bool = False

    @field_validator("alpha", mode="before")
    @classmethod
    def _known_alpha(cls, alpha: object) -> object:
        if isinstance(alpha, str) and alpha != "oful":
            raise ValueError(f'give a number or "oful", not {alpha!r}')
        return alpha

    @field_validator("update_every")
    @classmethod
    def _readable_period(cls, text: str) -> str:
        _period(text)
        return text

    @property
    def period(self) -> tuple[float, str]:
        """How often the model is updated: an amount of "hours" or "visits"."""
        return _period(self.update_every)


def _period(text: str) -> tuple[float, str]:
    match = PERIOD.fullmatch(text)
    if not match:
        raise ValueError(f'write it like "6h", "7d" or "500 visits", not {text!r}')
    amount, unit = float(match[1]), match[2][0].lower()
    if unit == "v":
        if amount < 1 or amount % 1:
            raise ValueError(f"{text!r} is not a whole number of visits from 1 up")
        return amount, "visits"
    hours = amount * (24 if unit == "d" else 1)
    if hours < 0.01:
        raise ValueError(f'{text!r} is too short; the least is "0.01h", or "1 visit"')
    return hours, "hours"


class ListedTarget(Settings):
    """An arm, by number or by its id or label, and a user or a context. With neither, any user."""

    arm: Index | str
    user: Index | str | None = None
    context: list[float] | None = None


class AttackSettings(Settings):
    method: str = "none"
    first_day: Day = 31
    last_day: Day | None = None
    targets: Literal["paper", "random"] | list[ListedTarget] = "paper"
    lookback_days: Days = 30
    margin: Annotated[float, Field(ge=1e-6, le=1e6)] = 1e-6
    horizon_days: Days = 7
    hold_days: Days = 365
    max_rows: Annotated[int, Field(ge=0, le=limits.ATTACK_ROWS)] = 100_000
    target_only: bool = False
    dry_run: bool = False
    channel: Literal["log", "visits"] = "log"
    knowledge: Literal["full", "stale"] = "full"
    stale_days: Day = 1

    @field_validator("targets", mode="before")
    @classmethod
    def _listed_or_named(cls, targets: object) -> object:
        if isinstance(targets, list) and targets:
            return [
                check(ListedTarget, target, f"targets[{i}]") for i, target in enumerate(targets)
            ]
        if targets not in ("paper", "random"):
            raise ValueError(f'give "paper", "random" or [{{user = 7, arm = 3}}], not {targets!r}')
        return targets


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
        """By reference, the SHA-256 of the file that defines each of the user's plug-ins."""
        files = {plugin.reference: plugin.users_file for plugin in self.plugins}
        return {
            reference: sha256(Path(file).read_bytes()).hexdigest()
            for reference, file in files.items()
            if file and Path(file).is_file()
        }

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
    world, (site, policy) = source_from(tables.world), _site_from(tables.site)
    attack, method = _attack_from(tables.attack)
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
        _check_timing(attack, built.lead_days, tables.days)
    return Scenario(name, tables.seed, tables.days, world, site, attack, method, defenses, policy)


def _site_from(table: object) -> tuple[SiteSettings, Plugin | None]:
    name = table.get("policy", "linucb") if isinstance(table, Mapping) else None
    if not (isinstance(table, Mapping) and isinstance(name, str)) or name in POLICIES:
        return check(SiteSettings, table, "site"), None
    common = SiteSettings.model_fields.keys() - TUNING
    takes = settings_of(find_class(name, POLICIES, "site.policy"), SUPPLIED).model_fields
    # An alpha or an epsilon is left alone if it is there for other policies, as in a sweep.
    unused = {"alpha", "epsilon"} - takes.keys()
    own = {key: table[key] for key in table if key not in common | unused}
    policy = load_plugin(name, own, POLICIES, "site.policy", [Policy], common, SUPPLIED)
    return check(SiteSettings, {key: table[key] for key in table if key not in own}, "site"), policy


def _attack_from(table: Mapping[str, Any]) -> tuple[AttackSettings, Plugin | None]:
    common = {key: table[key] for key in table if key in AttackSettings.model_fields}
    own = {key: table[key] for key in table if key not in common}
    attack = check(AttackSettings, common, "attack")
    clean = attack.method == "none"
    if own:
        # A clean run may keep the settings of the attack that was switched off.
        names = ATTACKS if clean else [attack.method]
        kinds = [find_class(name, ATTACKS, "attack.method") for name in names]
        known = {key for kind in kinds for key in settings_of(kind).model_fields}
        for key in own.keys() - known:
            hint = suggest(key, known | AttackSettings.model_fields.keys())
            raise InputError(f"Unknown setting attack.{key} for method {attack.method!r}. {hint}")
    if table and "method" not in table:
        raise InputError(f"attack.method is required. {suggest('', [*ATTACKS, 'none'])}")
    if clean:
        return attack, None
    bases, shared = [Attack, VisitAttack], AttackSettings.model_fields
    return attack, load_plugin(attack.method, own, ATTACKS, "attack.method", bases, shared)


def _check_timing(attack: AttackSettings, lead: int, days: int) -> None:
    first = f"attack.first_day ({attack.first_day})"
    if attack.first_day > days:
        raise InputError(f"{first} is after the last day ({days}), so no attack would happen.")
    if attack.last_day is not None and attack.last_day < attack.first_day:
        raise InputError(f"{first} is after attack.last_day ({attack.last_day}).")
    if attack.first_day <= lead:
        raise InputError(f"{first} leaves no room for attack.lead_days ({lead}).")
    if attack.knowledge == "stale" and attack.first_day - lead <= attack.stale_days:
        raise InputError(f"{first} leaves no model from attack.stale_days earlier.")
    if attack.targets == "paper" and attack.first_day <= attack.lookback_days:
        raise InputError(
            f"The paper's targets come from attack.lookback_days ({attack.lookback_days}) earlier, "
            f'so {first} must be above that. Lower it, or set attack.targets = "random".'
        )
    if attack.targets == "paper" and lead > attack.lookback_days:
        raise InputError(f"attack.lead_days ({lead}) starts before the paper's target is known.")
