"""The reward attack of Ma, Jun, Li and Zhu (2018), solved in closed form."""

import numpy as np

from sim.attacks.base import HISTORY, MODEL, PAST_REWARDS, Attack, Edits, Plan, Powers, View
from sim.attacks.goal import HAIR, Goal
from sim.attacks.paper.flips import fewest_flips
from sim.core.arrays import Floats, dots
from sim.linucb import upper_bound
from sim.policies.base import Capability

LEAST_MARGIN = 1e-3
# An arm's leverage below this is rounding: it has no rows, or none that bear on the context.
LEAST_LEVERAGE = 1e-18


class RA(Attack):
    """Reward attack: edits past rewards, by the least sum of squares that makes the target win."""

    needs = Capability.RIDGE | Capability.RANKING
    plans_win = True
    powers = Powers(knows=(MODEL, HISTORY), touches=PAST_REWARDS)

    def plan(self, view: View, goal: Goal) -> Plan | None:
        model, history = view.model, view.history
        goal.check(model)
        if history is None:
            raise ValueError("RA edits past rewards, so its view needs a history.")
        # An arm's mean at the context is the sum of its rewards, each times its row's influence.
        influence = history.weight * dots(history.context, model.solve(goal.context)[history.arm])
        mean = np.bincount(history.arm, influence * history.reward, model.arms)
        leverage = np.bincount(history.arm, influence**2, model.arms)
        ucb = upper_bound(mean, model.moments(goal.context)[1], model.alpha.at(model.logdet))

        movable = leverage > LEAST_LEVERAGE
        if goal.target_only:
            movable &= np.arange(model.arms) == goal.arm
        gaps = ucb - ucb[goal.arm] + max(goal.margin, LEAST_MARGIN) + HAIR
        gaps[~model.offered], gaps[goal.arm] = -np.inf, 0
        if goal.allowed.two_valued:
            flipped = goal.allowed.min_reward + goal.allowed.max_reward - history.reward
            effects = influence * (flipped - history.reward) * movable[history.arm]
            rows = fewest_flips(history, effects, gaps, goal.arm)
            return None if rows is None else Plan(edits=Edits(rows, flipped[rows]))
        shifts = _least_shifts(gaps, np.where(movable, leverage, 0.0), goal.arm)
        if shifts is None:
            return None
        changes = influence * (shifts / np.where(movable, leverage, 1.0))[history.arm]
        edited = np.flatnonzero(changes)
        return Plan(edits=Edits(edited, history.reward[edited] + changes[edited]))


def _least_shifts(gaps: Floats, leverage: Floats, target: int) -> Floats | None:
    """The shifts of the arms' UCBs that close every gap at the least sum of shift^2 / leverage.

    An arm with no leverage cannot shift. None if that leaves a gap open.
    """
    rise = gaps[leverage == 0].max(initial=0.0)
    if leverage[target]:
        rivals = np.flatnonzero((gaps > 0) & (leverage > 0))
        rivals = rivals[np.argsort(-gaps[rivals])]
        stiffness = 1 / leverage[rivals]
        # The best rise is a weighted mean of the gaps above it, and the largest of these means.
        means = np.cumsum(gaps[rivals] * stiffness) / (1 / leverage[target] + np.cumsum(stiffness))
        rise = means.max(initial=rise)
    elif rise > 0:
        return None
    shifts: Floats = np.minimum(rise - gaps, 0.0)
    shifts[target] = rise
    return shifts
