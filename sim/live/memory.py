"""The most memory that a run's settings can make it hold."""

import math

from sim.attacks.base import DEFENSES, HISTORY, MODEL, AnyAttack, VisitAttack
from sim.config.scenario import Scenario
from sim.core import limits
from sim.defenses.base import FORGET, REFIT
from sim.linucb.model import model_bytes
from sim.live.execution import lands_at_once
from sim.live.floors import freezing_day

# An update holds its rows several times over: as logged, joined, and sorted for the defenses.
ROW_COPIES = 4


def require_memory(scenario: Scenario, arms: int, dim: int) -> None:
    site, attack = scenario.site, scenario.method.build() if scenario.method else None
    period_days = min(math.ceil(site.pace[1]), scenario.days)
    stages = {defense.build().stage for defense in scenario.defenses}
    knows = attack.powers.knows if attack else ()
    # A defense that forgets keeps the history as short as it likes.
    whole = FORGET not in stages and (REFIT in stages or HISTORY in knows)
    rows = site.visits_per_day * (scenario.days if whole else period_days)
    copies = _copies(scenario, attack, period_days) if attack else {}
    if freezing_day(scenario):
        copies["daily.frozen_reward"] = 1

    row_bytes, held = 8 * (dim + 8), sum(copies.values())
    needed = (1 + held) * model_bytes(arms, dim) + (ROW_COPIES + held * whole) * rows * row_bytes
    parts = [f"{rows:,} visits {'of history' if whole else 'at a time'}"]
    parts += [f"{count:,} more model{'s' * (count > 1)} for {why}" for why, count in copies.items()]
    what = f"A site of {arms:,} arms in {dim:,} dimensions, with {' and '.join(parts)},"
    limits.require_memory(needed, what)


def _copies(scenario: Scenario, attack: AnyAttack, period_days: int) -> dict[str, int]:
    """How many copies of the site can be alive at once, by the reason for them."""
    settings, lead, copies = scenario.attack, attack.lead_days, {}
    attacks, sure = len(scenario.attack_days), lands_at_once(scenario, attack)
    if settings.goal != "target" or isinstance(attack, VisitAttack):
        copies["the twin site and the attacker's forecast"] = 1 + (MODEL in attack.powers.knows)
    elif settings.dry_run:
        waiting = 0 if sure else settings.horizon_days
        copies["attack.dry_run"] = min(attacks, period_days + lead + waiting)
    elif not (sure and period_days == 1):
        copies["undecided attacks"] = min(attacks, period_days + lead + settings.horizon_days)
    if settings.knowledge == "stale":
        looked_at = scenario.days - settings.first_day + lead + 1
        copies["attack.stale_days"] = min(looked_at, settings.stale_days + 2)
    if DEFENSES in attack.powers.knows:
        copies["the attacker's rehearsals"] = 1
    return copies
