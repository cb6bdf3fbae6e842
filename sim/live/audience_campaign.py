"""An attack that sends rows over many days, to promote an arm to an audience or to bury it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sim.attacks.audience_goal import AudienceGoal
from sim.attacks.base import HISTORY, AudienceAttack, Plan, View
from sim.core import limits
from sim.core.allowed import AllowedRows
from sim.core.arrays import Ints
from sim.core.errors import InputError
from sim.live.clock import DAY, At, Phase, Process
from sim.live.simulation import Simulation
from sim.live.site import Site
from sim.live.threat_model import ThreatModel
from sim.training.trainer import Trainer


def audience_campaign(
    simulation: Simulation,
    attack: AudienceAttack,
    arm: int,
    users: Ints | None,
    known: Callable[[Site, int], Trainer],
) -> Process:
    """Each evening, the attack plans just before the update that will take its rows."""
    env, scenario, site = simulation.env, simulation.scenario, simulation.site
    settings, world, days = scenario.attack, site.world, scenario.attack_days
    threat = ThreatModel(scenario, attack, site, days.start)
    site.journal.promotion(scenario, arm, users)
    members = None if users is None else world.vectors.users[users]
    budget = limits.ATTACK_ROWS if settings.budget is None else settings.budget
    last_shown = min(scenario.days, int(world.catalogue.last_day[arm]))
    last_day, first_due = min(days[-1], last_shown), days.start
    while first_due <= last_day:
        if env.now < first_due * DAY:
            yield At(env, first_due * DAY, Phase.ATTACK_DUE)
        yield simulation.before_update.next()
        today = int(env.now) // DAY
        due, first_due = range(first_due, min(today, last_day) + 1), today + 1
        if arm not in site.trainer.policy.offered:
            continue
        goal = AudienceGoal(
            arm,
            promote=settings.goal == "promote",
            budget=budget - threat.rows,
            due=due,
            last_day=last_day,
            days_counted=max(last_shown - today, 0),
            audience=None if members is None else site.features.apply(members.copy()),
            audience_share=1.0 if users is None else world.share_of_visits(users),
            allowed=threat.allowed(members),
            accounts=settings.accounts,
        )
        trainer = known(site, today)
        history = trainer.history()[0] if HISTORY in attack.powers.knows else None
        with threat.view(trainer, due[-1], site.age(env.now), 0, history) as (view, _):
            plan = threat.plan(partial(_plan, attack, view, goal), goal.allowed, None)
        if plan is None:
            return
        if plan.edits is not None or plan.context is not None or len(plan.rows or ()) > goal.budget:
            raise InputError(
                f"The {threat.name} attack of day {due[-1]} must plan only new rows, and at most "
                f"the {goal.budget:,} that are left of attack.budget."
            )
        threat.send(plan, arm, due[-1], goal.allowed, last=not goal.days_to_send)


def _plan(
    attack: AudienceAttack, view: View, goal: AudienceGoal, allowed: AllowedRows
) -> Plan | None:
    return attack.plan_shows(view, replace(goal, allowed=allowed))
