"""What is usual on this site, learnt so that a burst of poison cannot change it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import median
from typing import Self

import numpy as np

from sim.core.arrays import Floats

BLOCK_ROWS = 500
BLOCKS = 21
# Enough for a mean, and a site with little traffic soon has them.
FEW_ROWS = 200


class Typical:
    """The median of a statistic over recent blocks of rows. One update ends at most one block."""

    def __init__(
        self, statistic: Callable[[Floats], float], blocks: int = BLOCKS, rows: int = BLOCK_ROWS
    ) -> None:
        self._statistic, self._rows = statistic, rows
        self._open = np.empty(0)
        self._blocks: deque[float] = deque(maxlen=blocks)
        self.value = np.inf
        """Infinite until one block is full, so that a new site trusts everything."""

    @property
    def lowest(self) -> float:
        """The value, or that of the last three blocks if lower: quick to fall, slow to rise."""
        return min(self.value, median(list(self._blocks)[-3:] or [np.inf]))

    def learn(self, values: Floats) -> None:
        self._open = np.concatenate([self._open, values]) if len(self._open) else values
        if len(self._open) >= self._rows:
            self._blocks.append(self._statistic(self._open))
            self._open, self.value = np.empty(0), median(self._blocks)


@dataclass(frozen=True)
class SlowRise:
    """A limit that may fall at once, but grows by at most the factor `daily` a day, so that an
    attacker who inflates what is typical has to keep it up for weeks."""

    daily: float
    value: float = np.inf
    time: float = 0.0

    def allows(self, wanted: float, time: float, floor: float) -> float:
        highest = self.value * self.daily ** min(time - self.time, 365)
        return float(max(min(wanted, highest), floor))

    def set(self, value: float, time: float) -> Self:
        return replace(self, value=value, time=time)
