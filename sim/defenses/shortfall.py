"""An alarm for changed tastes that takes many rows to set off."""

import numpy as np

from sim.core.arrays import Floats
from sim.defenses.base import Update
from sim.defenses.typical import Typical
from sim.linucb import LinUCB, Rows

MEMORY_DAYS = 15
# The alarm is fully on once the site has lost this many days' worth of its gain.
ALARM_DAYS = 0.3
STEEPNESS = 4


def offered_thetas(model: LinUCB) -> Floats:
    return model.theta if model.offered is None else model.theta[model.offered]


class Shortfall:
    """Adds up how far rewards have lately fallen short of their predictions.

    When tastes change, the arms that the site shows earn less than it expects. Each row counts for
    a bounded amount, so feigning that takes about as many rows as a real change spoils.
    """

    def __init__(self) -> None:
        self._gain = Typical(np.mean, blocks=5)
        self._lost = self._time = 0.0

    @property
    def gain(self) -> float:
        """How much more a visit is predicted to earn than it would on a random arm."""
        return max(self._gain.value, 1e-12)

    @property
    def alarm(self) -> float:
        """From 0, while predictions hold, to 1."""
        return min(self._lost / (ALARM_DAYS * self.gain), 1) ** STEEPNESS

    def learn(self, rows: Rows, residual: Floats, noise: float, update: Update) -> None:
        days, self._time = update.time - self._time, update.time
        most = max(self.gain, noise)
        missed = -float(residual.clip(-most, most).mean())
        self._lost = max(self._lost * np.exp(-days / MEMORY_DAYS) + days * missed, 0.0)
        at_random = rows.context @ offered_thetas(update.model).mean(axis=0)
        self._gain.learn(rows.reward - residual - at_random)
