"""The `[site]` table."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field, field_validator

from sim.config.plugin_settings import settings_of
from sim.config.plugins import Plugin, find_class, load_plugin
from sim.core import limits
from sim.core.settings import Settings, check
from sim.policies import POLICIES
from sim.policies.base import Policy

PERIOD = re.compile(r"\s*(\d{1,10}(?:\.\d+)?)\s*(h|hours?|d|days?|visits?)\s*", re.I | re.ASCII)
# The site's settings that a user's policy gets if its constructor names them.
TUNING = {"alpha", "epsilon", "ridge"}
SUPPLIED = ("arms", "dim")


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

    @property
    def pace(self) -> tuple[float, float]:
        """The visits in a day, and the days from one update to the next."""
        amount, unit = self.period
        return self.visits_per_day, amount / (self.visits_per_day if unit == "visits" else 24)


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


def site_from(table: object) -> tuple[SiteSettings, Plugin | None]:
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
