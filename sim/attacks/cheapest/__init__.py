"""The attack with the fewest rows."""

from dataclasses import replace

import numpy as np

from sim.attacks.base import Attack, Plan, Powers, View
from sim.attacks.cheapest.allocation import best_split, bound_from
from sim.attacks.cheapest.ceiling import Ceiling
from sim.attacks.goal import HAIR, Goal
from sim.attacks.paper.rounds import play_rounds
from sim.linucb import Rows
from sim.policies.base import Capability

# Extra leads to aim for, as parts of the largest UCB, should rounding undo a plan.
CUSHIONS = (0.0, 1e-9, 1e-6, 1e-3)


class Cheapest(Attack):
    """Gives each arm copies of its one best row, and splits them so that the total is least."""

    needs = Capability.RIDGE
    plans_win = True
    powers = Powers()

    def plan(self, view: View, goal: Goal) -> Plan | None:
        rows = cheapest_rows(Ceiling(view.model, goal))
        return None if rows is None else Plan(rows)


def cheapest_rows(ceiling: Ceiling) -> Rows | None:
    model, goal = ceiling.model, ceiling.goal
    best = _copies_that_win(ceiling)
    fewer = goal.max_rows if best is None else len(best) - 1
    if fewer < 0 or (model.alpha.constant and bound_from(ceiling, fewer) > fewer):
        return best
    # Not proven the least, so the paper's attacks may yet do better.
    for optimise in (True, False) if goal.max_reward else (False,):
        rows, won = play_rounds(model, replace(goal, max_rows=fewer), optimise)
        if won:
            best, fewer = rows, len(rows) - 1
    return best


def _copies_that_win(ceiling: Ceiling) -> Rows | None:
    goal = ceiling.goal
    for cushion in CUSHIONS:
        margin = goal.margin + HAIR + cushion * np.abs(ceiling.ucb[ceiling.model.offered]).max()
        split = best_split(ceiling.ucb, ceiling.reached, goal, margin, goal.max_rows).counts
        if split is None:
            return None
        counts = {arm: count for arm, count in split.items() if count}
        if not counts:
            return Rows.empty(ceiling.model.dim)
        contexts = [ceiling.context(arm, count) for arm, count in counts.items()]
        distinct = Rows.of(list(counts), contexts, goal.max_reward)
        rows = distinct[np.repeat(np.arange(len(counts)), list(counts.values()))]
        ucb = ceiling.ucb.copy()
        with ceiling.model.supposing(rows) as poisoned:
            ucb[distinct.arm] = poisoned.ucb(goal.context, distinct.arm)
        if ucb[goal.arm] - np.delete(ucb, goal.arm).max() >= goal.margin + HAIR / 2:
            return rows
    return None
