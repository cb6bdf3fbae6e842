"""What is usual on this site, learnt so that a burst of poison cannot change it."""

from collections import deque
from collections.abc import Callable
from statistics import median

import numpy as np

from sim.core.arrays import Floats, dots
from sim.linucb import LinUCB, Rows

BLOCK_ROWS = 500
BLOCKS = 21


class Typical:
    """The median of a statistic over recent blocks of rows. One update ends at most one block."""

    def __init__(self, statistic: Callable[[Floats], float], blocks: int = BLOCKS) -> None:
        self._statistic = statistic
        self._open = np.empty(0)
        self._blocks: deque[float] = deque(maxlen=blocks)
        self.value = np.inf
        """Infinite until one block is full, so that a new site trusts everything."""

    def learn(self, values: Floats) -> None:
        self._open = np.concatenate([self._open, values]) if len(self._open) else values
        if len(self._open) >= BLOCK_ROWS:
            self._blocks.append(self._statistic(self._open))
            self._open, self.value = np.empty(0), median(self._blocks)


def _root_mean_square(values: Floats) -> float:
    # Not the median: most clicks are as predicted, and it would call all the others outliers.
    return float(np.sqrt(np.mean(values**2)))


class Forecast:
    """How far rewards fall from the model's predictions, and how far they usually do."""

    # An arm's true vector is at most 1 long. Three deviations cover what the ridge hides of it.
    PRIOR_DEVIATION = 1 / 3

    def __init__(self) -> None:
        self._noise = Typical(_root_mean_square)

    @property
    def noise(self) -> float:
        return self._noise.value

    def judge(self, rows: Rows, model: LinUCB) -> tuple[Floats, Floats, Floats]:
        """Each row's residual, its predictive standard deviation, and A^-1 x."""
        solved = model.solve(rows.context, rows.arm)
        residual = rows.reward - dots(rows.context, model.theta[rows.arm])
        spread = 1 + dots(solved, rows.context)
        variance = self._noise.value**2 * spread + self.PRIOR_DEVIATION**2 * dots(solved, solved)
        self._noise.learn(residual / np.sqrt(spread))
        return residual, np.sqrt(variance), solved
