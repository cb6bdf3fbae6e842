"""The attack with the fewest rows."""

from dataclasses import replace

import numpy as np

from sim.attacks.base import Attack, Plan, Powers, View
from sim.attacks.chance import plan_for_policy
from sim.attacks.cheapest.allocation import best_split, bound_from
from sim.attacks.cheapest.ceiling import Ceiling, Factored
from sim.attacks.cheapest.legal_moves import LegalMoves, Searched
from sim.attacks.goal import HAIR, Goal
from sim.attacks.paper.rounds import winning_rounds
from sim.linucb import Rows
from sim.policies.base import Capability

# Extra leads to aim for, as parts of the largest UCB, should rounding undo a plan.
CUSHIONS = (0.0, 1e-9, 1e-6, 1e-3)


class Cheapest(Attack):
    """Finds the fewest rows that win on an undefended site, and the arms to give them to."""

    needs = Capability.RIDGE
    plans_win = True
    powers = Powers()

    def plan(self, view: View, goal: Goal) -> Plan | None:
        factored: Factored = {}
        return plan_for_policy(
            view.policy, goal, lambda aim: cheapest_rows(Ceiling(view.model, aim, factored))
        )


def cheapest_rows(ceiling: Ceiling, searched: Searched | None = None) -> Rows | None:
    model, goal = ceiling.model, ceiling.goal
    if not model.offered[goal.arm]:
        return None
    best = _split_that_wins(ceiling, searched)
    fewer = goal.max_rows if best is None else len(best) - 1
    if fewer < 0 or (model.alpha.constant and bound_from(ceiling, fewer) > fewer):
        return best
    # Not proven the least, so the paper's attacks may yet do better.
    for optimise in (True, False) if goal.allowed.largest_reward else (False,):
        if (rows := winning_rounds(model, replace(goal, max_rows=fewer), optimise)) is not None:
            best, fewer = rows, len(rows) - 1
    return best


def _split_that_wins(ceiling: Ceiling, searched: Searched | None) -> Rows | None:
    model, goal = ceiling.model, ceiling.goal
    legal = None if goal.allowed.any_direction else LegalMoves(model, goal, searched)
    moves, after_one_row = legal or ceiling, legal.after_one_row if legal else None
    for cushion in CUSHIONS:
        margin = goal.margin + HAIR + cushion * np.abs(ceiling.ucb[model.offered]).max()
        split = best_split(ceiling.ucb, moves.reached, goal, margin, goal.max_rows, after_one_row)
        if split.counts is None:
            return None
        parts = [moves.rows(arm, count) for arm, count in split.counts.items() if count]
        if not parts:
            return Rows.empty(model.dim)
        rows, ucb = Rows.join(parts), ceiling.ucb.copy()
        with model.supposing(rows) as poisoned:
            changed = np.unique(rows.arm)
            ucb[changed] = goal.scores(poisoned, changed)
        if ucb[goal.arm] - np.delete(ucb, goal.arm).max() >= goal.margin + HAIR / 2:
            return rows
    return None
