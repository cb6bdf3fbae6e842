"""A brake on learning, for as long as there is little left to learn."""

from collections import deque
from dataclasses import dataclass
from statistics import median
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from sim.core.arrays import Floats, dots, squared_overlaps
from sim.core.settings import Positive
from sim.defenses.base import Defense, Update
from sim.defenses.forecast import Forecast
from sim.defenses.limits import Limits
from sim.defenses.typical import BLOCKS, SlowRise, Typical
from sim.linucb import Rows
from sim.policies.base import Capability

# The weight is this power of error / tolerance, so that it falls within days rather than months.
STEEPNESS = 4
# It rises by at most this much a day, since a few rows a day can feign a change of tastes.
DAILY_RISE = 1.05
# An update this much larger than usual may be mostly fake rows, sent to feign a settled model.
FLOOD = 1.5


@dataclass
class Throttle(Defense):
    """Weighs down all rows alike, as far as `floor`, while predictions err by under `tolerance`.

    Honest rows then add little that the model lacks, and every fake row pushes that much less.
    """

    needs: ClassVar[Capability] = Capability.RIDGE
    tolerance: Positive = 0.03
    floor: Annotated[float, Field(gt=0, le=1)] = 0.25

    def __post_init__(self) -> None:
        self._variance = Typical(np.median, blocks=3)
        self._forecast, self._shared = Forecast(), Typical(_shared_error)
        self._factor = SlowRise(DAILY_RISE, value=1.0)
        self._sizes: deque[int] = deque(maxlen=BLOCKS)

    def limits(self, update: Update) -> Limits:
        error = np.sqrt(self._variance.value * max(self._forecast.noise**2, self._shared.value))
        wanted = min(error / self.tolerance, 1) ** STEEPNESS
        weight = self._factor.allows(wanted, update.time, self.floor)
        return Limits(max_weight=weight, independent=True, complete=True)

    def weigh(self, rows: Rows, update: Update) -> Floats:
        weight = self.limits(update).max_weight
        self._factor = self._factor.set(weight, update.time)
        residual, variance, solved = self._forecast.judge(rows, update.model)
        self._sizes.append(len(rows))
        if len(rows) <= FLOOD * median(self._sizes):
            self._variance.learn(variance)
        self._shared.learn(np.column_stack([rows.arm, residual, rows.context, solved]))
        return np.full(len(rows), weight)


def _shared_error(block: Floats) -> float:
    """The t for which two residuals of one arm have a mean product of t x'A^-1 y, by least squares.

    The noise's variance if only noise has misled the model, and far more if tastes have moved.
    """
    arms = block[:, 0].astype(np.int64)
    block = block[np.bincount(arms)[arms] > 1]  # an arm's only row is in no pair
    contexts, solved = np.hsplit(block[:, 2:], 2)
    rows = Rows.of(block[:, 0], contexts, block[:, 1])
    residual, variance = rows.reward, dots(contexts, solved)
    # Sums over all pairs of an arm's rows, less each row paired with itself.
    products, squares = -(residual**2) @ variance, -variance @ variance
    for _, own in rows.by_arm():
        products += (residual[own] @ contexts[own]) @ (residual[own] @ solved[own])
        squares += squared_overlaps(solved[own], contexts[own]).sum()
    return float(products / squares) if squares > 1e-9 * (variance @ variance) else 0.0
