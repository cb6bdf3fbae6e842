"""An alarm on an arm's new rows as a whole."""

from dataclasses import dataclass

import numpy as np

from sim.core.arrays import Bools, dots
from sim.core.settings import Positive
from sim.defenses.base import Update
from sim.defenses.typical import Forecast
from sim.linucb import Rows


@dataclass
class Rollback:
    """Keeps an arm as it was if its new rows pull `alarm` times harder than noise would."""

    alarm: Positive = 3.0

    def __post_init__(self) -> None:
        self._forecast = Forecast()

    def weigh(self, rows: Rows, update: Update) -> Bools:
        noise = self._forecast.noise
        residual, deviation, solved = self._forecast.judge(rows, update.model)
        force = (rows.weight * residual)[:, None]
        pull = dots(rows.sum_by_arm(force * rows.context), rows.sum_by_arm(force * solved))
        leverage = np.maximum(dots(solved, rows.context), 1e-300)
        by_chance = rows.sum_by_arm((rows.weight * deviation) ** 2 * leverage)
        if np.isfinite(noise):  # the model's own error is shared by the rows, so it adds up
            error = rows.sum_by_arm(rows.weight * (deviation**2 - noise**2))
            by_chance += error * rows.sum_by_arm(rows.weight * leverage)
        return pull <= self.alarm**2 * by_chance
