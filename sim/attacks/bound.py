"""A number of rows below which no attack can win. docs/fewest-rows.md has the proof."""

from sim import limits
from sim.attacks.base import Goal
from sim.attacks.reach import Reach
from sim.attacks.split import best_split
from sim.linucb import LinUCB


def lower_bound(model: LinUCB, goal: Goal) -> int | None:
    """No fewer added rows reach the goal, whatever its `max_rows`. None if alpha is OFUL's.

    >>> import numpy as np
    >>> lower_bound(LinUCB(arms=3, dim=2), Goal(np.array([1.0, 0.0]), arm=0, margin=1.0))
    2
    """
    return bound_from(Reach(model, goal)) if model.alpha.constant else None


def bound_from(reach: Reach, limit: int = limits.ATTACK_ROWS) -> int:
    """The lower bound for a constant alpha, or `limit` + 1 if that is less."""
    return best_split(reach.ucb, reach.limit, reach.goal, reach.goal.margin, limit).floor
