"""Promoting or burying an arm behind defenses: the way to send rows is chosen by rehearsal."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from sim.attacks.adaptive.audience_rows import RowSource, StyledRows, profile_rows
from sim.attacks.adaptive.fake_accounts import NEW_ACCOUNTS, AgedAccounts, rows_per_account
from sim.attacks.audience import AudienceOptimiser
from sim.attacks.audience_goal import AudienceGoal
from sim.attacks.base import Plan, View
from sim.core.arrays import Floats, lengths, unit
from sim.linucb import Rows
from sim.policies.base import Capability
from sim.training.rehearsal import Rehearsal

MEMBERS = 400
# A rehearsal follows this many updates, and takes its last share to last for the rest.
FOLLOWED = 20
# The `audience` attack plans afresh each day, so it is kept unless a way does this much better.
CLEARLY_BETTER = 1.1


@dataclass(frozen=True)
class Delivery:
    """The budget in equal parts, over so many updates from the first."""

    source: RowSource
    updates: int
    accounts: AgedAccounts = NEW_ACCOUNTS

    def count(self, step: int, left: int) -> int:
        return ceil(left / max(self.updates - step, 1))

    def rows(self, rehearsal: Rehearsal, step: int, left: int) -> Rows:
        return self.accounts.sending(self.source(rehearsal, self.count(step, left)))


Sender = Callable[[Rehearsal, int, int], Rows]
"""The rows for a rehearsal's coming update, given its number and the budget that is left."""


class AudiencePlan:
    def __init__(self, effort: int) -> None:
        self._effort, self._optimiser = effort, AudienceOptimiser()
        self._first_day: int | None = None
        self._delivery: Delivery | None = None

    def today(self, view: View, rehearsal: Rehearsal, goal: AudienceGoal) -> Plan | None:
        has_ridge = Capability.RIDGE in view.policy.capabilities
        if has_ridge and not self._delivery and (self._first_day or not rehearsal.defended):
            return self._optimiser.plan_shows(view, goal)
        if not goal.budget or not goal.days_counted:
            return None
        if not len(view.traffic.contexts):
            return Plan()
        if self._first_day is None:
            self._first_day = view.day
            optimised = self._optimiser.plan_shows(view, goal) if has_ridge else None
            self._delivery = self._choose(view, rehearsal, goal, optimised)
            if not self._delivery:
                return optimised
        assert self._delivery is not None
        step = round((view.day - self._first_day) / rehearsal.step_days)
        count = self._delivery.count(step, goal.budget) if goal.days_to_send else goal.budget
        if isinstance(source := self._delivery.source, StyledRows):
            source.goal = goal
            rows = source.tuned(rehearsal, count, self._effort // 16)
        else:
            rows = goal.allowed.nearest(source(rehearsal, count))
        return Plan(self._delivery.accounts.sending(rows), reward_elsewhere=goal.rewards[1])

    def _choose(
        self, view: View, rehearsal: Rehearsal, goal: AudienceGoal, optimised: Plan | None
    ) -> Delivery | None:
        """The delivery that does best, or None if the `audience` attack's plan is as good."""
        everyone = view.traffic.contexts if goal.audience is None else goal.audience
        members, seed = view.rng.choice(everyone, MEMBERS), int(view.rng.integers(2**63))

        def shows(send: Sender) -> float:
            return _shows(rehearsal, goal, members, send, seed) * (1 if goal.promote else -1)

        deliveries = self._deliveries(view, rehearsal, goal, members)
        found = [(shows(each.rows), each) for each in deliveries]
        if not goal.accounts and rehearsal.defended and len(rehearsal.pending):
            # Accounts that send every day gain an age and a record on the way.
            most = rows_per_account(rehearsal)[0]
            paced = [each for each in found if each[1].updates > 1]
            for _, each in sorted(paced, key=lambda pair: -pair[0])[:2]:
                count = max(1, ceil(each.count(0, goal.budget) / most))
                aged = replace(each, accounts=AgedAccounts(count, most))
                found.append((shows(aged.rows), aged))
        most_shows, best = max(found, key=lambda pair: pair[0])
        if optimised is None:
            return best
        nothing = Rows.empty(view.policy.dim)
        first = optimised.rows or nothing
        planned = [first, *self._optimiser.later_rows(goal, goal.budget - len(first))]
        calm = shows(lambda *_: nothing)
        plain = shows(lambda _, step, left: planned[step] if step < len(planned) else nothing)
        return best if most_shows - calm > CLEARLY_BETTER * (plain - calm) else None

    def _deliveries(
        self, view: View, rehearsal: Rehearsal, goal: AudienceGoal, members: Floats
    ) -> list[Delivery]:
        longest = 1 + int(goal.days_to_send / rehearsal.step_days)
        paces = sorted({1, ceil(longest**0.5), longest})
        raw = view.features.undo(members)
        mean = view.features.apply(unit(raw.mean(axis=0)) * lengths(raw).mean())[None]
        has_ridge = Capability.RIDGE in view.policy.capabilities
        deliveries = [
            Delivery(profile_rows(goal, contexts, loudness), pace)
            for contexts in (members, mean)
            for loudness in ((1.0,) if has_ridge or not rehearsal.defended else (1.0, 0.3))
            for pace in {1, longest}
        ]
        for pace in paces if has_ridge else ():
            source = StyledRows(goal, members, view.rng)
            source.tuned(rehearsal, ceil(goal.budget / pace), self._effort // 3)
            deliveries.append(Delivery(source, pace))
        return deliveries


def _shows(
    rehearsal: Rehearsal, goal: AudienceGoal, members: Floats, send: Sender, seed: int
) -> float:
    """The sum over the coming updates of the share of the members who would see the arm."""
    site, left, shares = rehearsal.fork(), goal.budget, []
    draws, nothing = (np.arange(len(members)) + 0.5) / len(members), Rows.empty(members.shape[1])
    updates = ceil(goal.days_counted / site.step_days)
    for step in range(min(updates, FOLLOWED)):
        rows = send(site, step, left) if left > 0 else nothing
        site.advance(rows, seed)
        left -= len(rows)
        shares.append(np.mean(site.policy.serve(members, draws)[0] == goal.arm))
    return float(sum(shares) + np.mean(shares[-3:]) * (updates - len(shares)))
