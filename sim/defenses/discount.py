"""Exponential forgetting."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sim.core.arrays import Floats
from sim.core.settings import Positive
from sim.defenses.base import FORGET, Defense, Update
from sim.linucb import Rows

NEGLIGIBLE = 0.01


@dataclass
class Discount(Defense):
    """Halves a row's weight every `half_life_days`, and forgets it below 1%. Weights are brought up
    to date whenever a tenth more rows have come, and at most once a day."""

    stage: ClassVar[str] = FORGET
    revisit_growth: ClassVar[float] = 0.1
    half_life_days: Positive = 28.0

    def weigh(self, rows: Rows, update: Update) -> Floats:
        factors = 0.5 ** (np.floor(update.age + 1e-9) / self.half_life_days)
        return np.where(factors < NEGLIGIBLE, 0.0, factors)
