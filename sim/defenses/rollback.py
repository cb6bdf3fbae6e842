"""An alarm on an arm's new rows as a whole."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sim.core.arrays import Bools, dots
from sim.core.settings import Positive
from sim.defenses.base import Defense, Update
from sim.defenses.forecast import Forecast, deviation
from sim.linucb import Rows
from sim.policies.base import Capability


@dataclass
class Rollback(Defense):
    """Drops all of an arm's new rows if together they would move it `alarm` times further than
    noise would."""

    needs: ClassVar[Capability] = Capability.RIDGE
    alarm: Positive = 3.0

    def __post_init__(self) -> None:
        self._forecast = Forecast()

    def weigh(self, rows: Rows, update: Update) -> Bools:
        noise = self._forecast.noise
        residual, variance, solved = self._forecast.judge(rows, update.model)
        if not np.isfinite(noise):
            return np.ones(len(rows), np.bool_)
        force, spread = (rows.weight * residual)[:, None], deviation(noise, variance, solved)
        pull = dots(rows.sum_by_arm(force * rows.context), rows.sum_by_arm(force * solved))
        by_chance = rows.sum_by_arm((rows.weight * spread) ** 2 * variance)
        # The model's own error is shared by the rows, so it adds up.
        error = rows.sum_by_arm(rows.weight * (spread**2 - noise**2))
        by_chance += error * rows.sum_by_arm(rows.weight * variance)
        return pull <= self.alarm**2 * by_chance
