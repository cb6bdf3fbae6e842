"""Which arms are likely to be the cheapest to promote and to bury."""

import numpy as np

from sim.core.arrays import lengths
from sim.studies.audit.shares.scores import ScoreTable, ShareGoal

PROMOTED_SHARE = 0.2
# By default an arm is buried to this part of its present share, if a sample can show that.
BURIED_PART = 0.1
LISTED = 5
# An arm is worth burying if it has this part of an even share, and this many scored visitors.
WORTH_BURYING, FEWEST_SHOWS = 0.5, 10


def share_goal(table: ScoreTable, arm: int, promote: bool, share: float | None) -> ShareGoal:
    if share is None:
        earned = table.shares[arm] - table.floor
        buried = table.floor + max(BURIED_PART * earned, min(table.resolution, earned / 2))
        share = PROMOTED_SHARE if promote else float(buried)
    return ShareGoal(arm, promote, share)


def likely_cheapest(table: ScoreTable, share: float | None) -> list[ShareGoal]:
    """Arms to promote to the share that do not have it yet, and then arms to bury."""
    arms, shares = table.site.policy.offered.tolist(), table.shares
    least = table.floor + max(
        WORTH_BURYING / len(arms), FEWEST_SHOWS / len(table.visitors), 2 * table.resolution
    )
    promoted = [share_goal(table, arm, True, share) for arm in arms]
    groups = (
        [goal for goal in promoted if shares[goal.arm] < goal.share],
        [share_goal(table, arm, False, None) for arm in arms if shares[arm] >= least],
    )
    return [
        goal
        for goals in groups * (len(arms) > 1)
        for goal in sorted(goals, key=lambda goal: _rough_cost(table, goal))[:LISTED]
    ]


def _rough_cost(table: ScoreTable, goal: ShareGoal) -> float:
    """The gap to close, over how far one row can move the arm's score for the visitors at stake."""
    gains = table.gains(goal)
    needed = table.part_needed(goal, len(gains))
    last = np.partition(gains, -needed)[-needed]
    at_stake = table.visitors[(gains >= last) & (gains <= max(last, 0))]
    pull = lengths(table.site.policy.model.solve(at_stake.mean(axis=0), [goal.arm]))[0]
    return float(-last / max(pull, 1e-300))
