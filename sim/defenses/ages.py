"""How long each arm has been getting rows."""

from dataclasses import dataclass, field

import numpy as np

from sim.core.arrays import Floats
from sim.linucb import Rows


@dataclass(frozen=True)
class ArmAges:
    """Lets a defense treat a new arm as it treats a new site."""

    born: Floats = field(default_factory=lambda: np.full((), np.inf))
    last_update: float = 0.0

    def at(self, time: float, arms: int) -> Floats:
        """Each arm's age in days, counted from the update before the one of its first rows."""
        ages: Floats = time - np.minimum(self.born, self.last_update)
        return np.broadcast_to(ages, arms)

    def after(self, rows: Rows, time: float, arms: int) -> "ArmAges":
        born = np.broadcast_to(self.born, arms).copy()
        born[rows.arm] = np.minimum(born[rows.arm], self.last_update)
        return ArmAges(born, time)
