"""One arm's ridge regression, for the defenses that refit it."""

import numpy as np

from sim.core.arrays import Floats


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
