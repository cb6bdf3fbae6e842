"""An alarm for changed tastes that takes many rows to set off."""

from math import exp, sqrt

import numpy as np

from sim.core.arrays import Floats
from sim.defenses.base import Update
from sim.defenses.forecast import Forecast
from sim.defenses.typical import FEW_ROWS, Typical
from sim.linucb import LinUCB, Rows

MEMORY_DAYS = 30
# The alarm is fully on once the site has lost this many days' worth of its gain, and this many
# standard deviations of what it may lose by chance.
ALARM_DAYS, ALARM_DEVIATIONS = 0.3, 3.0
STEEPNESS = 4


def offered_thetas(model: LinUCB) -> Floats:
    return model.theta if model.offered.all() else model.theta[model.offered]


class Shortfall:
    """Adds up how far rewards have lately fallen short of their predictions.

    When tastes change, the arms that the site shows earn less than it expects. Each row counts for
    a bounded amount, so feigning that takes about as many rows as a real change spoils.
    """

    def __init__(self) -> None:
        self._gain = Typical(np.mean, blocks=5, rows=FEW_ROWS)
        self._lost = self._variance = self._time = 0.0

    @property
    def gain(self) -> float:
        """How much more a visit is predicted to earn than it would on a random arm."""
        return max(self._gain.value, 1e-12)

    @property
    def alarm(self) -> float:
        """From 0, while predictions hold, to 1."""
        full = max(ALARM_DAYS * self.gain, ALARM_DEVIATIONS * sqrt(self._variance))
        return min(self._lost / full, 1) ** STEEPNESS

    def learn(self, rows: Rows, residual: Floats, forecast: Forecast, update: Update) -> None:
        days, self._time = max(update.time - self._time, 0), update.time
        most = np.inf if forecast.click_like else max(self.gain, forecast.noise)
        missed, fade = -days * residual.clip(-most, most), exp(-days / MEMORY_DAYS)
        self._lost = max(self._lost * fade + float(missed.mean()), 0.0)
        self._variance = self._variance * fade**2 + float(missed @ missed) / len(rows) ** 2
        at_random = rows.context @ offered_thetas(update.model).mean(axis=0)
        self._gain.learn(rows.reward - residual - at_random)
