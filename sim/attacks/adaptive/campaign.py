"""An attack with days to spare: it rehearses those days, and prepares only where that pays."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from sim.attacks.adaptive.fake_accounts import NEW_ACCOUNTS, AgedAccounts, rows_per_account
from sim.attacks.adaptive.last_update import LastUpdate
from sim.attacks.adaptive.preparation import Ageing, Decoys, Instalments, Preparation, gap_to_close
from sim.attacks.goal import Goal
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal

# No preparation can save much on a win of this many rows.
CHEAP = 6
# An attack of more rows than DEAR chooses again so many updates before the last.
DEAR, SECOND_THOUGHTS = 12, (3, 1)
# Rehearsals aim further by this share of the gap, since the real one may turn out larger.
HEDGE = 0.15
# What a preparation must save in rehearsal, as a share of its cost, at a caution of 1.
DOUBT = 0.4
# Decoys for each honest row: on one day to feign a change, and on many to inflate the noise.
FEIGNING, INFLATING = (0.15, 0.24, 0.3, 0.37, 0.5), 0.06
INFLATING_UPDATES = 12


class Campaign:
    """One target's preparations."""

    def __init__(self, effort: int, caution: float, rng: np.random.Generator, number: int) -> None:
        """`number` keeps its accounts apart from other campaigns'."""
        self._effort, self._rng, self._first_account = max(effort // 8, 4), rng, number << 20
        self._edge, self._seed = 1 + DOUBT / caution, int(rng.integers(2**63))
        self._chosen: list[Preparation] = []
        self._next_choice, self._hedge = np.inf, 0.0

    @property
    def accounts(self) -> AgedAccounts:
        return _accounts(self._chosen)

    def today(self, site: Rehearsal, goal: Goal, days_left: int) -> Rows:
        left = ceil(days_left / site.step_days)
        if left <= self._next_choice:
            self._chosen, rows = self._choose(site, goal, left)
            self._next_choice = self._choose_again(left, rows)
        hedged = replace(goal, margin=goal.margin + self._hedge)
        return self._rows(self._chosen, site, hedged, left)

    def _choose_again(self, left: int, rows: float) -> int:
        """When to choose anew: just before the plan starts, or else once it has sent its rows."""
        if self._chosen and _start(self._chosen) < left:
            return _start(self._chosen)
        if rows <= DEAR or self.accounts.count:
            return 0
        done = min([left, *(each.updates[-1] for each in self._chosen)])
        chances = SECOND_THOUGHTS[-1:] if self._chosen else SECOND_THOUGHTS
        return next((update for update in chances if update < done), 0)

    def _choose(self, site: Rehearsal, goal: Goal, lead: int) -> tuple[list[Preparation], float]:
        """Add whichever preparation saves most, then one of another kind if that saves more."""
        future, starts = site.fork(), {lead: site}
        wanted = {each.updates[0] for each in self._options(site, goal, lead, goal.max_rows)}
        for left in reversed(range(lead)):
            future.advance(Rows.empty(site.policy.dim), self._seed)
            if left in wanted:
                starts[left] = future.fork()
        self._hedge = HEDGE * max(gap_to_close(future, goal), 0)
        goal = replace(goal, margin=goal.margin + self._hedge)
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
                    thrifty = replace(goal, max_rows=int(min(bar + 1, goal.max_rows)))
                    tried.append((self._total(starts[first].fork(), thrifty, plan, first), option))
            tried.sort(key=lambda pair: pair[0])
            if not tried or tried[0][0] * self._edge >= least:
                break
            # Only the best of each other kind is worth adding, and only if it helped alone.
            useful = {
                type(option): option
                for total, option in reversed(tried)
                if total < least / self._edge
            }
            least, chosen = tried[0][0], [*chosen, tried[0][1]]
            options = [option for kind, option in useful.items() if kind is not type(chosen[-1])]
        return chosen if least < 2 * goal.max_rows else [], least

    def _options(
        self, site: Rehearsal, goal: Goal, lead: int, rows: float
    ) -> Iterator[Preparation]:
        """`rows` is about what the attack takes with none. The quickest to rehearse come first."""
        if visits := len(site.pending):
            for share in FEIGNING if lead == 1 else FEIGNING[-1:]:
                yield Decoys((1,), ceil(share * visits), both_ways=False)
        if lead > 3:  # a young site trusts more, and may keep what it has taken in
            yield from (Instalments((lead,), self._effort, parts) for parts in (0.0, -0.4))
        yield Instalments((3, 2, 1)[-lead:], self._effort)
        if lead > 3:
            for sends in (2, 4) if lead > 14 else (3,):
                days = np.unique(np.linspace(lead, 0, sends + 1).astype(np.int64))[:0:-1]
                yield Instalments(tuple(days.tolist()), self._effort)
        if not visits:
            return
        daily = range(min(lead, INFLATING_UPDATES), 0, -1)
        if len(daily) > 1:
            yield Decoys(tuple(daily), ceil(INFLATING * visits), both_ways=True)
        each, newcomer = rows_per_account(site)
        if 0 < newcomer < 0.9:
            record = int(min(each, lead, ceil(2 / newcomer)))
            opened = AgedAccounts(max(1, int(rows * newcomer / each)), each, self._first_account)
            yield Ageing((record,), opened, record)

    def _total(self, site: Rehearsal, goal: Goal, plan: list[Preparation], first: int) -> float:
        """About the rows of a whole attack that follows this plan. It uses the rehearsal up."""
        spent = 0
        for left in range(first, 0, -1):
            rows = self._rows(plan, site, replace(goal, max_rows=goal.max_rows - spent), left)
            site.advance(rows, self._seed)
            if (spent := spent + len(rows)) >= goal.max_rows:
                return np.inf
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
