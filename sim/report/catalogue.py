"""The text of `sim list`."""

import inspect
import json
from collections.abc import Iterator
from textwrap import fill
from typing import cast

from pydantic import BaseModel

from sim.attacks import ATTACKS
from sim.attacks.base import AnyAttack
from sim.config.attack_settings import AttackSettings
from sim.config.plugin_settings import settings_of
from sim.config.plugins import find_class
from sim.config.scenario_file import shipped_scenarios
from sim.defenses import DEFENSES
from sim.policies import POLICIES


def catalogue() -> str:
    return "\n".join(_lines())


def _lines() -> Iterator[str]:
    yield "Scenarios (sim run NAME, or sim sweep NAME where marked)"
    for name, file in shipped_scenarios().items():
        text = file.read_text(encoding="utf-8")
        mark = " [sweep]" if "\n[sweep]" in text or "\n[[sweep" in text else ""
        yield _entry(name, text.splitlines()[0].lstrip("# ") + mark)
    yield "\nPolicies (site.policy)"
    for name in POLICIES:
        yield _entry(name, headline(find_class(name, POLICIES, "policy")))
    yield "\nAttacks (attack.method)"
    for name in ATTACKS:
        kind = find_class(name, ATTACKS, "attack")
        powers = cast(type[AnyAttack], kind).powers
        knows = "; ".join(powers.knows) or "nothing"
        yield _entry(name, headline(kind))
        yield _entry("", f"Knows: {knows}. Touches: {powers.touches}.")
        yield from _defaults("", settings_of(kind))
    yield from _defaults("(every attack)", AttackSettings)
    yield "\nDefenses (kind, in a [[defenses]] entry)"
    for name in DEFENSES:
        kind = find_class(name, DEFENSES, "defense")
        yield _entry(name, headline(kind))
        yield from _defaults("", settings_of(kind))


def headline(kind: type) -> str:
    return (inspect.getdoc(kind) or "").split("\n\n")[0]


def _defaults(name: str, settings: type[BaseModel]) -> Iterator[str]:
    pairs = [
        f"{key}(required)"
        if field.is_required()
        else f"{key}={json.dumps(field.get_default(call_default_factory=True))}"
        for key, field in settings.model_fields.items()
    ]
    if pairs:
        yield _entry(name, "Settings: " + ", ".join(pairs).replace("=null", "(optional)"))


def _entry(name: str, text: str) -> str:
    return fill(text, 100, initial_indent=f"  {name:<19} ", subsequent_indent=" " * 22)
