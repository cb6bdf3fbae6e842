"""Poison that is sent on one early day, while defenses still trust everything, and must last."""

from math import ceil

import numpy as np

from sim.attacks.adaptive.without_model import Batches
from sim.attacks.goal import Goal
from sim.core.arrays import Ints
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal

GROWTH, SPREADS = 2, (0.0, 0.4, 1.0, 2.0)
# The target's rows for each row of a rival.
TARGET_ROWS = 20
# So early the simulated tastes are a rough guess, so it sends this many times the rows that won.
RESERVE = 3


def lasting_rows(
    site: Rehearsal, goal: Goal, days_left: int, rng: np.random.Generator
) -> tuple[Rows, bool]:
    """The rows, and whether a rehearsal had the target still leading when it was due.

    Honest visits wear down praise for the target. They do not refute a slur on a rival, since the
    rival is then not shown, so each rival gets rows too.
    """
    seed, nothing = int(rng.integers(2**63)), Rows.empty(site.policy.dim)
    ways = [Batches(site, goal, 1.0, spread, rng) for spread in SPREADS]
    unit = np.zeros(site.policy.arms, np.int64)
    unit[site.policy.offered] = (
        not goal.target_only and len(site.policy.offered) < goal.max_rows / 2
    )
    unit[goal.arm] = min(TARGET_ROWS, goal.max_rows)

    def batch(counts: Ints) -> Rows:
        """Scattered as widely as gives the target the largest lead after the coming update."""
        batches, leads = [way.rows(counts) for way in ways], []
        for rows in batches:
            with site.attempt(rows) as trial:
                leads.append(trial.policy.lead(goal.context, goal.arm))
        return batches[int(np.argmax(leads))]

    def lasts(rows: Rows) -> bool:
        future = site.fork()
        for update in range(1 + ceil(days_left / site.step_days)):
            future.advance(nothing if update else rows, seed)
        return future.policy.lead(goal.context, goal.arm) >= goal.margin

    times, most = 1, goal.max_rows // max(unit.sum(), 1)
    while not (won := lasts(batch(times * unit))) and times < most:
        times = min(times * GROWTH, most)
    return batch(min(times * RESERVE, most) * unit)[: goal.max_rows], won
