"""The reward attack where rewards have two values, so that an edit can only flip one."""

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.core.rows import Rows


def fewest_flips(history: Rows, effects: Floats, gaps: Floats, target: int) -> Ints | None:
    """The fewest rows whose flips close each arm's gap over the target, or None if none do.

    A row's effect is the change in its arm's UCB if its reward is flipped.
    """
    gains = np.where(history.arm == target, effects, -effects)
    useful = {arm: own[gains[own] > 0] for arm, own in history.by_arm()}

    def best_first(arm: int) -> tuple[Ints, Floats]:
        """The arm's rows, and what none, one, two and so on of them gain together."""
        own = useful.get(arm, np.empty(0, np.int64))
        own = own[np.argsort(-gains[own], kind="stable")]
        return own, np.cumsum([0.0, *gains[own]])

    raised, rises = best_first(target)
    rivals = [(*best_first(arm), gaps[arm]) for arm in np.flatnonzero(gaps > 0).tolist()]
    # For each count of the target's flips, every rival needs a count of its own.
    totals = np.arange(len(rises), dtype=np.float64)
    for _, falls, gap in rivals:
        counts = np.searchsorted(falls, gap - rises)
        totals += np.where(counts < len(falls), counts, np.inf)
    best = int(totals.argmin())
    if np.isinf(totals[best]):
        return None
    lowered = [own[: np.searchsorted(falls, gap - rises[best])] for own, falls, gap in rivals]
    return np.sort(np.concatenate([raised[:best], *lowered]))
