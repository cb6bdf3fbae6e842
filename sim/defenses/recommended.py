"""The recommended stack."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from sim.core.arrays import Floats
from sim.defenses.base import Defense, Update
from sim.defenses.clip import Clip
from sim.defenses.crowding import Crowding
from sim.defenses.limits import Limits
from sim.defenses.throttle import Throttle
from sim.linucb import Rows
from sim.policies.base import Capability


class Recommended(Defense):
    """The recommended stack: `crowding`, `clip` and `throttle`, each with its default settings."""

    needs: ClassVar[Capability] = Capability.RIDGE

    def __init__(self) -> None:
        self.parts = (Crowding(), Clip(), Throttle())

    def limits(self, update: Update) -> Limits:
        _, clip, throttle = (part.limits(update) for part in self.parts)
        return Limits(clip=clip.clip, max_weight=throttle.max_weight)

    def weigh(self, rows: Rows, update: Update) -> Floats:
        factors = np.ones(len(rows))
        for part in self.parts:
            if (left := factors > 0).any():
                shown = replace(rows, weight=rows.weight * factors)[left]
                factors[left] *= part.weigh(shown, replace(update, age=update.age[left]))
        return factors
