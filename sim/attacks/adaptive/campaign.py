"""An attack with days to spare: it rehearses those days, and prepares only where that pays."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from sim.attacks.adaptive.fake_accounts import NEW_ACCOUNTS, AgedAccounts, rows_per_account
from sim.attacks.adaptive.last_update import LastUpdate
from sim.attacks.adaptive.preparation import Ageing, Decoys, Instalments, Preparation
from sim.attacks.goal import Goal
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal

# No preparation can save much on a win of this many rows.
CHEAP = 6
# What a preparation must save in rehearsal, as a share of its cost, at a caution of 1.
DOUBT = 0.25
# Decoys for each honest row: on one day to feign a change, and on many to inflate the noise.
FEIGNING, INFLATING = (0.15, 0.4), 0.06
INFLATING_UPDATES = (3, 12)
RECORD = 10


class Campaign:
    """One target's preparations."""

    def __init__(self, effort: int, caution: float, rng: np.random.Generator, number: int) -> None:
        """`number` keeps its accounts apart from other campaigns'."""
        self._effort, self._rng, self._first_account = max(effort // 8, 4), rng, number << 20
        self._edge, self._seed = 1 + DOUBT / caution, int(rng.integers(2**63))
        self._chosen: list[Preparation] | None = None
        self._expected = np.inf

    @property
    def accounts(self) -> AgedAccounts:
        return _accounts(self._chosen or [])

    def today(self, site: Rehearsal, goal: Goal, days_left: int) -> Rows:
        left = ceil(days_left / site.step_days)
        if self._chosen is None:
            self._chosen = self._choose(site, goal, left)
        elif self._chosen and left == _start(self._chosen):
            # The site has moved since the choice, and the target may have come within easy reach.
            waiting = self._total(_waited(site, left, self._seed), goal, [], 0)
            self._chosen = self._chosen if waiting > self._expected else []
        return self._rows(self._chosen, site, goal, left)

    def _choose(self, site: Rehearsal, goal: Goal, lead: int) -> list[Preparation]:
        """Add whichever preparation saves most, then one of another kind if that saves more."""
        future, starts = site.fork(), {lead: site}
        wanted = {each.updates[0] for each in self._options(site, goal, lead, goal.max_rows)}
        for left in reversed(range(lead)):
            future.advance(Rows.empty(site.policy.dim), self._seed)
            if left in wanted:
                starts[left] = future.fork()
        chosen: list[Preparation] = []
        least = self._total(future, goal, [], 0)
        options = list(self._options(site, goal, lead, min(least, goal.max_rows)))
        for _ in range(2):
            tried: list[tuple[float, Preparation]] = []
            for option in options:
                plan, bar = [*chosen, option], min([least / self._edge, *(t for t, _ in tried)])
                if least > CHEAP and sum(each.least_rows for each in plan) < min(
                    bar, goal.max_rows
                ):
                    first = _start(plan)
                    tried.append((self._total(starts[first].fork(), goal, plan, first), option))
            tried.sort(key=lambda pair: pair[0])
            if not tried or tried[0][0] * self._edge >= least:
                break
            # Only the best of each other kind is worth adding, and only if it helped alone.
            useful = {type(option): option for total, option in reversed(tried) if total < least}
            least, chosen = tried[0][0], [*chosen, tried[0][1]]
            options = [option for kind, option in useful.items() if kind is not type(chosen[-1])]
        self._expected = least
        return chosen

    def _options(
        self, site: Rehearsal, goal: Goal, lead: int, rows: float
    ) -> Iterator[Preparation]:
        spaced = np.unique(np.linspace(lead, 0, 3 if lead > 14 else 2).astype(np.int64))[:0:-1]
        often = np.unique(np.linspace(lead, 0, 7).astype(np.int64))[:0:-1]
        for updates in {tuple(spaced.tolist()), tuple(often.tolist()), (3, 2, 1)[-lead:]}:
            yield Instalments(updates, self._effort)
        if not (visits := len(site.pending)):
            return
        for share in FEIGNING:
            yield Decoys((1,), ceil(share * visits), both_ways=False)
        for days in {min(lead, days) for days in INFLATING_UPDATES}:
            yield Decoys(tuple(range(days, 0, -1)), ceil(INFLATING * visits), both_ways=True)
        each, newcomers_weigh_less = rows_per_account(site)
        if newcomers_weigh_less:
            record, first = int(min(each, lead, RECORD)), min(lead, RECORD)
            count = max(1, int(rows / (1 + record) / each))
            yield Ageing((first,), AgedAccounts(count, each, self._first_account), record)

    def _total(self, site: Rehearsal, goal: Goal, plan: list[Preparation], first: int) -> float:
        """About the rows of a whole attack that follows this plan. It uses the rehearsal up."""
        spent = 0
        for left in range(first, 0, -1):
            rows = self._rows(plan, site, replace(goal, max_rows=goal.max_rows - spent), left)
            site.advance(rows, self._seed)
            spent += len(rows)
        rest = replace(goal, max_rows=goal.max_rows - spent)
        last = LastUpdate(site, rest, self._rng, _accounts(plan))
        last.solve(self._effort)
        return spent + last.guess

    def _rows(self, plan: list[Preparation], site: Rehearsal, goal: Goal, left: int) -> Rows:
        parts = [each.rows(site, goal, left, self._rng) for each in plan if left in each.updates]
        return Rows.join([Rows.empty(site.policy.dim), *parts])[: goal.max_rows]


def _start(plan: list[Preparation]) -> int:
    return max(each.updates[0] for each in plan)


def _accounts(plan: list[Preparation]) -> AgedAccounts:
    return next((each.accounts for each in plan if each.accounts.count), NEW_ACCOUNTS)


def _waited(site: Rehearsal, updates: int, seed: int) -> Rehearsal:
    future = site.fork()
    for _ in range(updates):
        future.advance(Rows.empty(site.policy.dim), seed)
    return future
