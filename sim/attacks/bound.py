"""A number of rows below which no attack can win. docs/fewest-rows.md has the proof."""

from dataclasses import replace

import numpy as np

from sim.attacks.cheapest.allocation import bound_from
from sim.attacks.cheapest.ceiling import Ceiling
from sim.attacks.goal import WINNING_MARGIN, Goal
from sim.core.errors import InputError
from sim.linucb import LinUCB
from sim.policies.base import Capability, SitePolicy


def lower_bound(model: LinUCB, goal: Goal) -> int | None:
    """No fewer added rows can succeed. None if alpha is OFUL's.

    Success takes a lead of WINNING_MARGIN, so a goal that aims higher does not raise the bound.
    A target that can never win raises InputError, which says why.

    >>> lower_bound(LinUCB(arms=3, dim=2), Goal(np.array([1.0, 0.0]), arm=0))
    1
    """
    goal.check(model)
    if reason := why_unwinnable(model, goal):
        raise InputError(f"Arm {goal.arm} can never win here: {reason}.")
    if not model.alpha.constant:
        return None
    return bound_from(Ceiling(model, replace(goal, margin=min(goal.margin, WINNING_MARGIN))))


def why_unwinnable(model: LinUCB, goal: Goal) -> str | None:
    """Why no rows at all can make the target win, where that is plain without a search."""
    if not model.offered[goal.arm]:
        return "it is not on offer"
    if model.offered.sum() > 1 and not np.any(goal.context):
        return "every arm scores 0 at a context of zeros, whatever it learns"
    if not goal.max_length > 0 and goal.lead(model) < min(goal.margin, WINNING_MARGIN):
        return "fake contexts must have length 0, and such rows change nothing"
    return None


def needed_to_win(policy: SitePolicy, goal: Goal) -> Goal | None:
    """A lead that every win under this policy has, or None if there is none to prove a bound by."""
    if Capability.RIDGE not in policy.capabilities or why_unwinnable(policy.model, goal):
        return None
    if not policy.can_be_won():
        return None
    if Capability.RANKING not in policy.capabilities:
        # An arm that beats a rival's normal draw more often than not has the higher mean.
        return replace(goal, margin=0.0, own_bonus=0.0, rival_bonus=0.0)
    constant = policy.model.alpha.constant
    return replace(goal, margin=min(goal.margin, WINNING_MARGIN)) if constant else None
