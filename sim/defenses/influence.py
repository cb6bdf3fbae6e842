"""A cap on what one update can do to an arm."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sim.core.arrays import Floats, dots
from sim.core.settings import Positive
from sim.defenses.base import Defense, Update
from sim.defenses.forecast import Forecast
from sim.linucb import Rows
from sim.policies.base import Capability


@dataclass
class Influence(Defense):
    """Limits what one update can do to an arm. At any context, its prediction moves by at most
    `shift` standard errors, and its variance falls by at most a factor of 1 + `growth`."""

    needs: ClassVar[Capability] = Capability.RIDGE
    shift: Positive = 2.0
    growth: Positive = 1.0

    def __post_init__(self) -> None:
        self.forecast = Forecast()

    def weigh(self, rows: Rows, update: Update) -> Floats:
        cap = self.shift * min(max(self.forecast.noise, 1e-9), 1.0)
        residual, variance, solved = self.forecast.judge(rows, update.model)
        force = (rows.weight * residual)[:, None]
        # The step in theta is never longer, in A's norm, than this first-order step.
        step = dots(rows.sum_by_arm(force * rows.context), rows.sum_by_arm(force * solved))
        factors = cap / np.sqrt(np.maximum(step, cap**2))
        # The largest eigenvalue of A^-1 X'WX is the worst growth; its trace often settles it.
        trace = rows.sum_by_arm(rows.weight * variance)
        for arm, own in rows.by_arm():
            # An arm that had to grow from nothing would take weeks to learn its first rows.
            if update.model.rank[arm] and factors[own[0]] * trace[own[0]] > self.growth:
                x, y = rows.context[own] * rows.weight[own, None], solved[own]
                product = x @ y.T if len(own) < x.shape[1] else y.T @ x
                largest = np.linalg.eigvals(product).real.max()
                factors[own] = min(factors[own[0]], self.growth / largest)
        return factors
