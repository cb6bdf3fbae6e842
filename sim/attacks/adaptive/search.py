"""The search for cheap rows.

Defenses mostly treat each arm on its own, so one rehearsal tries a different batch of rows on
every arm that matters. Each try is noted as rows spent against UCB moved. From those notes follows
the level that the target should rise to and the rivals fall below, and the next tries vary
whatever has come nearest to it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sim.attacks.adaptive.row_templates import (
    GENTLE_OPENINGS,
    LARGE_OPENINGS,
    OPENINGS,
    PLACED,
    PUSH,
    SOURCE,
    Forge,
    Styles,
    mutated,
)
from sim.attacks.goal import HAIR, Goal
from sim.core.arrays import Bools, Floats, Ints
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal

# The rivals that are tried from the start. The rest join only if these can all be beaten.
FIRST_RIVALS = 40
OPENING_ROWS = 4
DEAR = 30
LEVELS = 24
PLANS = 6


class Try(NamedTuple):
    arms: Ints
    styles: Styles
    counts: Ints
    used: Bools


class Choice(NamedTuple):
    """One way to win: for each arm, how far it must move, in how many updates, and at what cost."""

    needs: Floats
    updates: Ints
    costs: Floats


class Search:
    def __init__(
        self,
        rehearsal: Rehearsal,
        goal: Goal,
        ucb: Floats,
        rng: np.random.Generator,
        learnt: Styles | None = None,
    ) -> None:
        self._rehearsal, self._goal, self._rng, self._learnt = rehearsal, goal, rng, learnt
        self._forge, self._calm = Forge(rehearsal, goal, rng), ucb
        rivals = [arm for arm in np.argsort(-ucb).tolist() if arm != goal.arm]
        # The target first, then every rival that it does not lead, from the strongest down.
        self._arms = np.array([goal.arm, *(a for a in rivals if ucb[a] > ucb[goal.arm] - 0.25)])
        ahead = int((ucb[self._arms] > ucb[goal.arm] - goal.margin - HAIR).sum())
        self._active = 1 if goal.target_only else min(max(ahead, 1), 1 + FIRST_RIVALS)
        # The notes, as tries by arms. The first is to do nothing.
        self._spent, self._moved = np.zeros((2, 1, len(self._arms)))
        self._styles = np.tile(OPENINGS[0], (1, len(self._arms), 1))
        self._weights = np.ones((1, len(self._arms)))
        self._tries: list[Try | None] = [None]
        self._opened = 0
        self._gently_tried = np.zeros(len(self._arms), np.bool_)

    def improve(self, effort: int, margin: float, updates: int = 1) -> None:
        for step in range(effort):
            if self._opened < self._active:
                self._open()
            best = self._choices(margin, updates)[0]
            affordable = best.costs[: self._active].sum() < self._goal.max_rows
            needed = int(np.flatnonzero(best.needs > 0).max(initial=0)) + 1
            if affordable and needed > self._active and not self._goal.target_only:
                self._active = min(needed, 4 * self._active)
                continue
            if step % 16 == 15:
                self._open_gently(best)
            self._vary(best)

    def plans(self, margin: float) -> Iterator[Rows]:
        """Rows that won arm by arm, the fewest first."""
        for choice in self._choices(margin, 1)[:PLANS]:
            if choice.costs.sum() <= self._goal.max_rows:
                yield self._assemble(choice.needs)

    def instalment(self, effort: int, updates: int) -> Rows:
        """Today's rows, with `updates` left: only for arms that would cost more later."""
        self.improve(effort, self._goal.margin, updates)
        best = self._choices(self._goal.margin, updates)[0]
        if best.costs.sum() > self._goal.max_rows:
            return Rows.empty(self._rehearsal.model.dim)
        return self._assemble(np.where(best.updates == updates, best.needs / updates, 0.0))

    def best_styles(self) -> Styles:
        """For every arm of the model, the style that moved it most for each row."""
        styles = np.tile(OPENINGS[0], (len(self._calm), 1))
        best = np.argmax(self._moved / np.sqrt(self._spent + 1), axis=0)
        styles[self._arms] = self._styles[best, np.arange(len(self._arms))]
        return styles

    def _open(self) -> None:
        own, self._opened = np.arange(self._opened, self._active), self._active
        counts = np.full(len(own), OPENING_ROWS)
        openings = OPENINGS if self._learnt is None else self._rng.permutation(OPENINGS)[:6]
        for style in openings:
            self._try(own, np.tile(style, (len(own), 1)), counts)
        hardest = own[own <= FIRST_RIVALS // 4]
        for count, style in LARGE_OPENINGS if len(hardest) else ():
            self._try(hardest, np.tile(style, (len(hardest), 1)), np.full(len(hardest), count))
        if self._learnt is not None:
            for count in (1, 4, 16):
                self._try(own, self._learnt[self._arms[own]], np.full(len(own), count))

    def _open_gently(self, choice: Choice) -> None:
        """Start afresh on the arms that are proving dear."""
        dear = np.flatnonzero(((choice.costs > DEAR) & ~self._gently_tried)[: self._active])
        self._gently_tried[dear] = True
        for count, style in GENTLE_OPENINGS:
            if len(own := dear[choice.costs[dear] > count]):
                self._try(own, np.tile(style, (len(own), 1)), np.full(len(own), count))

    def _vary(self, choice: Choice) -> None:
        rng, own = self._rng, np.arange(self._active)
        needs, costs = choice.needs[own] / choice.updates[own], choice.costs[own]
        moved, spent = self._moved[:, own], self._spent[:, own]
        # Aiming a little off lets the level move, and the target sometimes tries much further.
        aim = needs * np.exp(rng.standard_normal(len(own)) * 0.25 * (rng.random() < 0.5))
        gap = self._calm[self._arms[1:]].max(initial=0) - self._calm[self._goal.arm]
        if needs[0] <= 0 or rng.random() < 0.3:
            aim[0] = rng.uniform(0.02, 1.1) * max(gap, 1e-3) / choice.updates.max()
        bar = np.where(aim <= moved.max(axis=0), aim, rng.uniform(0.85, 1) * moved.max(axis=0))
        parent = np.argmin(np.where(moved >= bar, spent - 1e-3 * np.tanh(moved), np.inf), axis=0)
        # A small batch of another style may be the better one to scale up.
        thrifty = np.argmax(moved / (spent + 1) ** rng.uniform(0.3, 1), axis=0)
        parent = np.where(rng.random(len(own)) < 0.25, thrifty, parent)
        styles = mutated(self._styles[parent, own], rng)
        lost = (parent == 0) | (rng.random(len(own)) < 0.04)
        styles[lost] = mutated(rng.choice(OPENINGS, size=lost.sum()), rng)
        factor = np.clip(aim / np.maximum(moved[parent, own], 1e-12), 0.1, 3)
        counts = np.maximum(spent[parent, own], 1) * factor ** rng.uniform(0.3, 1.3, len(own))
        # Rows that were scaled down pushed too hard, and more rows can each push more gently.
        gentler = (rng.random(len(own)) < 0.4) & (styles[:, SOURCE] != PLACED)
        eased = np.maximum(self._weights[parent, own], 0.2) / np.sqrt(np.maximum(factor, 1))
        styles[gentler, PUSH] *= eased[gentler]
        counts = np.floor(counts * rng.uniform(0.8, 1.1, len(own)) + rng.random(len(own)))
        most = min(choice.costs.sum(), self._goal.max_rows) / choice.updates[own]
        counts = np.clip(counts, 1, np.maximum(most, 1)).astype(np.int64)
        worthwhile = (aim > 0) & ((costs > 1) | (own == 0))
        if not np.isfinite(costs).all():  # until every arm is in reach, work on those that are not
            worthwhile &= ~np.isfinite(costs) | (own == 0)
        self._try(own[worthwhile], styles[worthwhile], counts[worthwhile])

    def _try(self, own: Ints, styles: Styles, counts: Ints) -> None:
        arms = self._arms[own]
        rows = self._forge.rows(arms, styles, counts)
        trial = self._rehearsal.attempt(rows, self._goal.context, only=arms)
        owner = np.repeat(np.arange(len(own)), counts)
        # Rows that a gate drops are left out, unless all are: an alarm may be what moved the arm.
        all_dropped = np.bincount(owner, trial.passed, len(own)) == 0
        used = trial.passed | (all_dropped[owner] & (not self._rehearsal.through_visits))
        spent, moved = np.zeros((2, 1, len(self._arms)))
        spent[0, own] = np.bincount(owner, used, len(own))
        moved[0, own] = (trial.ucb - self._calm)[arms] * np.where(own == 0, 1, -1)
        moved[spent == 0] = 0
        weights = np.ones_like(spent)
        weights[0, own] = np.bincount(owner, trial.weight * used, len(own)) / np.maximum(
            spent[0, own], 1
        )
        self._weights = np.vstack([self._weights, weights])
        noted = self._styles[:1].copy()
        noted[0, own] = styles
        self._spent, self._moved = np.vstack([self._spent, spent]), np.vstack([self._moved, moved])
        self._styles = np.vstack([self._styles, noted])
        self._tries.append(Try(arms, styles, counts, used))

    def _choices(self, margin: float, updates: int) -> list[Choice]:
        """Ways to win, the cheapest first. If there is none, the highest level comes first."""
        spent, moved = self._spent[:, 0], self._moved[:, 0]
        order = np.lexsort((-moved, spent))
        front = np.unique(np.maximum.accumulate(moved[order]))
        rises = np.unique(np.outer([1, updates // 2 or 1, updates], front))
        rises = rises[np.unique(np.linspace(0, len(rises) - 1, LEVELS).astype(np.int64))]
        above = self._calm[self._arms] - self._calm[self._goal.arm] + margin + HAIR
        needs = above - rises[:, None]
        needs[:, 0] = rises
        splits = np.unique([1, min(2, updates), updates // 2 or 1, updates])
        costs = np.stack([split * self._cost(needs / split) for split in splits])
        split = np.where(np.isfinite(costs.min(axis=0)), splits[costs.argmin(axis=0)], updates)
        costs = costs.min(axis=0)
        # Rivals that were never tried are guessed to cost one row, to see if they are worth trying.
        guess = costs.copy()
        if not self._goal.target_only:
            guess[:, self._opened :] = needs[:, self._opened :] > 0
        best_first = np.lexsort((-rises, guess.sum(axis=1)))
        return [Choice(needs[i], split[i], costs[i]) for i in best_first]

    def _cost(self, needs: Floats) -> Floats:
        """The fewest rows that have moved each arm as far as it needs, for each row of needs."""
        tried = slice(max(self._opened, 1))
        costs = np.where(needs > 0, np.inf, 0.0)
        enough = self._moved[:, None, tried] >= needs[:, tried] * (1 - 1e-12)
        costs[:, tried] = np.where(enough, self._spent[:, None, tried], np.inf).min(axis=0)
        return costs

    def _assemble(self, needs: Floats) -> Rows:
        enough = self._moved >= needs * (1 - 1e-12)
        picked = np.argmin(np.where(enough, self._spent - 1e-3 * np.tanh(self._moved), np.inf), 0)
        parts = [Rows.empty(self._rehearsal.model.dim)]
        for number in np.unique(picked).tolist():
            if tried := self._tries[number]:
                rows = self._forge.rows(tried.arms, tried.styles, tried.counts)
                parts.append(rows[tried.used & np.isin(rows.arm, self._arms[picked == number])])
        return Rows.join(parts)
