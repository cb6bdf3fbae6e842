"""An alarm for changed tastes that takes many rows to set off."""

from dataclasses import dataclass
from math import exp, sqrt

import numpy as np

from sim.core.arrays import Floats, dots
from sim.defenses.base import Update
from sim.defenses.forecast import Errors, Forecast
from sim.defenses.typical import FEW_ROWS, Typical
from sim.linucb import LinUCB, Rows

MEMORY_DAYS = 30
# The alarm is fully on once the evidence equals that of this many days of rows that all point to a
# change, and this many standard deviations of what chance may bring.
ALARM_DAYS, ALARM_DEVIATIONS = 0.3, 3.0
STEEPNESS = 4
TREND_DAYS = 6
# Where nothing changes, residuals follow their trend by under this times the width. Measured.
USUAL_AGREEMENT = 0.5


def offered_thetas(model: LinUCB) -> Floats:
    return model.theta if model.offered.all() else model.theta[model.offered]


@dataclass
class _Evidence:
    """A fading sum, over days, of the mean of one bounded number per row."""

    total: float = 0.0
    variance: float = 0.0

    def add(self, values: Floats, days: float) -> None:
        fade = exp(-days / MEMORY_DAYS)
        self.total = max(self.total * fade + days * float(values.mean()), 0.0)
        self.variance = self.variance * fade**2 + float(values @ values) * (days / len(values)) ** 2

    def level(self, per_row: float) -> float:
        full = max(ALARM_DAYS * per_row, ALARM_DEVIATIONS * sqrt(self.variance))
        return min(self.total / full, 1) ** STEEPNESS


class ChangeAlarm:
    """Watches for two signs of changed tastes: the arms shown earn less than predicted, and an
    arm's residuals keep the sign that they lately had in similar contexts.

    Each row counts for a bounded amount, so faking either takes about as many rows as a real
    change affects.
    """

    def __init__(self) -> None:
        self.forecast = Forecast()
        self._gain = Typical(np.mean, blocks=5, rows=FEW_ROWS)
        self._shortfall, self._agreement = _Evidence(), _Evidence()
        self._trends, self._time = np.zeros(()), 0.0

    @property
    def gain(self) -> float:
        """How much more a visit is predicted to earn than it would on a random arm."""
        return max(self._gain.value, 1e-12)

    @property
    def level(self) -> float:
        """From 0, while predictions hold, to 1."""
        return max(self._shortfall.level(self.gain), self._agreement.level(1.0))

    def judge(self, rows: Rows, update: Update) -> Errors:
        """Learn from the rows, and give the serving model's errors on them."""
        model, forecast = update.model, self.forecast
        errors = forecast.judge(rows, model)
        days, self._time = max(update.time - self._time, 0), update.time
        # The ridge shrinks predictions more than low noise calls for, which would hide a shortfall.
        excess = max(1 - forecast.noise**2 * model.dim, 0)
        residual = errors.residual - excess * dots(errors.solved, model.theta[rows.arm])
        most = np.inf if forecast.click_like else max(self.gain, forecast.noise)
        self._shortfall.add(-residual.clip(-most, most), days)
        # The sign of a click's residual says nothing about the model.
        signs = np.sign(residual) * (not forecast.click_like)
        self._agreement.add(self._agreements(rows, errors, signs, model, days), days)
        at_random = rows.context @ offered_thetas(model).mean(axis=0)
        self._gain.learn(rows.reward - errors.residual - at_random)
        return errors

    def _agreements(
        self, rows: Rows, errors: Errors, signs: Floats, model: LinUCB, days: float
    ) -> Floats:
        trends = np.broadcast_to(self._trends, model.theta.shape) * exp(-days / TREND_DAYS)
        agree = signs * np.sign(dots(trends[rows.arm], errors.solved))
        trends[rows.arm] += rows.sum_by_arm(signs[:, None] * rows.context)
        self._trends = trends
        return agree - USUAL_AGREEMENT * np.sqrt(errors.variance)
