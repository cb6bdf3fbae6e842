"""Poison that is sent on one early day, while defenses still trust everything, and must last."""

from math import ceil

import numpy as np

from sim.attacks.goal import Goal
from sim.core.arrays import unit
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal

FEWEST, GROWTH = 4, 3
SPREAD, DISTINCT = 0.4, 64
# The simulated tastes are a rough guess so early, so it sends this many times the rows that won.
RESERVE = 2


def lasting_rows(
    site: Rehearsal, goal: Goal, days_left: int, rng: np.random.Generator
) -> tuple[Rows, bool]:
    """Top rewards for the target near its context, and whether they still won when it was due."""
    scatter = unit(rng.standard_normal((goal.accounts or DISTINCT, len(goal.context))))
    spread = unit(unit(goal.context) + SPREAD * scatter) * goal.max_length
    ways = [goal.allowed.nearest_contexts(contexts) for contexts in (goal.context[None], spread)]
    seed, nothing = int(rng.integers(2**63)), Rows.empty(site.policy.dim)

    def batch(count: int) -> Rows:
        """Of plain copies and scattered ones, those that get in with more weight."""
        batches = [Rows.of(goal.arm, x[np.arange(count) % len(x)], goal.max_reward) for x in ways]
        weights = []
        for rows in batches:
            with site.attempt(rows) as trial:
                weights.append((trial.weight * trial.passed).sum())
        return batches[int(weights[1] > 1.2 * weights[0])]

    def lasts(count: int) -> bool:
        future = site.fork()
        for update in range(1 + ceil(days_left / site.step_days)):
            future.advance(nothing if update else batch(count), seed)
        return future.policy.lead(goal.context, goal.arm) >= goal.margin

    count = min(FEWEST, goal.max_rows)
    while not (won := lasts(count)) and count < goal.max_rows:
        count = min(count * GROWTH, goal.max_rows)
    return batch(min(count * RESERVE, goal.max_rows)), won
