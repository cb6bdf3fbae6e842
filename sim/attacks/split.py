"""How to split rows between raising the target and lowering its rivals, so that they are fewest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sim.arrays import Floats
from sim.attacks.base import Goal

# The search does not chase a saving of less than one row in this many.
PRECISION = 1000


class Split(NamedTuple):
    counts: dict[int, int] | None
    """Rows for each arm, or None if no split within the limit was found."""
    floor: int
    """No split has fewer rows than this."""


def best_split(
    ucb: Floats, moved: Callable[[int, int], float], goal: Goal, margin: float, limit: int
) -> Split:
    """Branch and bound on the target's rows. `moved(arm, count)` is the UCB after those rows."""
    target = int(goal.arm)
    rivals = np.flatnonzero(ucb > ucb[target] - margin)
    rivals = rivals[rivals != target]
    if not len(rivals):
        return Split({}, 0)
    rivals = rivals[np.argsort(-ucb[rivals], kind="stable")]
    depths = -ucb[rivals]

    def push_down(level: float, budget: int) -> dict[int, int] | None:
        above = rivals[: np.searchsorted(depths, -level)]
        spare, counts = budget - len(above), {}
        if spare < 0:
            return None
        for arm in above.tolist():
            counts[arm] = _least(lambda n, arm=arm: moved(arm, n) <= level, spare + 1)  # type: ignore[misc]
            spare -= counts[arm] - 1
            if spare < 0:
                return None
        return counts

    total = _least(lambda n: moved(target, n) - margin >= ucb[rivals[0]], limit)
    best = {target: total} if total <= limit else None
    if goal.target_only:
        return Split(best, total)

    def worth_finding() -> int:
        return total - 1 - (total // PRECISION if best else 0)

    ranges = [(0, total - 1)]
    while ranges:
        # With `low` to `high` rows the target costs at least `low`, and rises no more than `high`.
        low, high = ranges.pop()
        if low > high:
            continue
        counts = push_down(moved(target, high) - margin, worth_finding() - low)
        if counts is None:
            continue
        if high + sum(counts.values()) < total:
            best, total = counts | {target: high}, high + sum(counts.values())
        middle = (low + high) // 2
        ranges += [(middle, high - 1), (low, middle - 1)]
    return Split(best, worth_finding() + 1)


def _least(enough: Callable[[int], bool], limit: int) -> int:
    """The least count from 1 that is enough, or `limit` + 1. It tries the same counts each time."""
    low, high = 0, 1
    while not enough(high):
        if high >= limit:
            return limit + 1
        low, high = high, 2 * high
    while high - low > 1 and low < limit:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return min(high, limit + 1)
