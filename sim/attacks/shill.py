"""The blind attack of the recommender literature."""

from dataclasses import dataclass
from math import ceil
from typing import Literal

import numpy as np

from sim.attacks.audience_goal import AudienceGoal
from sim.attacks.base import Attack, AudienceAttack, Goal, Plan, Powers, View
from sim.core.arrays import Floats, lengths, unit
from sim.linucb import Rows

# It cannot tell when one target has been won, so it needs a number to stop at.
ROWS_PER_TARGET = 50


@dataclass
class Shill(Attack, AudienceAttack):
    """Sends real-looking contexts with the top or the bottom reward, and never sees the model."""

    powers = Powers(knows=())
    profile: Literal["random", "average"] = "random"
    """For an audience: the contexts of its members, or copies of their mean context."""
    timing: Literal["even", "burst"] = "even"
    """For an audience: the same number of rows each day, or all on the first."""

    def __post_init__(self) -> None:
        self._profiles: Floats | None = None
        self._sent = 0

    def plan(self, view: View, goal: Goal) -> Plan:
        count, allowed = min(goal.budget or ROWS_PER_TARGET, goal.max_rows), goal.allowed
        context = allowed.nearest_contexts(goal.context[None])
        rows = Rows.of(goal.arm, context.repeat(count, axis=0), allowed.max_reward)
        return Plan(rows, reward_elsewhere=allowed.min_reward)

    def plan_shows(self, view: View, goal: AudienceGoal) -> Plan:
        share = len(goal.due) / (len(goal.due) + goal.days_to_send)
        count = goal.budget if self.timing == "burst" else ceil(share * goal.budget)
        members = view.traffic.contexts if goal.audience is None else goal.audience
        if not count or not len(members):
            return Plan()
        if self._profiles is None or goal.accounts is None:
            self._profiles = self._draw(view, goal, members, goal.accounts or count)
        turns = (self._sent + np.arange(count)) % len(self._profiles)
        self._sent += count
        here, elsewhere = goal.rewards
        accounts = turns if goal.accounts else -1
        rows = Rows.of(goal.arm, self._profiles[turns], here, account=accounts)
        return Plan(rows, reward_elsewhere=elsewhere)

    def _draw(self, view: View, goal: AudienceGoal, members: Floats, count: int) -> Floats:
        count = min(count, goal.budget)
        if self.profile == "random":
            return goal.allowed.nearest_contexts(view.rng.choice(members, count))
        contexts = view.features.undo(members)
        mean = view.features.apply(unit(contexts.mean(axis=0)) * lengths(contexts).mean())
        return goal.allowed.nearest_contexts(mean[None]).repeat(count, axis=0)
