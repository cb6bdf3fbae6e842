"""What the defenses that refit each arm on all its rows have in common."""

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.linucb import LinUCB, Rows

REVISIT_GROWTH = 0.1
GROUPS = 6


class Cutoffs:
    """The largest ordinary residual for each arm and group of rewards, as of the last refit.

    Rewards below, at and above the arm's median form groups, which are split again at its mean.
    Judged together, rare clicks would always fit worst and be erased.
    """

    def __init__(self) -> None:
        self._centres, self.largest = np.empty((0, 2)), np.empty((0, GROUPS))

    def split(self, arm: int, rewards: Floats, arms: int) -> dict[int, Ints]:
        """Begin a refit of this arm: the positions of its rewards, by group."""
        self._make_room(arms)
        self._centres[arm], self.largest[arm] = (np.median(rewards), rewards.mean()), np.inf
        groups = self._groups(arm, rewards)
        return {group: np.flatnonzero(groups == group) for group in np.unique(groups).tolist()}

    def judge(self, rows: Rows, model: LinUCB) -> tuple[Floats, Floats]:
        """The size of each new row's residual, were the row in the fit, and its cutoff."""
        self._make_room(model.arms)
        mean, variance = model.moments(rows.context, rows.arm)
        size = np.abs(rows.reward - mean) / (1 + rows.weight * variance)
        return size, self.largest[rows.arm, self._groups(rows.arm, rows.reward)]

    def _groups(self, arms: Ints | int, rewards: Floats) -> Ints:
        median, mean = self._centres[arms].T
        groups: Ints = 1 + np.sign(rewards - median).astype(np.int64) + 3 * (rewards > mean)
        return groups

    def _make_room(self, arms: int) -> None:
        if not len(self.largest):
            self._centres, self.largest = np.zeros((arms, 2)), np.full((arms, GROUPS), np.inf)


def residuals(contexts: Floats, rewards: Floats, weights: Floats) -> Floats:
    """Each reward less its prediction, after a weighted fit with A = I + X'WX."""
    root = np.sqrt(weights)
    x, r = contexts * root[:, None], rewards * root
    count, dim = x.shape
    if count < dim:
        theta = x.T @ np.linalg.solve(x @ x.T + np.eye(count), r)
    else:
        theta = np.linalg.solve(x.T @ x + np.eye(dim), x.T @ r)
    left: Floats = rewards - contexts @ theta
    return left
