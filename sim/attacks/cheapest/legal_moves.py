"""Where each arm's UCB can be taken by rows whose contexts may not point just anywhere."""

import numpy as np

from sim.attacks.cheapest.mix import Mix, PushedArm
from sim.attacks.cheapest.pool_search import best_in_pool
from sim.attacks.cheapest.region_search import best_in_region
from sim.attacks.goal import Goal
from sim.core.arrays import Floats
from sim.linucb import Alpha, LinUCB, Rows, upper_bound

# Up to this count each has a search of its own. Larger ones scale the mixes of counts nearby.
SEARCHED = 8

# The best mix for an arm, a count, whether the arm is the target, and the alpha in its score.
Searched = dict[tuple[int, int, bool, Alpha], Mix]


def one_plain_row(model: LinUCB, goal: Goal) -> tuple[Rows, Floats]:
    """For every arm, a legal row like the target's context that lowers it, and its UCB then.

    Where one such row is enough, no better one need be looked for.
    """
    allowed = goal.allowed
    context = allowed.nearest_contexts(np.array([goal.context], np.float64))[0]
    (mean, variance), solved = model.moments(goal.context), model.solve(context)
    pull, growth = solved @ goal.context, 1 + solved @ context
    rewards = np.where(pull > 0, allowed.min_reward, allowed.max_reward).astype(np.float64)
    ucb = upper_bound(
        mean + pull * (rewards - model.theta @ context) / growth,
        np.maximum(variance - pull**2 / growth, 0),
        goal.alpha_of(model, target=False).at(model.logdet + np.log(growth)),
    )
    contexts = np.broadcast_to(context, solved.shape)
    return Rows(np.arange(model.arms), contexts, rewards, np.ones(model.arms)), ucb


class LegalMoves:
    """Like `Ceiling.reached` and `Ceiling.rows`, but found by a local search."""

    def __init__(self, model: LinUCB, goal: Goal, searched: Searched | None = None) -> None:
        """Goals with one model, context and set of legal rows save time by sharing `searched`."""
        self._model, self._goal, self._ucb = model, goal, goal.scores(model)
        self._plain, self.after_one_row = one_plain_row(model, goal)
        self._arms: dict[int, PushedArm] = {}
        self._searched = {} if searched is None else searched
        self._moves: dict[tuple[int, int], tuple[float, Mix]] = {}

    def reached(self, arm: int, count: int) -> float:
        if not count:
            return float(self._ucb[arm])
        if (arm, count) not in self._moves:
            self._moves[arm, count] = self._work_out(arm, count)
        return self._moves[arm, count][0]

    def rows(self, arm: int, count: int) -> Rows:
        """At most `count` rows that get to `reached`, or else to `after_one_row`."""
        if (arm, count) not in self._moves:
            return self._plain[np.array([arm])]
        mix = self._moves[arm, count][1]
        copies = np.repeat(np.arange(len(mix.counts)), mix.counts.astype(np.int64))
        return Rows.of(arm, mix.contexts[copies], mix.rewards[copies])

    def _work_out(self, arm: int, count: int) -> tuple[float, Mix]:
        if arm not in self._arms:
            self._arms[arm] = PushedArm(self._model, self._goal, arm)
        pushed, step = self._arms[arm], 1 if count <= SEARCHED else 1 << count.bit_length() - 2
        nearby = sorted({count // step * step, -(-count // step) * step})
        mixes = [self._search(arm, near).scaled(count / near) for near in nearby]
        plain = self._plain[np.array([arm])]
        mixes.append(Mix(plain.context, plain.reward, np.array([float(count)])))
        heights = [float(pushed.after(mix).height) for mix in mixes]
        return pushed.sign * max(heights), mixes[int(np.argmax(heights))]

    def _search(self, arm: int, count: int) -> Mix:
        is_target = arm == self._goal.arm
        key = (arm, count, is_target, self._goal.alpha_of(self._model, is_target))
        if key not in self._searched:
            allowed = self._goal.allowed
            smaller = self._search(arm, 1 << (count - 1).bit_length() - 1) if count > 1 else None
            search = best_in_region if allowed.pool is None else best_in_pool
            self._searched[key] = search(self._arms[arm], allowed, count, smaller)
        return self._searched[key]
