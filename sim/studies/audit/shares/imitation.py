"""Real contexts that together move an arm as a made-up one does."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linprog

from sim.core.allowed import AllowedRows
from sim.linucb import LinUCB, Rows

# Real rows also narrow the arm's bonus, so a longer move is tried too.
STRETCHES = (1.0, 1.3)
CONTEXTS = 768


def imitations(model: LinUCB, guide: Rows, arm: int, allowed: AllowedRows) -> Iterator[Rows]:
    """The least weight of rows from the pool that takes the arm's theta where the guide does.

    Rows of weights w take it to t if the sum of w x (r - x.t) is A (t - theta): a linear program.
    """
    if allowed.pool is None or arm not in guide.arm:
        return
    with model.supposing(guide) as moved:
        there = moved.theta[arm].copy()
    contexts = np.tile(allowed.pool[:CONTEXTS], (2, 1))
    rewards = np.repeat([allowed.min_reward, allowed.max_reward], len(contexts) // 2)
    for stretch in STRETCHES:
        move = stretch * (there - model.theta[arm])
        pulls = contexts.T * (rewards - contexts @ (model.theta[arm] + move))
        needed = np.linalg.solve(model.inverse(arm), move)
        found = linprog(np.ones(len(rewards)), A_eq=pulls, b_eq=needed)
        if not found.success:
            return
        rows = Rows.of(arm, contexts, rewards, found.x)[found.x > 0]
        yield rows
