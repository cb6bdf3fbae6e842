"""Updates that the attacker cannot time."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from sim.core.arrays import Floats
from sim.core.settings import Share
from sim.defenses.base import LATER, Defense, Update
from sim.linucb import Rows


@dataclass
class Delay(Defense):
    """Holds rows back. Each update takes place with probability `chance`, and takes a random
    `share` of the rows that have waited `min_days`. The others keep waiting."""

    holds_rows_back: ClassVar[bool] = True
    chance: Share = 1.0
    share: Share = 0.5
    min_days: Annotated[float, Field(ge=0)] = 0.0

    def weigh(self, rows: Rows, update: Update) -> Floats:
        takes_place = update.rng.random() < self.chance
        drawn = update.rng.random(len(rows)) < self.share
        return np.where(takes_place & drawn & (update.age >= self.min_days - 1e-9), 1.0, LATER)
