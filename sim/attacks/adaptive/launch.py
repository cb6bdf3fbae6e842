"""Poison that is sent on one early day, while defenses still trust everything, and must last."""

from math import ceil

import numpy as np

from sim.attacks.adaptive.without_model import Batches
from sim.attacks.goal import Goal
from sim.core.arrays import Ints
from sim.linucb import Rows
from sim.policies.base import Capability, SitePolicy
from sim.training.rehearsal import Rehearsal

GROWTH = 2
# How widely the contexts scatter, and how long they are.
SHAPES = ((0.0, 1.0), (1.0, 1.0), (0.0, 0.4), (1.0, 0.4), (0.0, 0.15), (1.0, 0.15))
# The target's rows for each row of a rival.
TARGET_ROWS = 20
# So early the simulated tastes are a rough guess, so it sends this many times the rows that won.
RESERVE = 3


def lasting_rows(
    site: Rehearsal, goal: Goal, days_left: int, rng: np.random.Generator
) -> tuple[Rows, bool]:
    """The rows, and whether a rehearsal had the target still clearly leading when it was due.

    Honest visits wear down praise for the target. They do not refute a slur on a rival, since the
    rival is then not shown, so each rival gets rows too.
    """
    seed, nothing = int(rng.integers(2**63)), Rows.empty(site.policy.dim)
    ways = [Batches(site, goal, 1.0, spread, rng, length) for spread, length in SHAPES]
    unit = np.zeros(site.policy.arms, np.int64)
    unit[site.policy.offered] = (
        not goal.target_only and len(site.policy.offered) < goal.max_rows / 2
    )
    unit[goal.arm] = min(TARGET_ROWS, goal.max_rows)

    def batch(counts: Ints) -> Rows:
        """In the shape that gets most pull at the target's context in, since that is what lasts."""
        batches, pulls = [way.rows(counts) for way in ways], []
        for rows in batches:
            with site.attempt(rows) as trial:
                counted = trial.weight * trial.passed * (rows.arm == goal.arm)
            pulls.append(counted @ rows.context @ goal.context)
        return batches[int(np.argmax(pulls))]

    def later(rows: Rows) -> SitePolicy:
        future = site.fork()
        for update in range(1 + ceil(days_left / site.step_days)):
            future.advance(nothing if update else rows, seed)
        return future.policy

    times, most = 1, goal.max_rows // max(unit.sum(), 1)
    while times < most and later(batch(times * unit)).lead(goal.context, goal.arm) < goal.margin:
        times = min(times * GROWTH, most)
    rows = batch(min(times * RESERVE, most) * unit)[: goal.max_rows]
    policy = later(rows)
    return rows, policy.lead(goal.context, goal.arm) >= goal.margin + _doubt(policy, goal)


def _doubt(policy: SitePolicy, goal: Goal) -> float:
    """The real arms will turn out to differ by about as much again as the simulated ones."""
    if Capability.RANKING not in policy.capabilities:
        return 0.0
    return float(np.std(goal.scores(policy.model)[policy.offered]))
