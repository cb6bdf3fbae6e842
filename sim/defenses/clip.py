"""A cap on how hard one row can pull."""

from dataclasses import dataclass
from typing import ClassVar

from sim.core.arrays import Floats
from sim.core.settings import Positive
from sim.defenses.base import Defense, Update
from sim.defenses.change_alarm import ChangeAlarm
from sim.defenses.limits import Limits, ResidualGate
from sim.linucb import Rows
from sim.policies.base import Capability

# While tastes change, the clip is at least this many deviations, and this many times the site's
# gain over random choices, which is about how far off a changed arm's rewards are.
OPEN_DEVIATIONS, OPEN_GAINS = 2.5, 1.5


@dataclass
class Clip(Defense):
    """Lowers the weight of a row whose reward is over `c` standard deviations from the prediction,
    so that it moves the model no more than a row at that limit. The limit widens while tastes
    change.

    It leaves clicks alone, since a fake one is no louder than a real one.
    """

    needs: ClassVar[Capability] = Capability.RIDGE
    c: Positive = 1.0

    def __post_init__(self) -> None:
        self.alarm = ChangeAlarm()

    def limits(self, update: Update) -> Limits:
        forecast, c = self.alarm.forecast, self.c
        if forecast.click_like:
            return Limits(independent=True)
        if level := self.alarm.level:
            c = max(c, level * max(OPEN_DEVIATIONS, OPEN_GAINS * self.alarm.gain / forecast.noise))
        return Limits(clip=ResidualGate(c, forecast.noise), independent=True)

    def weigh(self, rows: Rows, update: Update) -> Floats:
        limits = self.limits(update)
        return limits.factors(self.alarm.judge(rows, update))
