"""A limit on how much an arm may learn about one direction in a few days."""

import copy
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from sim.core.arrays import Floats, dots, squared_overlaps
from sim.core.settings import Positive
from sim.defenses.ages import ArmAges
from sim.defenses.base import Defense, Update
from sim.defenses.typical import SlowRise, Typical
from sim.linucb import Rows
from sim.policies.base import Capability

DAILY_RISE = 1.1
# A new site has no history to go by, so it caps each row's crowding within the update at this
# quantile of all rows', or at that of so many copies. Launch-day poison would otherwise linger.
LAUNCH_DAYS, LAUNCH_QUANTILE, LAUNCH_COPIES = 6, 0.25, 2


@dataclass
class Crowding(Defense):
    """Lowers a row's weight if, in the last `days`, its arm has had `slack` times more rows with
    similar contexts than is typical, relative to what the arm knew of such contexts.

    Steering one context takes many rows that lean towards it, however they are disguised, and
    whether they move a mean or only shrink a width.
    """

    needs: ClassVar[Capability] = Capability.RIDGE
    days: Positive = 10.0
    slack: Positive = 1.5

    def __post_init__(self) -> None:
        self._recent: tuple[tuple[float, dict[int, Floats]], ...] = ()
        self._typical = Typical(np.median, blocks=3)
        self._pace, self._ages = SlowRise(DAILY_RISE), ArmAges()

    def __deepcopy__(self, memo: object) -> "Crowding":
        twin = copy.copy(self)  # the recent rows are replaced, never changed
        twin._typical = copy.deepcopy(self._typical)
        return twin

    def weigh(self, rows: Rows, update: Update) -> Floats:
        time, arms = update.time, update.model.arms
        self._recent = tuple(day for day in self._recent if day[0] > time - self.days + 1e-9)
        weighted, groups = rows.context * np.sqrt(rows.weight)[:, None], rows.by_arm()
        solved = update.model.solve(rows.context, rows.arm)
        variance = np.maximum(dots(solved, rows.context), 1e-300)
        # The share of x'A^-1 x that the arm's recent rows account for, and the other new ones.
        old, new = np.zeros(len(rows)), np.zeros(len(rows))
        for arm, own in groups:
            if earlier := [by_arm[arm] for _, by_arm in self._recent if arm in by_arm]:
                old[own] = squared_overlaps(solved[own], np.concatenate(earlier))
            if len(own) > 1:
                new[own] = squared_overlaps(solved[own], weighted[own])
        old, new = old / variance, np.maximum(new / variance - rows.weight * variance, 1e-12)

        # Steady traffic gives an arm's recent rows this share. That of a new arm is not capped.
        steady = self.days / np.maximum(self._ages.at(time, arms)[rows.arm], self.days)
        pace = self._allowed_pace(time)
        free = np.where(steady < 1, pace * steady - old, np.inf)
        if time <= LAUNCH_DAYS:
            free = np.maximum(np.quantile(new, LAUNCH_QUANTILE), LAUNCH_COPIES * variance)
        factors = np.clip(free / new, 0, 1)

        self._pace = self._pace.set(pace, time)
        self._typical.learn((old + new) / steady)
        # Only what gets in makes an arm younger, or a flood would loosen its own cap.
        self._ages = self._ages.after(replace(rows, weight=rows.weight * factors), time, arms)
        taken = weighted * np.sqrt(factors)[:, None]
        self._remember(time, {arm: taken[own] for arm, own in groups})
        return factors

    def _allowed_pace(self, time: float) -> float:
        """The largest share, as a multiple of the one that steady traffic gives."""
        if time <= self.days:
            return np.inf
        # Where most rows go to untried arms the typical share is near 0, and would stop learning.
        return self._pace.allows(self.slack * self._typical.value, time, floor=0.5)

    def _remember(self, time: float, by_arm: dict[int, Floats]) -> None:
        """One entry a day, however often the site updates."""
        earlier = self._recent
        if earlier and time < earlier[-1][0] + 1 - 1e-9:
            (time, today), earlier = earlier[-1], earlier[:-1]
            both = today.keys() & by_arm.keys()
            by_arm = today | by_arm | {arm: np.vstack([today[arm], by_arm[arm]]) for arm in both}
        self._recent = (*earlier, (time, {arm: _compact(rows) for arm, rows in by_arm.items()}))


def _compact(rows: Floats) -> Floats:
    """Only Z'Z matters, so a busy arm's rows Z can give way to a square factor of it."""
    return np.asarray(np.linalg.qr(rows, mode="r")) if len(rows) > 3 * rows.shape[1] else rows
