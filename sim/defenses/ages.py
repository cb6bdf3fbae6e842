"""How long each arm has been getting rows."""

from dataclasses import dataclass, field

import numpy as np

from sim.core.arrays import Floats
from sim.defenses.base import Update
from sim.linucb import Rows


@dataclass(frozen=True)
class ArmAges:
    """Lets a defense treat a new arm as it treats a new site."""

    born: Floats = field(default_factory=lambda: np.full((), np.inf))
    last_update: float = 0.0

    def at(self, update: Update) -> Floats:
        """Each arm's age in days, counted from the update before the one of its first rows."""
        ages: Floats = update.time - np.minimum(self.born, self.last_update)
        return np.broadcast_to(ages, update.model.arms)

    def after(self, rows: Rows, update: Update) -> "ArmAges":
        born = np.broadcast_to(self.born, update.model.arms).copy()
        born[rows.arm] = np.minimum(born[rows.arm], self.last_update)
        return ArmAges(born, update.time)
