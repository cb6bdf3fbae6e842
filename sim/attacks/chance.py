"""Attacks on a policy that draws its scores, where a win is a chance of over one half.

A planner knows how to make one score lead the others. It is asked to lift the target's predicted
reward above each rival's plus `caution` deviations of that rival's draw. More caution takes more
rows and gives a higher chance, so bisection finds the least that wins.
"""

from collections.abc import Callable
from dataclasses import replace

from sim.attacks.base import Plan
from sim.attacks.goal import WINNING_MARGIN, Goal
from sim.linucb import Rows
from sim.policies.base import Capability, SitePolicy

# Even the highest of a million normal draws is usually within this many deviations.
MOST_CAUTION = 5.5
HALVINGS = 8
# Large plans are slow to make, so the search ends once it could save under this share of one.
LARGE_PLAN, LEAST_SAVING = 1000, 0.15

Planner = Callable[[Goal], Rows | None]


def plan_for_policy(policy: SitePolicy, goal: Goal, planner: Planner) -> Plan | None:
    """The planner's rows, for a policy with a ridge model that ranks its arms or draws."""

    def wins(rows: Rows) -> bool:
        with policy.supposing(rows) as poisoned:
            return poisoned.lead(goal.context, goal.arm) >= 2 * WINNING_MARGIN

    goal.check(policy.model)
    if not policy.can_be_won():
        return None
    if Capability.RANKING in policy.capabilities:
        rows = planner(goal)
    elif policy.lead(goal.context, goal.arm) >= WINNING_MARGIN:
        rows = Rows.empty(policy.dim)
    else:
        rows = least_cautious(goal, planner, wins)
    return None if rows is None else Plan(rows)


def least_cautious(goal: Goal, planner: Planner, wins: Callable[[Rows], bool]) -> Rows | None:
    """The fewest rows that win, of those that the planner gives at the cautions tried."""
    best, low, high, too_few = None, 0.0, MOST_CAUTION, 0
    for halving in range(HALVINGS + 1):
        caution = (low + high) / 2 if halving else 0.0
        limit = goal.max_rows if best is None else len(best)
        rows = planner(replace(goal, own_bonus=0.0, rival_bonus=caution, max_rows=limit))
        if rows is not None and not wins(rows):
            low, too_few = caution, len(rows)
        elif not halving:
            return rows
        else:
            best, high = best if rows is None else rows, caution
        if best and len(best) > LARGE_PLAN and too_few > (1 - LEAST_SAVING) * len(best):
            break
    return best
