"""One arm's ridge regression, for the defenses that refit it."""

import numpy as np

from sim.core.arrays import Floats, Ints


def outcomes(rewards: Floats) -> list[Ints]:
    """The positions of the rewards below, at and above their median, split again at their mean.

    Each group is judged apart. Otherwise rare clicks, which always fit worst, would be erased.
    """
    side = np.sign(rewards - np.median(rewards)) + 3 * (rewards > rewards.mean())
    return [np.flatnonzero(side == value) for value in np.unique(side)]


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
