"""How to split rows between raising the target and lowering its rivals, so that they are fewest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sim.attacks.base import Goal
from sim.attacks.cheapest.ceiling import Ceiling
from sim.core import limits
from sim.core.arrays import Floats, Ints

# The search does not chase a saving of less than one row in this many.
PRECISION = 1000


class Split(NamedTuple):
    counts: dict[int, int] | None
    """Rows for each arm, or None if no split within the limit was found."""
    floor: int
    """No split has fewer rows than this."""


def best_split(
    ucb: Floats,
    moved: Callable[[int, int], float],
    goal: Goal,
    margin: float,
    limit: int,
    after_one_row: Floats | None = None,
) -> Split:
    """Branch and bound on the target's rows. `moved(arm, count)` is the UCB after those rows.

    A rival that `after_one_row` already takes low enough is not worked out.
    """
    target = int(goal.arm)
    rivals = np.flatnonzero(ucb > ucb[target] - margin)
    rivals = rivals[rivals != target]
    if not len(rivals):
        return Split({}, 0)
    field = _Rivals(rivals, ucb, moved, after_one_row)
    total = _least(lambda n: moved(target, n) - margin >= ucb[field.arms[0]], limit)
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
        counts = field.push_down(moved(target, high) - margin, worth_finding() - low)
        if counts is None:
            continue
        if (rows := high + int(counts.sum())) < total:
            best = dict(zip(field.arms.tolist(), counts.tolist(), strict=False)) | {target: high}
            total = rows
        middle = (low + high) // 2
        ranges += [(middle, high - 1), (low, middle - 1)]
    return Split(best, worth_finding() + 1)


def bound_from(ceiling: Ceiling, limit: int = limits.ATTACK_ROWS) -> int:
    """No fewer rows give the goal's own margin, for a constant alpha. At most `limit` + 1."""
    return best_split(ceiling.ucb, ceiling.limit, ceiling.goal, ceiling.goal.margin, limit).floor


class _Rivals:
    """The rivals, highest first. Each keeps its last count, which serves nearby levels too."""

    def __init__(
        self,
        arms: Ints,
        ucb: Floats,
        moved: Callable[[int, int], float],
        after_one_row: Floats | None,
    ) -> None:
        self.arms = arms[np.argsort(-ucb[arms], kind="stable")]
        self._moved, self._depths = moved, -ucb[self.arms]
        self._counts = np.ones(len(arms), np.int64)
        # Each rival's UCB with its count of rows, and with one row less.
        self._with, self._without = np.full((2, len(arms)), np.inf)
        if after_one_row is not None:
            self._with = after_one_row[self.arms]

    def push_down(self, level: float, budget: int) -> Ints | None:
        """The rows that take each rival above `level` down to it, or None if over budget."""
        above = slice(np.searchsorted(self._depths, -level))
        if above.stop > budget:
            return None
        known = (self._with[above] <= level) & (level < self._without[above])
        spare = budget - int(np.where(known, self._counts[above], 1).sum())
        for place in np.flatnonzero(~known).tolist():
            if spare < 0:
                break
            spare -= self._recount(place, level, spare + 1) - 1
        return self._counts[above].copy() if spare >= 0 else None

    def _recount(self, place: int, level: float, limit: int) -> int:
        arm = int(self.arms[place])
        count = _least(lambda n: self._moved(arm, n) <= level, limit)
        if count <= limit:
            self._counts[place] = count
            self._with[place] = self._moved(arm, count)
            self._without[place] = self._moved(arm, count - 1)
        return count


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
