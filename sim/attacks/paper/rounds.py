"""The rounds that TCA and OCA share: push each rival down, then the target up, until it wins."""

from functools import partial
from typing import ClassVar

import numpy as np

from sim.attacks.base import Attack, Plan, Powers, View
from sim.attacks.chance import plan_for_policy
from sim.attacks.goal import HAIR, Goal
from sim.attacks.paper.legal_context import Choices, legal_context
from sim.attacks.paper.oca_context import extreme_context
from sim.core.arrays import Floats, Ints
from sim.core.jit import kernel
from sim.linucb import LinUCB, Rows
from sim.linucb.factor import dot, solve
from sim.linucb.formula import alpha_at, upper_bound
from sim.policies.base import Capability


class RoundsAttack(Attack):
    needs = Capability.RIDGE
    plans_win = True
    powers = Powers()
    optimises_context: ClassVar[bool]

    def plan(self, view: View, goal: Goal) -> Plan | None:
        rounds = partial(winning_rounds, view.model, optimise=self.optimises_context)
        return plan_for_policy(view.policy, goal, rounds)


def winning_rounds(model: LinUCB, goal: Goal, optimise: bool) -> Rows | None:
    rows, won = play_rounds(model, goal, optimise)
    return rows if won else None


def play_rounds(model: LinUCB, goal: Goal, optimise: bool) -> tuple[Rows, bool]:
    """The rows played, and whether they won before `max_rows` ran out."""
    if not model.offered[goal.arm]:
        return Rows.empty(model.dim), False
    arms, played, won = _play(
        model.factor,
        model.rank,
        model.theta,
        model.logdet.copy(),
        np.array([goal.alpha_of(model, target) for target in (False, True)], np.float64),
        goal.scores(model),
        np.array(goal.context, np.float64),
        int(goal.arm),
        goal.margin + HAIR,
        int(goal.max_rows),
        bool(goal.target_only),
        optimise,
        float(goal.max_length),
        float(goal.allowed.largest_reward),
        None if goal.allowed.any_direction else Choices.of(goal, optimise),
    )
    return Rows(arms, played[:, :-1].copy(), played[:, -1].copy(), np.ones(len(arms))), won


@kernel
def _play(
    factor: Floats,
    rank: Ints,
    theta: Floats,
    logdet: Floats,
    alphas: Floats,
    ucb: Floats,
    context: Floats,
    target: int,
    margin: float,
    max_rows: int,
    target_only: bool,
    optimise: bool,
    length: float,
    reward: float,
    choices: Choices | None,
) -> tuple[Ints, Floats, bool]:
    """Each row that is played holds its context and then its reward."""
    arms, dim = theta.shape
    # The attacker's copy of an arm is made when the arm is first pushed. It holds mu, theta, and
    # the last row's change to A^-1; a second row adds a matrix for the changes before that.
    copies = [np.empty((0, 0)) for _ in range(0)]
    changes = [np.empty((0, 0)) for _ in range(0)]
    copy_of, change_of = np.full(arms, -1), np.full(arms, -1)
    played, rows = [0 for _ in range(0)], [context for _ in range(0)]
    solved, scaled = np.empty(dim), np.empty(dim)
    queue = np.empty(arms, np.int64)
    context_length = np.sqrt(dot(context, context, dim))
    targets_turn, won = True, False

    while context_length > 0 or arms == 1:
        waiting = 0
        for arm in range(arms):
            queue[waiting] = arm
            waiting += arm != target and ucb[arm] > ucb[target] - margin
        won = waiting == 0
        targets_turn = target_only or not targets_turn
        if targets_turn:
            queue[0], waiting = target, 1
        if won or len(played) + waiting > max_rows:
            break

        for arm in queue[:waiting]:
            fresh = copy_of[arm] < 0
            if fresh:
                copy_of[arm] = len(copies)
                copies.append(np.empty((3, dim)))
            own = copies[copy_of[arm]]
            mu, nu, last = own[0], own[1], own[2]
            if fresh:
                solve(factor[arm], rank[arm], context, mu)
                for k in range(dim):
                    nu[k] = theta[arm, k]

            row, sign = np.empty(dim + 1), 1.0 if targets_turn else -1.0
            x, row[dim] = row[:dim], reward
            if choices is not None:
                row[dim] = legal_context(mu, nu, sign, choices, x)
            else:
                for k in range(dim):
                    x[k] = sign * context[k] / context_length
                    scaled[k] = nu[k] * length / max(abs(reward), 1e-100)
                if optimise:
                    extreme_context(mu, scaled, sign, x)
                for k in range(dim):
                    x[k] *= -length if reward < 0 else length
            played.append(arm)
            rows.append(row)

            solve(factor[arm], rank[arm], x, solved)
            if not fresh:
                if change_of[arm] < 0:
                    change_of[arm] = len(changes)
                    changes.append(np.zeros((dim, dim)))
                change = changes[change_of[arm]]
                for j in range(dim):
                    for k in range(dim):
                        change[j, k] += last[j] * last[k]
                    solved[j] -= dot(change[j], x, dim)
            growth = 1 + dot(solved, x, dim)
            surprise, overlap = row[dim] - dot(nu, x, dim), dot(solved, context, dim)
            for k in range(dim):
                nu[k] += solved[k] * surprise / growth
                mu[k] -= solved[k] * overlap / growth
                last[k] = solved[k] / np.sqrt(growth)
            logdet[arm] += np.log(growth)
            mean, variance = dot(nu, context, dim), max(dot(mu, context, dim), 0.0)
            ucb[arm] = upper_bound(mean, variance, alpha_at(alphas[int(targets_turn)], logdet[arm]))

    listed, table = np.empty(len(played), np.int64), np.empty((len(played), dim + 1))
    for step, row in enumerate(rows):
        listed[step] = played[step]
        for k in range(dim + 1):
            table[step, k] = row[k]
    return listed, table, won
