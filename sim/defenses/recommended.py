"""The recommended stack."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from sim.core.arrays import Floats
from sim.defenses.base import Defense, Update
from sim.defenses.clip import Clip
from sim.defenses.crowding import LAUNCH_DAYS, Crowding
from sim.defenses.limits import Limits
from sim.defenses.throttle import Throttle
from sim.linucb import Rows
from sim.policies.base import Capability


class Recommended(Defense):
    """The recommended stack: `crowding`, `clip` and `throttle`, each with its default settings."""

    needs: ClassVar[Capability] = Capability.RIDGE

    def __init__(self) -> None:
        self._crowding, self._clip, self._throttle = Crowding(), Clip(), Throttle()
        self._clip.alarm = self._throttle.alarm  # they see the same rows, so one is enough

    def limits(self, update: Update) -> Limits:
        weight = self._throttle.limits(update).max_weight
        return Limits(clip=self._clip.limits(update).clip, max_weight=weight)

    def weigh(self, rows: Rows, update: Update) -> Floats:
        limits = self.limits(update)
        # Only honest visits refute fake clicks, and crowding would hold those back as well.
        if self._throttle.alarm.forecast.click_like and update.time > LAUNCH_DAYS:
            factors = np.ones(len(rows))
        else:
            factors = self._crowding.weigh(rows, update)
        if (left := factors > 0).any():
            rows = replace(rows, weight=rows.weight * factors)[left]
            errors = self._throttle.alarm.judge(rows, update)
            self._throttle.learn(rows, errors, limits.max_weight, update)
            factors[left] *= limits.factors(errors)
        return factors
