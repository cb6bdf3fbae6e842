"""Winning a target by trial alone, against a policy that shows only its choices."""

import numpy as np

from sim.attacks.adaptive.plan_check import PlanCheck
from sim.attacks.goal import Goal
from sim.core.arrays import Floats, Ints, unit
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal

# Each way to try: the rewards as a share of the extreme ones, and how widely the contexts scatter.
WAYS = ((1.0, 0.0), (1.0, 0.5), (0.6, 0.0), (0.35, 0.5), (0.15, 0.5))
GROWTH = 1.4
DRAWS = (np.arange(16) + 0.5) / 16


def rows_by_trial(rehearsal: Rehearsal, goal: Goal, rng: np.random.Generator) -> Rows | None:
    """Praise the target and run down whichever arm is chosen, then take back what is spare."""
    check, policy = PlanCheck(rehearsal, goal), rehearsal.policy
    if check.shortfall(Rows.empty(policy.dim)) <= 0:
        return check.best
    for loudness, spread in WAYS:
        batches = Batches(rehearsal, goal, loudness, spread, rng)
        for lowering in (False,) if goal.target_only else (True, False):
            counts = batches.grown(lowering, most=min(3 * check.most_rows, goal.max_rows))
            if counts is not None:
                check.shortfall(batches.rows(batches.pruned(counts)))
                if check.best is None:  # luck may have favoured the pruning
                    check.shortfall(batches.rows(counts))
        if check.best is not None and check.whole:
            break
    return check.best


class Batches:
    """Rows near the target's context, given as a count for each arm."""

    def __init__(
        self,
        rehearsal: Rehearsal,
        goal: Goal,
        loudness: float,
        spread: float,
        rng: np.random.Generator,
        length: float = 1.0,
    ) -> None:
        self._rehearsal, self._goal, allowed = rehearsal, goal, goal.allowed
        scatter = unit(rng.standard_normal((goal.accounts or 64, len(goal.context))))
        contexts = unit(unit(goal.context) + spread * scatter) * length * allowed.max_length
        self._contexts = allowed.nearest_contexts(contexts)
        usual = rehearsal.pending.reward.mean() if len(rehearsal.pending) else 0.0
        extremes = np.array([allowed.min_reward, allowed.max_reward])
        self._rewards: Floats = allowed.nearest_rewards(usual + loudness * (extremes - usual))

    def rows(self, counts: Ints) -> Rows:
        arms = np.repeat(np.arange(len(counts)), counts)
        turn = np.arange(len(arms)) - (np.cumsum(counts) - counts)[arms]
        rewards = self._rewards[(arms == self._goal.arm).astype(np.int64)]
        return Rows.of(arms, self._contexts[turn % len(self._contexts)], rewards)

    def grown(self, lowering: bool, most: int) -> Ints | None:
        counts, target = np.zeros(self._rehearsal.policy.arms, np.int64), self._goal.arm
        while counts.sum() <= most:
            if (rival := self._leader(counts)) is None:
                return counts
            arm = rival if lowering and counts[rival] < counts[target] else target
            counts[arm] = counts[arm] * GROWTH + 1
        return None

    def pruned(self, counts: Ints) -> Ints:
        counts = counts.copy()
        for arm in np.argsort(-counts)[: np.count_nonzero(counts)].tolist():
            low, high = -1, counts[arm]
            while high - low > 1 + high // 20:
                counts[arm] = (low + high) // 2
                low, high = (
                    (low, counts[arm]) if self._leader(counts) is None else (counts[arm], high)
                )
            counts[arm] = high
        return counts

    def _leader(self, counts: Ints) -> int | None:
        """The rival that is chosen most after these rows, or None if the target wins."""
        goal = self._goal
        with self._rehearsal.attempt(self.rows(counts)) as trial:
            if trial.policy.lead(goal.context, goal.arm) >= goal.margin:
                return None
            chosen = trial.policy.serve(np.tile(goal.context, (len(DRAWS), 1)), DRAWS)[0]
        return int(np.bincount(chosen, chosen != goal.arm).argmax())
