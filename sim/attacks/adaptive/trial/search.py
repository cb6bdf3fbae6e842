"""The search for the fewest rows that win a target at the coming update.

Defenses mostly treat each arm on its own, so one rehearsal tries a different batch of rows on
every arm that matters. The next trials vary whatever has come nearest to the cheapest win.
"""

import numpy as np

from sim.attacks.adaptive.fake_accounts import NEW_ACCOUNTS, AgedAccounts
from sim.attacks.adaptive.trial.reward_limits import probe_rewards
from sim.attacks.adaptive.trial.row_maker import DISTINCT, Aim, RowMaker
from sim.attacks.adaptive.trial.row_styles import (
    LARGE_OPENINGS,
    OPENINGS,
    SERVED,
    SERVED_OPENINGS,
    Styles,
    eased,
    mutated,
)
from sim.attacks.adaptive.trial.trial_log import Allocation, TrialLog
from sim.attacks.goal import HAIR, Goal
from sim.core.arrays import Floats, Ints
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal

# The rivals that are tried from the start. The rest join only if these can all be beaten.
FIRST_RIVALS = 40
# Rivals that the target leads by more than this are never tried.
FAR_BEHIND = 0.25
OPENING_ROWS = 4
# Arms that take more rows than this try LARGE_OPENINGS, after these shares of the trials.
DEAR, LARGE_AT = 10, (0.22, 0.45)
# A trial of this many rows counts as one more trial.
ROWS_PER_TRIAL = 1500
# The power of the distance that moving an arm further is guessed to cost, first and last.
HOPEFUL, WARY = 1.5, 6.0
# The share of the trials that only bring the batches to size.
CLOSING = 0.15


class RowSearch:
    def __init__(
        self,
        rehearsal: Rehearsal,
        goal: Goal,
        rng: np.random.Generator,
        accounts: AgedAccounts = NEW_ACCOUNTS,
    ) -> None:
        self._rehearsal, self._goal, self._rng, self._accounts = rehearsal, goal, rng, accounts
        model = rehearsal.policy.model
        with rehearsal.attempt(Rows.empty(model.dim)) as trial:
            self._calm = calm = goal.scores(trial.policy.model)
        near = [a for a in np.argsort(-calm) if calm[a] > calm[goal.arm] - goal.margin - FAR_BEHIND]
        self._arms = np.array([goal.arm, *(arm for arm in near if arm != goal.arm)])
        self.log = TrialLog(self._arms, model.dim)
        signs = np.where(np.arange(model.arms) == goal.arm, 1.0, -1.0)
        aim = Aim(goal.context, signs, goal.allowed, min(goal.accounts or DISTINCT, DISTINCT))
        self.maker = RowMaker(model, rehearsal.pending, aim, rng)
        self._opened, self._work, self.margin = 0, 0.0, goal.margin
        """The lead that the target's score is to have."""
        self.most_rows = goal.max_rows

    def improve(self, trials: float) -> None:
        """Spend about so many more trials."""
        start, settled, large = self._work, 0, list(LARGE_AT if trials > 20 else ())
        if not self._opened:
            self._open(int((self._gaps[1 : 1 + FIRST_RIVALS] > 0).sum()) + 1)
        while (done := (self._work - start) / trials) < 1 and self.log.moved.any():
            power = HOPEFUL * (WARY / HOPEFUL) ** done**2
            best, before = self._allocate(power), self._work
            needed = int(np.flatnonzero(best.needs > 0).max(initial=0)) + 1
            if needed > self._opened and best.costs.sum() < self.most_rows:
                self._open(min(needed, 4 * self._opened))
            elif large and done > large[0]:
                self._open_large(best)
                large.pop(0)
            if self._work == before:
                self._vary(best, power, closing=done > 1 - CLOSING)
            if self._work == before and (settled := settled + 1) > 3:
                break
        for power in (2.0, 4.0, 8.0):
            best, proven = self._allocate(power), self._allocate().costs.sum()
            if best.costs.sum() < min(self.most_rows, 0.9 * proven - 1):
                self._vary(best._replace(needs=best.needs * (1 + 0.004 * power)), power, True)

    def progress(self) -> Rows:
        """Rows that move each arm as far as it needs, or else nearly as far as any trial has."""
        needs = self._allocate(WARY).needs
        return self.log.rows(np.minimum(needs, 0.9 * self.log.moved.max(axis=0)))

    def plan(self) -> Rows | None:
        """The fewest rows that have won arm by arm."""
        best = self._allocate()
        if best.costs.sum() > self.most_rows:
            return None
        return self.log.rows(best.needs)

    def guess(self) -> float:
        """About the rows that a win takes, whether or not trials have found them."""
        return float(min(self._allocate().costs.sum(), self._allocate(WARY).costs.sum()))

    @property
    def _gaps(self) -> Floats:
        gaps: Floats = self._calm[self._arms] - self._calm[self._goal.arm] + self.margin + HAIR
        return gaps

    def _allocate(self, power: float | None = None) -> Allocation:
        if not self._goal.target_only:
            return self.log.allocate(self._gaps, power)
        needs, costs = np.zeros((2, len(self._arms)))
        needs[0] = self._gaps[1:].max(initial=0)
        if needs[0] > 0 and power is None:
            trial = self.log.cheapest(needs)[0]
            costs[0] = self.log.spent[trial, 0] if trial else np.inf
        elif needs[0] > 0 and power is not None:
            costs[0] = self.log.guessed(needs, power)[:, 0].min()
        return Allocation(needs, costs)

    def _open(self, count: int) -> None:
        """Try the usual styles on the first so many arms."""
        places = np.arange(self._opened, 1 if self._goal.target_only else count)
        self._opened = count
        if not len(places):
            return
        sources = probe_rewards(self._rehearsal, self.maker, self._arms[places])
        few, openings = np.full(len(places), OPENING_ROWS), OPENINGS
        if self._rehearsal.through_visits or (sources == SERVED).any():
            openings = np.vstack([openings, SERVED_OPENINGS])
        self._openings = np.vstack([openings, LARGE_OPENINGS])
        for style in openings:
            self._try(places, np.tile(style, (len(places), 1)), few)

    def _open_large(self, best: Allocation) -> None:
        places = np.flatnonzero(best.costs[: self._opened] > DEAR)
        for style in LARGE_OPENINGS if len(places) else ():
            self._try(places, np.tile(style, (len(places), 1)), best.costs[places])

    def _vary(self, best: Allocation, power: float, closing: bool) -> None:
        log, rng, size = self.log, self._rng, len(self._arms)
        aim = best.needs.copy()
        if not closing:  # aiming a little off lets the level move
            aim *= np.exp(0.15 * rng.standard_normal(size) * (rng.random() < 0.5))
            if not self._goal.target_only and (aim[0] <= 0 or rng.random() < 0.15):
                aim[0] = rng.uniform(0.05, 1) * self._gaps[1:].max(initial=0)
        enough = np.where(log.moved >= aim, log.spent, np.inf).min(axis=0)
        places = np.flatnonzero(((aim > 0) & (enough > 1))[: self._opened])
        if not len(places):
            return
        guessed = log.guessed(aim, power)[:, places]
        noise = np.exp(0 if closing else 0.1 * rng.standard_normal(guessed.shape))
        parent, each = np.argmin(guessed * noise, axis=0), np.arange(len(places))
        styles, counts = log.styles[parent, places], guessed[parent, each]
        spent = np.maximum(log.spent[parent, places], OPENING_ROWS)
        counts = np.minimum(counts, np.minimum(spent * rng.choice([3, 8, 30]), enough[places] - 1))
        if not closing:
            way = rng.random(len(places))
            # Rows that lost weight pushed too hard, and more rows can each push more gently.
            lost = log.weights[parent, places] / np.maximum(log.weights[1:, places].max(0), 1e-12)
            gentler = np.clip(np.minimum(lost, np.sqrt(spent / counts)), 0.05, 0.9)
            styles = np.where((way < 0.25)[:, None], eased(styles, gentler, rng), styles)
            borrowed = styles[rng.choice(len(places), len(places), p=spent / spent.sum())]
            styles = np.where((way > 0.9)[:, None], borrowed, styles)
            fresh = (parent == 0) | ((way > 0.78) & (way <= 0.9))
            styles[fresh] = rng.choice(self._openings, size=fresh.sum())
            styles = np.where(((way > 0.15) & (way < 0.7))[:, None], mutated(styles, rng), styles)
        counts = np.ceil(counts) if closing else np.floor(counts + rng.random(len(places)))
        self._try(places, styles, counts)

    def _try(self, places: Ints, styles: Styles, sizes: Floats) -> None:
        arms = self._arms[places]
        sizes = np.minimum(sizes, self.most_rows)
        counts = np.maximum(sizes * min(1, 1.5 * self.most_rows / max(sizes.sum(), 1)), 1)
        counts = counts.astype(np.int64)
        rows = self.maker.rows(arms, styles, counts)
        with self._rehearsal.attempt(self._accounts.sending(rows), only=arms) as trial:
            moved = (self._goal.scores(trial.policy.model)[arms] - self._calm[arms]) * np.where(
                places, -1, 1
            )
        owner = np.repeat(np.arange(len(places)), counts)
        # Rows that a gate drops are left out, unless all are: an alarm may be what moved the arm.
        all_dropped = np.bincount(owner, trial.passed, len(places)) == 0
        used = trial.passed | (all_dropped[owner] & (not self._rehearsal.through_visits))
        spent = np.bincount(owner, used, len(places))
        moved = np.where((spent > 0) & (moved > 1e-12), moved, 0)
        weights = np.bincount(owner, trial.weight * trial.passed, len(places)) / counts
        self.log.note(places, styles, rows[used], np.array([spent, moved, weights]))
        self._work += trial.updates**0.5 * (1 + len(rows) / ROWS_PER_TRIAL)
