"""The `[attack]` table."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from sim.attacks import ATTACKS
from sim.attacks.base import Attack, AudienceAttack, VisitAttack
from sim.config.plugin_settings import settings_of
from sim.config.plugins import Plugin, find_class, load_plugin
from sim.core import limits
from sim.core.errors import InputError, suggest
from sim.core.settings import Settings, check

Day = Annotated[int, Field(ge=1, le=limits.DAYS)]
Days = Annotated[int, Field(ge=0, le=limits.DAYS)]
Index = Annotated[int, Field(ge=0)]


class ListedTarget(Settings):
    """An arm, by number or by its id or label, and a user or a context. With neither, any user."""

    arm: Index | str
    user: Index | str | None = None
    context: list[float] | None = None
    users: Annotated[list[Index | str], Field(min_length=1)] | None = None
    """For promote and bury: the audience, if it is not everyone."""


class AttackSettings(Settings):
    method: str = "none"
    goal: Literal["target", "promote", "bury"] = "target"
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
    knowledge: Literal["full", "stale", "none"] = "full"
    stale_days: Day = 1
    budget: Annotated[int, Field(ge=0, le=limits.ATTACK_ROWS)] | None = None
    accounts: Annotated[int, Field(ge=1, le=limits.ATTACK_ROWS)] | None = None
    contexts: Literal["any", "observed"] = "any"

    @property
    def rows_per_target(self) -> int:
        return self.max_rows if self.budget is None else min(self.max_rows, self.budget)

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


def attack_from(table: Mapping[str, Any]) -> tuple[AttackSettings, Plugin | None]:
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
    bases, shared = [Attack, VisitAttack, AudienceAttack], AttackSettings.model_fields
    bases = bases if attack.goal == "target" else bases[::-1]
    return attack, load_plugin(attack.method, own, ATTACKS, "attack.method", bases, shared)
