"""A number of rows below which no attack can win. docs/fewest-rows.md has the proof."""

from dataclasses import replace

from sim.attacks.cheapest.allocation import bound_from
from sim.attacks.cheapest.ceiling import Ceiling
from sim.attacks.goal import WINNING_MARGIN, Goal
from sim.linucb import LinUCB


def lower_bound(model: LinUCB, goal: Goal) -> int | None:
    """No fewer added rows can succeed. None if alpha is OFUL's.

    Success takes a lead of WINNING_MARGIN, so a goal that aims higher does not raise the bound.

    >>> import numpy as np
    >>> lower_bound(LinUCB(arms=3, dim=2), Goal(np.array([1.0, 0.0]), arm=0))
    1
    """
    if not model.alpha.constant:
        return None
    return bound_from(Ceiling(model, replace(goal, margin=min(goal.margin, WINNING_MARGIN))))
