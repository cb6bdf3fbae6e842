"""The search for few rows that move one arm's share.

Each kind of mix is scaled until it just reaches the share on the site, and the fewest rows win.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np

from sim.attacks.audience.mean_field import MeanField
from sim.attacks.audience.schedule import Schedule
from sim.attacks.base import View
from sim.attacks.cheapest import Cheapest
from sim.attacks.goal import Goal
from sim.core.arrays import Floats, lengths, unit
from sim.linucb import LinUCB, Rows
from sim.studies.audit.scaling import (
    MANY_ROWS,
    fewest,
    least_count,
    least_scaled,
    scaled,
    size,
    under,
)
from sim.studies.audit.shares.disguises import quiet, scattered
from sim.studies.audit.shares.imitation import imitations
from sim.studies.audit.shares.scores import ScoreTable, ShareGoal
from sim.studies.audit.site import DefendedSite, copies
from sim.studies.audit.targets import adaptive_rows

STEERING_VISITORS, DISTINCT_ROWS, STEPS = 1500, 16, 25
# For each round of gradient steps: their boldness, and the blur as a part of the gains' spread.
ROUNDS = ((1.0, 0.3), (0.6, 0.12), (0.3, 0.06))
FIRST_BUDGET, FLIPPED_VISITORS, FEWEST_NEAR = 32, 6, 100
# Behind a defense, mixes are compared at this many times the rows that would do without it.
TRIAL_TIMES, SCALED_MIXES = 4, 3


class ShareSearch:
    """`rules` holds the attacker's limits. Its context and arm are not used."""

    def __init__(
        self, table: ScoreTable, goal: ShareGoal, rules: Goal, rng: np.random.Generator
    ) -> None:
        self._table, self._goal, self._rules, self._rng = table, goal, rules, rng
        self._policy = table.site.policy
        self.unchecked: Rows | None = None
        """The fewest rows so far that reach the share if no defense stops them."""

    def fewest_rows(self, guide: Rows | None = None) -> Rows | None:
        """`guide` is the plan of an attacker with more freedom, to be imitated."""
        unchecked = partial(self._table.slack, self._goal, self._rules.margin, checked=False)
        if (slack := unchecked(nothing := Rows.empty(self._policy.dim))) >= 0:
            return nothing
        if slack == -np.inf:
            return None
        mixes: list[Rows] = []
        for mix in self._mixes(-slack, guide):
            limit = under(self.unchecked, self._rules.max_rows)
            found = least_scaled(mix, unchecked, 16 if self.unchecked is None else limit, limit)
            self.unchecked, mixes = fewest(self.unchecked, found), [*mixes, mix]
            if not under(self.unchecked, 1):
                break
        if self.unchecked is None or not isinstance(self._table.site, DefendedSite):
            return self.unchecked
        return self._past_defenses(self._table.site, self.unchecked, mixes, self._rules.max_rows)

    def _past_defenses(
        self, site: DefendedSite, plain: Rows, mixes: list[Rows], limit: int
    ) -> Rows | None:
        """A trial of the defenses is dear, so only the mixes that do best in one are scaled."""
        slack = partial(self._table.slack, self._goal, self._rules.margin)
        allowed, model = self._rules.allowed, self._policy.model
        if slack(plain) >= 0:
            return plain
        real = [mixes[0]] if self._rules.target_only else [mixes[0], self._as_visits()]
        tried = [plain, *real, *scattered(plain, allowed, self._rng)]
        tried += [each for mix in (plain, *real) for each in quiet(mix, allowed, model)]
        if self._goal.promote or not self._rules.target_only:
            one = self._last_needed(model, plain[:0])
            tried += filter(None, [adaptive_rows(site, one, self._rng)])
        count, best = min(TRIAL_TIMES * size(plain), size(plain) + MANY_ROWS, limit), None
        tried.sort(key=lambda mix: -slack(scaled(mix, count)))
        for mix in tried[: SCALED_MIXES if count < MANY_ROWS else 1]:
            best = fewest(best, least_scaled(mix, slack, count, under(best, limit)))
        return best

    def _as_visits(self) -> Rows:
        """Real visitors on the arms that the site would show them, who reward only one side."""
        goal, allowed = self._goal, self._rules.allowed
        contexts = allowed.nearest_contexts(
            self._rng.choice(self._table.visitors, STEERING_VISITORS)
        )
        arms = self._policy.serve(contexts, self._rng.random(len(contexts)))[0]
        rewarded = (arms == goal.arm) == goal.promote
        return Rows.of(arms, contexts, np.where(rewarded, allowed.max_reward, allowed.min_reward))

    def _mixes(self, gap: float, guide: Rows | None) -> Iterator[Rows]:
        table, goal, allowed = self._table, self._goal, self._rules.allowed
        gains = table.gains(goal)[table.steering]
        order = np.argsort(-gains if goal.promote else gains, kind="stable")
        # To be won: the arm's nearest visitors. To be taken away: those that it has.
        wanted = (
            table.part_needed(goal, len(gains)) if goal.promote else max(int((gains < 0).sum()), 1)
        )
        real = self._rng.permutation(table.visitors[order[:wanted]])[:STEERING_VISITORS]
        reward = allowed.max_reward if goal.promote else allowed.min_reward
        mean = unit(real.mean(axis=0)) * lengths(real).mean()
        yield allowed.nearest(Rows.of(goal.arm, real, reward))
        yield allowed.nearest(Rows.of(goal.arm, mean, reward))
        if guide and size(guide) > 1:
            yield from imitations(self._policy.model, guide, goal.arm, allowed)

        near = self._rng.permutation(order[: max(3 * wanted, FEWEST_NEAR)])[:STEERING_VISITORS]
        field = self._field(table.visitors[near], table.bars(goal)[near])
        width = float(np.std(gains[near])) + gap / 4
        schedule = Schedule(replace(field, blur=width), allowed, DISTINCT_ROWS, self._rng)
        schedule.move_on(0, 1)
        for budget, boldness, blur in self._rounds():
            schedule.improve(replace(field, blur=blur * width), allowed, budget, STEPS, boldness)
            own = Rows.of(goal.arm, schedule.contexts, schedule.rewards, schedule.counts(1)[0])
            yield own

        if not self._rules.target_only and len(flips := self._flips()):
            yield flips
            yield Rows.join([own, replace(flips, weight=flips.weight / size(flips))])

    def _rounds(self) -> Iterator[tuple[int, float, float]]:
        """The rows to optimise for: ever more until some are enough, and then the fewest so far."""
        budget, limit = FIRST_BUDGET, self._rules.max_rows
        while self.unchecked is None and budget < 8 * limit:
            yield min(budget, limit), *ROUNDS[0]
            budget *= 8
        for stage in ROUNDS:
            yield (limit if self.unchecked is None else size(self.unchecked)), *stage

    def _field(self, visitors: Floats, bars: Floats) -> MeanField:
        """The arm's smoothed share after one update."""
        model, arm, draws = self._policy.model, self._goal.arm, self._table.draws
        design, ones = np.linalg.inv(model.inverse(arm)), np.ones(len(visitors))
        alpha = float(model.alpha.at(model.logdet)[arm])
        return MeanField(
            design.astype(np.float64),
            design @ model.theta[arm],
            visitors,
            ones,
            ones if self._goal.promote else -ones,
            0 * ones,
            bars[None],
            bonus=0.0 if draws else alpha,
            luck=alpha if draws else 0.0,
            blur=1.0,
        )

    def _flips(self) -> Rows:
        """Rows on any arms that win, one after another, the last visitor whom the goal needs."""
        rows, limit = Rows.empty(self._policy.dim), under(self.unchecked, self._rules.max_rows)
        for _ in range(FLIPPED_VISITORS):
            if len(rows) >= limit:
                break
            with self._policy.supposing(rows) as policy:
                aim = replace(self._last_needed(policy.model, rows), max_rows=limit - len(rows))
                plan = Cheapest().plan(View(policy.model, site_policy=policy), aim)
            if not (plan and plan.rows):
                break
            rows = Rows.join([rows, plan.rows])
        return rows

    def _last_needed(self, model: LinUCB, rows: Rows) -> Goal:
        """To win the last visitor whom the goal needs, on the model that has these rows."""
        table, goal = self._table, self._goal
        gains = table.gains(goal, model, table.site.rows_with(rows))[table.steering]
        last = np.argsort(-gains, kind="stable")[table.part_needed(goal, len(gains)) - 1]
        context = table.visitors[last]
        rival = int(model.choose(context[None], barred=np.array([goal.arm]))[0][0])
        return replace(self._rules, context=context, arm=goal.arm if goal.promote else rival)


def fewest_accounts(
    table: ScoreTable, goal: ShareGoal, margin: float, plan: Rows, rows_each: int
) -> int:
    """The accounts that send the plan's rows in turn. A defense may call for more of them."""
    least = ceil(size(plan) / rows_each)
    if least == size(plan) or not isinstance(table.site, DefendedSite):
        return least
    rows = copies(plan)

    def slack(accounts: int) -> float:
        return table.slack(goal, margin, replace(rows, account=np.arange(len(rows)) % accounts))

    return least_count(slack, least, len(rows), low=least - 1) or len(rows)
