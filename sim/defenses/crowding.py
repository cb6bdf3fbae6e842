"""A limit on how much an arm may learn about one direction in a few days."""

import copy
from dataclasses import dataclass

import numpy as np

from sim.core.arrays import Floats, dots, squared_overlaps
from sim.core.settings import Positive
from sim.defenses.base import Update
from sim.defenses.typical import Typical
from sim.linucb import Rows

# The limit rises by at most this much a day, or a flood of rows would loosen it.
DAILY_RISE = 1.02


@dataclass
class Crowding:
    """Weighs down a row when the last `days` have brought its arm `slack` times more rows in its
    direction than is typical, measured against all that the arm knows in that direction.

    Steering one context takes many rows that lean towards it, however they are disguised, and
    whether they move a mean or only shrink a width.
    """

    days: Positive = 10.0
    slack: Positive = 1.15

    def __post_init__(self) -> None:
        self._recent: tuple[tuple[float, dict[int, Floats]], ...] = ()
        self._typical = Typical(np.median, blocks=3)
        self._limit, self._time = np.inf, 0.0

    def __deepcopy__(self, memo: object) -> "Crowding":
        twin = copy.copy(self)  # the recent rows are replaced, never changed
        twin._typical = copy.deepcopy(self._typical)
        return twin

    def limit(self, time: float) -> float:
        """The largest share that recent rows may have, at an update at this time."""
        if time <= self.days:
            return np.inf
        highest = self._limit * DAILY_RISE ** min(time - self._time, 365)
        # Steady traffic gives a share of days / time. Where most rows go to new arms the typical
        # share is near 0 instead, and would stop all learning.
        return float(max(min(self.slack * self._typical.value, highest), 0.5 * self.days / time))

    def weigh(self, rows: Rows, update: Update) -> Floats:
        self._recent = tuple(day for day in self._recent if day[0] > update.time - self.days + 1e-9)
        solved = update.model.solve(rows.context, rows.arm)
        variance = np.maximum(dots(solved, rows.context), 1e-300)
        weighted = rows.context * np.sqrt(rows.weight)[:, None]
        groups = rows.by_arm()
        # The share of x'A^-1 x that the arm's recent rows account for, and the other new ones.
        old, new = np.zeros(len(rows)), np.zeros(len(rows))
        for arm, own in groups:
            if earlier := [by_arm[arm] for _, by_arm in self._recent if arm in by_arm]:
                old[own] = squared_overlaps(solved[own], np.concatenate(earlier))
            if len(own) > 1:
                new[own] = squared_overlaps(solved[own], weighted[own])
        old, new = old / variance, np.maximum(new / variance - rows.weight * variance, 1e-12)

        self._limit, self._time = self.limit(update.time), update.time
        factors = np.clip((self._limit - old) / new, 0, 1)
        self._typical.learn(old + new)
        taken = weighted * np.sqrt(factors)[:, None]
        self._remember(update.time, {arm: taken[own] for arm, own in groups})
        return factors

    def _remember(self, time: float, by_arm: dict[int, Floats]) -> None:
        """One entry a day, however often the site updates."""
        earlier = self._recent
        if earlier and time < earlier[-1][0] + 1 - 1e-9:
            (time, today), earlier = earlier[-1], earlier[:-1]
            both = today.keys() & by_arm.keys()
            by_arm = today | by_arm | {arm: np.vstack([today[arm], by_arm[arm]]) for arm in both}
        self._recent = (*earlier, (time, by_arm))
