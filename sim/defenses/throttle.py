"""A brake on learning, for as long as there is little left to learn."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sim.core.arrays import Floats
from sim.core.settings import Share
from sim.defenses.ages import ArmAges
from sim.defenses.base import Defense, Update
from sim.defenses.change_alarm import ChangeAlarm, offered_thetas
from sim.defenses.forecast import Errors
from sim.defenses.limits import Limits
from sim.defenses.typical import FEW_ROWS, SlowRise, Typical
from sim.linucb import Rows
from sim.policies.base import Capability

# The weight is this power of loss / tolerance.
STEEPNESS = 4
DAILY_RISE = 1.1
# About the share of the estimated regret that the rows left out so far would have removed, per
# share of rows left out. Measured in generated worlds.
LOSS_PER_REGRET = 0.25
# Rows remove the regret of exploring faster than that of wrong predictions.
EXPLORATION_WORTH = 2.5
# The estimate misses what young arms have yet to learn, so they keep the weight up for this long.
YOUNG_DAYS = 17
# The regret is estimated on as many rows as make this many pairs with the arms.
PAIRS = 150_000
# The scale of Gumbel noise whose standard deviation is 1.
GUMBEL = 0.78


@dataclass
class Throttle(Defense):
    """Weighs down all rows alike, as far as `floor`, while that is estimated to cost under the
    share `tolerance` of what the site gains over random choices. It lets go when tastes change.

    Honest rows then add little that the model lacks, and every fake row pushes that much less.
    """

    needs: ClassVar[Capability] = Capability.RIDGE
    tolerance: Share = 0.03
    floor: Share = 0.1

    def __post_init__(self) -> None:
        self.alarm = ChangeAlarm()
        self._regret = Typical(np.mean, blocks=3, rows=FEW_ROWS)
        self._ages, self._youth = ArmAges(), Typical(np.mean, blocks=3, rows=FEW_ROWS)
        self._offered = self._taken = 0.0
        self._settled = SlowRise(DAILY_RISE, value=1.0)

    def limits(self, update: Update) -> Limits:
        weight = max(self._settled_weight(update.time), min(self._youth.value, 1), self.alarm.level)
        return Limits(max_weight=weight, independent=True)

    def weigh(self, rows: Rows, update: Update) -> Floats:
        limits = self.limits(update)
        errors = self.alarm.judge(rows, update)
        self.learn(rows, errors, limits.max_weight, update)
        return limits.factors(errors)

    def learn(self, rows: Rows, errors: Errors, weight: float, update: Update) -> None:
        """Note rows that the alarm has judged, and that got this weight."""
        self._settled = self._settled.set(self._settled_weight(update.time), update.time)
        if np.isfinite(self.alarm.forecast.noise):
            self._regret.learn(self._regrets(rows, errors, offered_thetas(update.model)))
        ages = self._ages.at(update.time, update.model.arms)[rows.arm]
        self._youth.learn((YOUNG_DAYS / np.maximum(ages, YOUNG_DAYS)) ** 3)
        self._ages = self._ages.after(rows, update.time, update.model.arms)
        self._offered, self._taken = self._offered + len(rows), self._taken + weight * len(rows)

    def _settled_weight(self, time: float) -> float:
        if not np.isfinite(self._regret.value):
            return 1.0
        regret = max(self._regret.value, 0)
        loss = LOSS_PER_REGRET * regret * (1 - self._taken / self._offered)
        # A site that has barely begun to learn would lose too much before its loss shows.
        wanted = max(min(loss / self.tolerance, 1) ** STEEPNESS, min(regret, 1) ** 2)
        return self._settled.allows(wanted, time, self.floor)

    def _regrets(self, rows: Rows, errors: Errors, thetas: Floats) -> Floats:
        """For some rows, what the best arm may earn above the one shown, as a share of the gain.

        Every arm's prediction is taken to be as uncertain as the shown one's.
        """
        some = slice(max(PAIRS // len(thetas), 1))  # the rows come shuffled
        noise = self.alarm.forecast.noise
        if self.alarm.forecast.click_like:  # that figure errs high on purpose
            noise = float(np.sqrt(np.mean(errors.residual**2)))
        means = rows.context[some] @ thetas.T
        spread = GUMBEL * noise * np.sqrt(errors.variance[some]) + 1e-12
        top = means.max(axis=1)
        best = top + spread * np.log(np.exp((means - top[:, None]) / spread[:, None]).sum(axis=1))
        shown = (rows.reward - errors.residual)[some]
        regret = best - top + EXPLORATION_WORTH * (top - shown)
        regrets: Floats = np.minimum(regret / self.alarm.gain, EXPLORATION_WORTH)
        return regrets
