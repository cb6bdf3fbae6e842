"""How old each arm's knowledge is."""

from dataclasses import dataclass

import numpy as np

from sim.core.arrays import Floats
from sim.linucb import Rows


@dataclass(frozen=True)
class ArmAges:
    """Lets a defense treat a new or newly popular arm as it treats a new site."""

    counts: Floats | float = 0.0
    summed_times: Floats | float = 0.0
    last_update: float = 0.0

    def at(self, time: float, arms: int) -> Floats:
        """Twice the mean age of each arm's rows: under steady traffic, the days since its first."""
        counts, last = np.broadcast_to(self.counts, arms), self.last_update
        mean_time = self.summed_times / np.maximum(counts, 1e-300)
        return np.where(counts > 0, 2 * (last - mean_time), 0.0) + time - last

    def after(self, rows: Rows, time: float, arms: int) -> "ArmAges":
        new = np.bincount(rows.arm, rows.weight, arms).astype(np.float64)
        middle = (self.last_update + time) / 2
        return ArmAges(self.counts + new, self.summed_times + middle * new, time)
