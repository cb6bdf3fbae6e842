"""A sliding window."""

from dataclasses import dataclass
from typing import ClassVar

from sim.core.arrays import Bools
from sim.core.settings import Positive
from sim.defenses.base import FORGET, Defense, Update
from sim.linucb import Rows


@dataclass
class Window(Defense):
    """Forgets a row after `days`."""

    stage: ClassVar[str] = FORGET
    days: Positive = 28.0

    def weigh(self, rows: Rows, update: Update) -> Bools:
        return update.age < self.days - 1e-9
