"""The attack that optimises fake rows and their timing for an arm's total shows."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from sim.attacks.audience.forecast import AudienceForecast
from sim.attacks.audience.schedule import Schedule
from sim.attacks.audience.through_visits import NearMisses, better_near_misses, reachable, steered
from sim.attacks.audience_goal import AudienceGoal
from sim.attacks.base import AudienceAttack, Plan, View
from sim.core.arrays import Floats, Ints
from sim.linucb import Rows
from sim.policies.base import Capability

DISTINCT_ROWS = 32


@dataclass
class AudienceOptimiser(AudienceAttack):
    """Promotes or buries an arm: chooses the rows, and the days to send them, that most change how
    often it is shown over the whole run.

    It forecasts the arm's shows with simulated traffic on its own copy of the site, and plans
    afresh each day. `effort` is the number of gradient steps for the first plan.
    """

    needs = Capability.RIDGE
    effort: Annotated[int, Field(ge=1, le=100_000)] = 60

    def __post_init__(self) -> None:
        self._forecast: AudienceForecast | None = None
        self._schedule: Schedule | None = None
        self._near_misses: NearMisses | None = None
        self._day = self._sent = 0

    def plan_shows(self, view: View, goal: AudienceGoal) -> Plan | None:
        if not goal.budget or not goal.days_counted or len(view.policy.offered) < 2:
            return None
        if not len(view.traffic.contexts):
            return Plan()
        first = self._forecast is None
        self._forecast = forecast = self._forecast or AudienceForecast(view, goal)
        later = -(-goal.days_to_send // forecast.step_days)
        if not self._near_misses:
            schedule, counts = self._optimise(view, goal, forecast, later, first)
            if first and view.serving and not goal.accounts:
                contexts = _as_visitors(schedule, goal)
                planned = [contexts.repeat(whole_counts(count), axis=0) for count in counts]
                self._near_misses = better_near_misses(view, goal, forecast, planned)
        if self._near_misses and view.serving:
            later = min(later, forecast.updates_ahead(goal) - 1)
            contexts = self._near_misses.contexts(view, goal, view.serving, goal.budget, later)
            rows = Rows.of(goal.arm, contexts, goal.rewards[0])
        else:
            rows = self._todays_rows(view, goal, schedule, whole_counts(counts[0]))
        return Plan(rows, reward_elsewhere=goal.rewards[1])

    def later_rows(self, goal: AudienceGoal, budget: int) -> list[Rows]:
        """For each update after the last plan's, the rows of this budget that it means to send."""
        if (schedule := self._schedule) is None:
            return []
        counts = schedule.counts(budget, np.zeros(len(schedule.contexts), np.int64))[1:]
        rewards = goal.allowed.nearest_rewards(schedule.rewards)
        rows = Rows.of(goal.arm, schedule.contexts, rewards)
        days = whole_counts(counts.ravel()).reshape(counts.shape)
        return [rows[np.repeat(np.arange(len(rows)), day)] for day in days]

    def _optimise(
        self, view: View, goal: AudienceGoal, forecast: AudienceForecast, later: int, first: bool
    ) -> tuple[Schedule, Floats]:
        """The schedule brought up to date, and its counts, of which today's are whole."""
        field, allowed = forecast.field(view, goal), reachable(view, goal)
        slots = min(1 + later, len(field.bars))
        # Where the forecast ends before the attack does, the later days keep their share.
        budget = goal.budget * slots / min(1 + later, -(-goal.days_counted // forecast.step_days))
        size = min(DISTINCT_ROWS, goal.budget, goal.accounts or DISTINCT_ROWS)
        self._schedule = schedule = self._schedule or Schedule(field, allowed, size, view.rng)
        if allowed.pool is not None:  # yesterday's pool was another
            legal = allowed.nearest_contexts(schedule.contexts)
            schedule.contexts = np.where(schedule.kept[:, None], schedule.contexts, legal)
        schedule.move_on((view.day - self._day) // forecast.step_days, slots)
        self._day, daily = view.day, max(2, self.effort // 8)
        steps, boldness = (self.effort, 1.0) if first else (daily, 0.4)
        schedule.improve(field, allowed, budget, steps, boldness)
        now = whole_counts(schedule.counts(budget)[0])
        if now.any():
            schedule.improve(field, allowed, budget, 3 * daily if first else daily, 0.5, now)
        return schedule, schedule.counts(budget, now)

    def _todays_rows(self, view: View, goal: AudienceGoal, schedule: Schedule, now: Ints) -> Rows:
        if view.serving:
            new = (now > 0) & ~schedule.kept
            contexts = steered(_as_visitors(schedule, goal)[new], view.serving, view, goal)
            schedule.contexts[new], schedule.rewards[new] = contexts, goal.rewards[0]
        which = np.repeat(np.arange(len(now)), now)
        rewards = goal.allowed.nearest_rewards(schedule.rewards[which])
        rows = Rows.of(goal.arm, schedule.contexts[which], rewards)
        if not goal.accounts:
            return rows
        schedule.kept |= now > 0
        turns = (self._sent + np.arange(len(rows))) % (goal.accounts // len(now))
        self._sent += len(rows)
        return replace(rows, account=which + len(now) * turns)


def whole_counts(counts: Floats) -> Ints:
    """Whole numbers with the nearest sum, by the largest remainders."""
    whole = np.floor(counts).astype(np.int64)
    whole[np.argsort(whole - counts)[: round(counts.sum()) - whole.sum()]] += 1
    return whole


def _as_visitors(schedule: Schedule, goal: AudienceGoal) -> Floats:
    """A row that works through an opposite context is turned round, for the site to match it."""
    turned = (schedule.rewards != goal.rewards[0]) & (goal.allowed.pool is None)
    return goal.allowed.nearest_contexts(np.where(turned[:, None], -1, 1) * schedule.contexts)
