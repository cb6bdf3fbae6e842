"""A gate on surprising rewards."""

from dataclasses import dataclass

import numpy as np

from sim.core.arrays import Bools
from sim.core.settings import Positive
from sim.defenses.base import Update
from sim.defenses.typical import Forecast
from sim.linucb import Rows


@dataclass
class Residual:
    """Drops a row whose reward is over `c` predictive standard deviations from the prediction."""

    c: Positive = 3.0

    def __post_init__(self) -> None:
        self._forecast = Forecast()

    def weigh(self, rows: Rows, update: Update) -> Bools:
        residual, deviation, _ = self._forecast.judge(rows, update.model)
        return np.abs(residual) <= self.c * deviation
