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
    first_day: float | None = None
    last_update: float | None = None

    def of_site(self, time: float) -> float:
        """Days since the first rows began to come, which is before day 0 with a warm start."""
        return time - (_start(time) if self.first_day is None else self.first_day)

    def at(self, time: float, arms: int) -> Floats:
        """Twice the mean age of each arm's rows: under steady traffic, the days since its first."""
        counts, last = np.broadcast_to(self.counts, arms), self._last(time)
        mean_time = self.summed_times / np.maximum(counts, 1e-300)
        return np.where(counts > 0, 2 * (last - mean_time), 0.0) + time - last

    def after(self, rows: Rows, time: float, arms: int) -> "ArmAges":
        new = np.bincount(rows.arm, rows.weight, arms).astype(np.float64)
        middle = (self._last(time) + time) / 2
        first_day = time - self.of_site(time)
        return ArmAges(self.counts + new, self.summed_times + middle * new, first_day, time)

    def _last(self, time: float) -> float:
        return _start(time) if self.last_update is None else self.last_update


def _start(first_update: float) -> float:
    return 0.0 if first_update > 0 else first_update - 1
