"""A gate on surprising rewards."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sim.core.arrays import Bools
from sim.core.settings import Positive
from sim.defenses.base import Defense, Update
from sim.defenses.forecast import Forecast
from sim.defenses.limits import Limits, ResidualGate
from sim.linucb import Rows
from sim.policies.base import Capability


@dataclass
class Residual(Defense):
    """Drops a row whose reward is over `c` predictive standard deviations from the prediction."""

    needs: ClassVar[Capability] = Capability.RIDGE
    c: Positive = 3.0

    def __post_init__(self) -> None:
        self._forecast = Forecast()

    def limits(self, update: Update) -> Limits:
        noise = self._forecast.noise
        gate = ResidualGate(self.c, noise) if np.isfinite(noise) else None
        return Limits(gate=gate, independent=True)

    def weigh(self, rows: Rows, update: Update) -> Bools:
        gate = self.limits(update).gate
        residual, variance, solved = self._forecast.judge(rows, update.model)
        return np.abs(residual) <= (gate.widest(variance, solved) if gate else np.inf)
