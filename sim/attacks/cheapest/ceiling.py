"""Where each arm's UCB can be taken with a given number of rows."""

from typing import NamedTuple

import numpy as np

from sim.attacks.base import Goal
from sim.attacks.cheapest.best_row import after_copies, furthest
from sim.core.arrays import Floats
from sim.linucb import LinUCB, upper_bound

# Every limit is widened by this part of its terms, to cover rounding.
ROUNDING = 1e-9

# By arm, the singular values and the right singular vectors of its factor.
Factored = dict[int, tuple[Floats, Floats]]


class Move(NamedTuple):
    limit: float
    """No rows of this number take the UCB further, if alpha is constant."""
    reached: float
    """The UCB after that many copies of `row`."""
    row: Floats
    """A context, in the arm's own basis."""


class Diagonal(NamedTuple):
    """An arm in orthonormal axes that make A^-1 diagonal, and that span mu and theta."""

    axes: Floats
    vectors: tuple[Floats, Floats, Floats]
    """The diagonal, mu and theta."""
    mean: float


class Ceiling:
    """Moves the target up and rivals down. Arms are worked out when first asked for."""

    def __init__(self, model: LinUCB, goal: Goal, factored: Factored | None = None) -> None:
        """Goals on one unchanged model save time by sharing one `factored` dict."""
        self.model, self.goal = model, goal
        self._factored = {} if factored is None else factored
        self.ucb = model.ucb(goal.context)
        self._stuck = not (goal.max_length > 0 and np.any(goal.context))
        self._arms: dict[int, Diagonal] = {}
        self._moves: dict[tuple[int, int], Move] = {}

    def limit(self, arm: int, count: int) -> float:
        return self._move(arm, count).limit if count and not self._stuck else self.ucb[arm]

    def reached(self, arm: int, count: int) -> float:
        return self._move(arm, count).reached if count and not self._stuck else self.ucb[arm]

    def context(self, arm: int, count: int) -> Floats:
        """The context whose `count` copies, with the highest reward, get to `reached`."""
        return self._move(arm, count).row @ self._arms[arm].axes

    def _move(self, arm: int, count: int) -> Move:
        if (arm, count) not in self._moves:
            self._moves[arm, count] = self._work_out(arm, count)
        return self._moves[arm, count]

    def _work_out(self, arm: int, count: int) -> Move:
        if arm not in self._arms:
            self._arms[arm] = _diagonalise(self.model, arm, self.goal.context, self._factored)
        axes, vectors, mean = self._arms[arm]
        sign = 1.0 if arm == self.goal.arm else -1.0
        length, reward = float(self.goal.max_length), float(self.goal.max_reward)
        logdet, row = self.model.logdet[arm], np.empty(len(axes))
        alpha = float(self.model.alpha.at(logdet))
        # OFUL's alpha grows with the rows, so a second pass aims with the alpha of the first.
        for _ in range(1 if self.model.alpha.constant else 2):
            ceiling = furthest(*vectors, alpha, sign, float(count), length, reward, row)
            shift, variance, growth = after_copies(*vectors, float(count), reward, row)
            alpha = float(self.model.alpha.at(logdet + growth))
        ceiling += ROUNDING * (abs(mean) + abs(ceiling) + abs(self.ucb[arm]))
        return Move(mean + sign * ceiling, upper_bound(mean + shift, variance, alpha), row)


def _diagonalise(model: LinUCB, arm: int, context: Floats, factored: Factored) -> Diagonal:
    rank = model.rank[arm]
    if arm not in factored:
        factored[arm] = np.linalg.svd(model.factor[arm, :rank], full_matrices=False)[1:]
    singular, axes = factored[arm]
    spectrum = singular**2
    if rank < model.dim:
        # Outside the span of its rows the arm knows nothing, and only the context matters.
        spectrum = 1 - spectrum
        outside = context - (axes @ context) @ axes
        outside -= (axes @ outside) @ axes
        if outside @ outside > 1e-26 * np.vdot(context, context):
            axes = np.vstack([axes, outside / np.linalg.norm(outside)])
            spectrum = np.append(spectrum, 1.0)
    theta = model.theta[arm]
    return Diagonal(axes, (spectrum, spectrum * (axes @ context), axes @ theta), theta @ context)
