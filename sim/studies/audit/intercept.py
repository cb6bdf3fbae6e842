"""The scores that other libraries' models with an intercept may give.

Ours penalises the intercept like any coefficient. contextualbandits leaves it unpenalised for an
arm whose first batch has as many rows as a context has numbers, gives an arm with no rows no
intercept at all, and works in float32. A plan must win whichever form each arm has.
"""

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.linucb import LinUCB, upper_bound

# Allowed for float32's rounding, as a part of the score's two terms.
ROUNDING = 1e-3


def score_range(
    model: LinUCB,
    arms: Ints,
    rows_seen: Ints,
    moments: tuple[Floats, Floats],
    overlap: Floats,
    alpha: Floats,
) -> tuple[Floats, Floats]:
    """The lowest and the highest score of all forms, for one arm or for one context.

    `overlap` is the last number of A^-1 x. Taking the penalty off A is a change of rank one.
    """
    mean, variance = moments
    intercept, its_variance = model.moments(np.eye(1, model.dim, model.dim - 1), arms)
    freed = np.where(rows_seen >= model.dim - 1, 1 / np.maximum(1 - its_variance, 1e-300), 0.0)
    change = np.where(rows_seen == 0, -1.0, freed) * overlap
    other = upper_bound(
        mean + change * intercept, np.maximum(variance + change * overlap, 0), alpha
    )
    own = upper_bound(mean, variance, alpha)
    slack = ROUNDING * (np.abs(mean) + np.abs(own - mean))
    return np.minimum(own, other) - slack, np.maximum(own, other) + slack
