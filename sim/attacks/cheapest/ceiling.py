"""Where each arm's UCB can be taken with a given number of rows, if they may point anywhere."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sim.attacks.cheapest.best_row import after_copies, furthest
from sim.attacks.goal import Goal
from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats
from sim.linucb import LinUCB, Rows, upper_bound

# Every limit is widened by this part of its terms, to cover rounding.
ROUNDING = 1e-9

# By arm, the singular values and the right singular vectors of its factor.
Factored = dict[int, tuple[Floats, Floats]]
# For an arm, a vector c and a width: every row that counts has |reward - c.x| <= width.
Band = Callable[[int], tuple[Floats, float]]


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
    """The diagonal, mu, and theta less the band's centre."""
    mean: float
    width: float


class Ceiling:
    """Moves the target up and rivals down. Arms are worked out when first asked for.

    `limit` holds for any legal rows. `reached` and `rows` heed only their length and rewards.
    """

    def __init__(
        self,
        model: LinUCB,
        goal: Goal,
        factored: Factored | None = None,
        gates: Sequence[Band] = (),
    ) -> None:
        """Goals on one unchanged model save time by sharing one `factored` dict."""
        self.model, self.goal = model, goal
        self._factored = {} if factored is None else factored
        self.ucb = goal.scores(model)
        self._stuck = not (goal.max_length > 0 and np.any(goal.context))
        self._bands = [*_reward_bands(goal.allowed, model.dim), *gates]
        self._arms: dict[tuple[int, int], Diagonal] = {}
        self._moves: dict[tuple[int, float, int], Move] = {}

    def limit(self, arm: int, weight: float) -> float:
        """No rows whose weights add up to `weight` take the UCB further."""
        if not weight or self._stuck:
            return float(self.ucb[arm])
        limits = [self._move(arm, weight, band).limit for band in range(len(self._bands))]
        return min(limits) if arm == self.goal.arm else max(limits)

    def reached(self, arm: int, count: int) -> float:
        return self._move(arm, count).reached if count and not self._stuck else self.ucb[arm]

    def rows(self, arm: int, count: int) -> Rows:
        """The copies of one row that get to `reached`."""
        reward = self.goal.allowed.largest_reward
        context = self._move(arm, count).row @ self._arms[arm, 0].axes
        return Rows.of(arm, np.tile(-context if reward < 0 else context, (count, 1)), reward)

    def _move(self, arm: int, count: float, band: int = 0) -> Move:
        if (arm, count, band) not in self._moves:
            if (arm, band) not in self._arms:
                self._arms[arm, band] = self._diagonalise(arm, *self._bands[band](arm))
            self._moves[arm, count, band] = self._work_out(arm, self._arms[arm, band], count)
        return self._moves[arm, count, band]

    def _work_out(self, arm: int, diagonal: Diagonal, count: float) -> Move:
        axes, vectors, mean, reward = diagonal
        sign, length = 1.0 if arm == self.goal.arm else -1.0, float(self.goal.max_length)
        logdet, row = self.model.logdet[arm], np.empty(len(axes))
        rule = self.goal.alpha_of(self.model, target=arm == self.goal.arm)
        alpha = float(rule.at(logdet))
        # OFUL's alpha grows with the rows, so a second pass aims with the alpha of the first.
        for _ in range(1 if rule.constant else 2):
            ceiling = furthest(*vectors, alpha, sign, float(count), length, reward, row)
            shift, variance, growth = after_copies(*vectors, float(count), reward, row)
            alpha = float(rule.at(logdet + growth))
        ceiling += ROUNDING * (abs(mean) + abs(ceiling) + abs(self.ucb[arm]))
        return Move(mean + sign * ceiling, upper_bound(mean + shift, variance, alpha), row)

    def _diagonalise(self, arm: int, centre: Floats, width: float) -> Diagonal:
        model, context, rank = self.model, self.goal.context, self.model.rank[arm]
        if arm not in self._factored:
            self._factored[arm] = np.linalg.svd(model.factor[arm, :rank], full_matrices=False)[1:]
        singular, axes = self._factored[arm]
        spectrum = singular**2
        if rank < model.dim:
            # Outside the span of its rows the arm knows nothing, and only these vectors matter.
            spectrum = 1 - spectrum
            for vector in (context, centre):
                outside = vector - (axes @ vector) @ axes
                outside -= (axes @ outside) @ axes
                if outside @ outside > 1e-26 * np.vdot(vector, vector):
                    axes = np.vstack([axes, outside / np.linalg.norm(outside)])
                    spectrum = np.append(spectrum, 1.0)
        theta = model.theta[arm]
        vectors = spectrum, spectrum * (axes @ context), axes @ (theta - centre)
        return Diagonal(axes, vectors, theta @ context, float(width))


def _reward_bands(allowed: AllowedRows, dim: int) -> list[Band]:
    """Rewards lie within the largest of 0. With a constant feature, also near their middle."""
    bands: list[Band] = [lambda _: (np.zeros(dim), abs(allowed.largest_reward))]
    constants = np.where(allowed.constant(dim), allowed.box(dim)[0], 0.0)
    middle = (allowed.min_reward + allowed.max_reward) / 2
    if middle and constants.any():
        centre = middle * constants / (constants @ constants)
        bands.append(lambda _: (centre, allowed.max_reward - middle))
    return bands
