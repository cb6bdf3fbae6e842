"""A cap on how hard one row can pull."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sim.core.arrays import Floats
from sim.core.settings import Positive
from sim.defenses.base import Defense, Update
from sim.defenses.change_alarm import ChangeAlarm
from sim.defenses.forecast import Forecast
from sim.defenses.limits import Limits, ResidualGate
from sim.linucb import Rows
from sim.policies.base import Capability

# While tastes change, the clip is at least this many deviations, and this many times the site's
# gain over random choices, which is about how far off a changed arm's rewards are.
OPEN_DEVIATIONS, OPEN_GAINS = 2.5, 1.5


@dataclass
class Clip(Defense):
    """Weighs down a row whose reward is over `c` predictive deviations from the prediction, so that
    it pulls no harder than one at that distance. The distance grows while tastes are changing.

    It leaves clicks alone, since a fake one is no louder than a real one.
    """

    needs: ClassVar[Capability] = Capability.RIDGE
    c: Positive = 1.0

    def __post_init__(self) -> None:
        self._forecast, self._alarm = Forecast(), ChangeAlarm()

    def limits(self, update: Update) -> Limits:
        noise, alarm, clip = self._forecast.noise, self._alarm.level, None
        if not self._forecast.click_like:
            opened = max(OPEN_DEVIATIONS, OPEN_GAINS * self._alarm.gain / noise)
            clip = ResidualGate(max(self.c, alarm * opened) if alarm else self.c, noise)
        return Limits(clip=clip, independent=True)

    def weigh(self, rows: Rows, update: Update) -> Floats:
        clip, errors = self.limits(update).clip, self._forecast.judge(rows, update.model)
        self._alarm.learn(rows, errors, self._forecast, update)
        return clip.factors(errors) if clip else np.ones(len(rows))
