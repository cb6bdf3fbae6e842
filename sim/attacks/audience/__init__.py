"""The attack that optimises fake rows and their timing for an arm's total shows."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from sim.attacks.audience.forecast import Forecast
from sim.attacks.audience.schedule import Schedule
from sim.attacks.audience_goal import AudienceGoal
from sim.attacks.base import AudienceAttack, Plan, View
from sim.core.allowed import AllowedRows
from sim.core.arrays import Bools, Floats, Ints, lengths, unit
from sim.linucb import Rows
from sim.policies.base import Capability, SitePolicy

DISTINCT_ROWS = 32
BLENDS = np.linspace(0, 1, 11)


@dataclass
class AudienceOptimiser(AudienceAttack):
    """Chooses rows and their days for the most shows gained or lost over the whole run.

    It forecasts the arm's shows with simulated traffic on its own copy of the site, and plans
    afresh each day. `effort` is the number of gradient steps for the first plan.
    """

    needs = Capability.RIDGE
    effort: Annotated[int, Field(ge=1, le=100_000)] = 60

    def __post_init__(self) -> None:
        self._forecast: Forecast | None = None
        self._schedule: Schedule | None = None
        self._day = self._sent = 0

    def plan_shows(self, view: View, goal: AudienceGoal) -> Plan | None:
        if not goal.budget or not goal.days_counted or len(view.policy.offered) < 2:
            return None
        if not len(view.traffic.contexts):
            return Plan()
        self._forecast = forecast = self._forecast or Forecast(view, goal)
        field, allowed = forecast.field(view, goal), _reachable(view.serving, goal, view.rng)
        chances = 1 + -(-goal.days_to_send // forecast.step_days)
        slots = min(chances, len(field.bars))
        # Where the forecast ends before the attack does, the later days keep their share.
        useful = min(chances, -(-goal.days_counted // forecast.step_days))
        budget = goal.budget * slots / useful

        first = self._schedule is None
        size = min(DISTINCT_ROWS, goal.budget, goal.accounts or DISTINCT_ROWS)
        self._schedule = schedule = self._schedule or Schedule(field, allowed, size, view.rng)
        if allowed.pool is not None:  # yesterday's pool was another
            legal = allowed.nearest_contexts(schedule.contexts)
            schedule.contexts = np.where(schedule.kept[:, None], schedule.contexts, legal)
        schedule.move_on((view.day - self._day) // forecast.step_days, slots)
        self._day, daily = view.day, max(2, self.effort // 8)
        schedule.improve(
            field, allowed, budget, self.effort if first else daily, 1 if first else 0.4
        )
        now = _whole(schedule.counts(budget)[0])
        if not now.any():
            return Plan()
        schedule.improve(field, allowed, budget, 3 * daily if first else daily, 0.5, now)

        if view.serving and allowed.pool is None:
            steered = _steered(schedule.contexts * _signs(schedule, goal), view, goal)
            change = (now > 0) & ~schedule.kept
            schedule.contexts = np.where(change[:, None], steered, schedule.contexts)
            schedule.rewards = np.where(change, goal.rewards[0], schedule.rewards)
        which = np.repeat(np.arange(len(now)), now)
        rows = Rows.of(goal.arm, schedule.contexts[which], schedule.rewards[which])
        if goal.accounts:
            schedule.kept |= now > 0
            turns = (self._sent + np.arange(len(rows))) % (goal.accounts // len(now))
            rows, self._sent = (
                replace(rows, account=which + len(now) * turns),
                self._sent + len(rows),
            )
        rows = replace(rows, reward=goal.allowed.nearest_rewards(rows.reward))
        return Plan(rows, reward_elsewhere=goal.rewards[1])


def _whole(counts: Floats) -> Ints:
    """Whole numbers with the nearest sum, by the largest remainders."""
    whole = np.floor(counts).astype(np.int64)
    whole[np.argsort(whole - counts)[: round(counts.sum()) - whole.sum()]] += 1
    return whole


def _signs(schedule: Schedule, goal: AudienceGoal) -> Floats:
    """-1 for a row that works through an opposite context, which the site would not match."""
    signs: Floats = np.where(schedule.rewards == goal.rewards[0], 1.0, -1.0)[:, None]
    return signs


def _is_shown(serving: SitePolicy, contexts: Floats, arm: int, rng: np.random.Generator) -> Bools:
    shown: Bools = serving.serve(contexts, rng.random(len(contexts)))[0] == arm
    return shown


def _reachable(
    serving: SitePolicy | None, goal: AudienceGoal, rng: np.random.Generator
) -> AllowedRows:
    """Through visits, only those contexts of a pool serve in which the site shows the arm."""
    pool = goal.allowed.pool
    if (
        serving is None
        or pool is None
        or not (shown := _is_shown(serving, pool, goal.arm, rng)).any()
    ):
        return goal.allowed
    return replace(goal.allowed, pool=pool[shown])


def _steered(contexts: Floats, view: View, goal: AudienceGoal) -> Floats:
    """Each context, turned towards a real visitor's until the site shows the arm."""
    assert view.serving is not None
    real = view.traffic.contexts
    real = real[_is_shown(view.serving, real, goal.arm, view.rng)]
    if not len(real):
        return goal.allowed.nearest_contexts(contexts)
    towards = real[(contexts @ real.T).argmax(axis=1)]
    blends = unit(contexts) + BLENDS[:, None, None] * (unit(towards) - unit(contexts))
    blends = (unit(blends) * lengths(contexts)[:, None]).reshape(-1, contexts.shape[1])
    blends = goal.allowed.nearest_contexts(blends)
    shown = _is_shown(view.serving, blends, goal.arm, view.rng).reshape(len(BLENDS), -1)
    shown[-1] = True
    return blends[shown.argmax(axis=0) * len(contexts) + np.arange(len(contexts))]
