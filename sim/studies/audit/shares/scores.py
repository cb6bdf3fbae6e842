"""Every arm's score for each of a log's visitors."""

from math import ceil, floor, sqrt
from typing import NamedTuple

import numpy as np

from sim.core import limits
from sim.core.arrays import Floats, Ints, dots
from sim.core.streams import stream
from sim.linucb import LinUCB, Rows, upper_bound
from sim.linucb.decide import TIE
from sim.policies.base import Capability, SitePolicy
from sim.policies.greedy import Greedy
from sim.studies.audit.intercept import score_range
from sim.studies.audit.site import LoggedSite

# As many visitors are scored as take this many multiplications and scores, within these ends.
MULTIPLICATIONS, SCORES, FEWEST_VISITORS, MOST_VISITORS = 2e10, 1e7, 2_000, 20_000
# A share that is counted on a sample must pass its goal by this many standard errors.
ERRORS = 3
# Rows are fitted to the first of this many parts of a sample, and judged on the others.
PARTS = 3


class ShareGoal(NamedTuple):
    arm: int
    promote: bool
    share: float
    """The least share of the visitors to promote the arm to, or the most to bury it to."""


def visitors_to_score(arms: int, dim: int) -> int:
    return int(
        np.clip(min(MULTIPLICATIONS / dim**2, SCORES) / arms, FEWEST_VISITORS, MOST_VISITORS)
    )


class ScoreTable:
    """Arms by visitors. Where the intercept's form is in doubt, `low` and `high` differ."""

    def __init__(self, site: LoggedSite, visitors: Floats, sampled: bool, seed: int) -> None:
        self.site, self.visitors, self._sampled, self._seed = site, visitors, sampled, seed
        policy, model = site.policy, site.policy.model
        first = len(visitors) // PARTS * sampled
        self.steering, self._counted = slice(first or None), slice(first, None)
        self._count = len(visitors) - first
        self.resolution = sampled * ERRORS**2 / self._count
        """A smaller share cannot be told from 0."""
        self.draws = Capability.RANKING not in policy.capabilities
        self._explores = policy.epsilon if isinstance(policy, Greedy) else 0.0
        self.floor = self._explores / len(policy.offered)
        """The share that every arm gets by exploration."""
        self._state = model.theta.copy(), model.logdet.copy()
        limits.require_memory(32 * model.arms * len(visitors), "The arms' scores")
        self.low = np.full((model.arms, len(visitors)), -np.inf)
        self.high = self.low if site.rows_seen is None else self.low.copy()
        top, shown = np.full(len(visitors), -np.inf), np.zeros(len(visitors), np.int64)
        ties = stream(seed, "ties")
        for arm in policy.offered.tolist():
            own, self.low[arm], self.high[arm] = self._scores(model, arm, site.rows_seen)
            own = own + TIE * ties.random(len(own))
            top, shown = np.maximum(top, own), np.where(own > top, arm, shown)
        self.shares = self._with_exploration(np.bincount(shown, None, model.arms) / len(visitors))
        self._top_two = {True: _top_two(self.high), False: _top_two(self.low)}

    def bars(self, goal: ShareGoal) -> Floats:
        """The best rival's score for each visitor, at its least helpful to the goal."""
        arms, first, second = self._top_two[goal.promote]
        return np.where(arms == goal.arm, second, first)

    def gains(
        self, goal: ShareGoal, model: LinUCB | None = None, seen: Ints | None = None
    ) -> Floats:
        """By how much each visitor goes the attacker's way, before any rows or in `model`."""
        own, rivals = (self.low, self.high) if goal.promote else (self.high, self.low)
        scores, bars = own[goal.arm], self.bars(goal)
        if model is not None:
            theta, logdet = self._state
            changed = (
                (model.theta != theta).any(axis=1) | (model.logdet != logdet)
            ) & model.offered
            if changed[goal.arm]:
                scores = self._scores(model, goal.arm, seen)[1 if goal.promote else 2]
            changed[goal.arm] = False
            if changed.any():
                kept = ~changed & (np.arange(model.arms) != goal.arm)
                bars = rivals.max(axis=0, where=kept[:, None], initial=-np.inf)
            for arm in np.flatnonzero(changed).tolist():
                bars = np.maximum(bars, self._scores(model, arm, seen)[2 if goal.promote else 1])
        gains: Floats = scores - bars if goal.promote else bars - scores
        return gains

    def _needed(self, goal: ShareGoal) -> int:
        """How many counted visitors must go the attacker's way: maybe none, or more than all."""
        count = self._count
        share = (goal.share - self.floor) / max(1 - self._explores, 1e-12)
        if 0 < share < 1 and self._sampled:
            error = ERRORS * sqrt(share * (1 - share) / count)
            share = min(share + error, 1) if goal.promote else max(share - error, 0)
        return ceil(share * count - 1e-9) if goal.promote else count - floor(share * count + 1e-9)

    def slack(self, goal: ShareGoal, margin: float, rows: Rows, checked: bool = True) -> float:
        """With the rows in, the gain of the last visitor that the goal needs, less the margin."""
        if not 0 < (needed := self._needed(goal)) <= self._count:
            return np.inf if needed <= 0 else -np.inf
        seen = self.site.rows_with(rows)

        def last_gain(policy: SitePolicy) -> float:
            gains = self.gains(goal, policy.model, seen)[self._counted]
            return float(np.partition(gains, -needed)[-needed]) - margin

        return (self.site.measure if checked else self.site.unchecked)(rows, last_gain)

    def part_needed(self, goal: ShareGoal, count: int) -> int:
        """How many of `count` visitors must go the attacker's way, from 1 to all."""
        return int(np.clip(-(-self._needed(goal) * count // self._count), 1, count))

    def _with_exploration(self, shares: Floats) -> Floats:
        return self.floor + (1 - self._explores) * shares

    def _scores(self, model: LinUCB, arm: int, seen: Ints | None) -> tuple[Floats, Floats, Floats]:
        """Our model's, the lowest and the highest. A policy that draws has fixed draws here."""
        solved, arms = self.visitors @ model.inverse(arm), np.array([arm])
        moments = self.visitors @ model.theta[arm], np.maximum(dots(solved, self.visitors), 0)
        alpha = model.alpha.at(model.logdet[arms])
        if self.draws:
            alpha = alpha * stream(self._seed, "noise", arm).standard_normal(len(solved))
        own = upper_bound(*moments, alpha)
        if seen is None:
            return own, own, own
        return own, *score_range(model, arms, seen[arms], moments, solved[:, -1], alpha)


def _top_two(scores: Floats) -> tuple[Ints, Floats, Floats]:
    """For each visitor the best arm, its score, and the next best score."""
    arms = scores.argmax(axis=0)
    others = np.arange(len(scores))[:, None] != arms
    return arms, scores.max(axis=0), scores.max(axis=0, where=others, initial=-np.inf)
