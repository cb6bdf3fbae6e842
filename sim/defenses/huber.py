"""Huber's robust regression."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.core.settings import Positive
from sim.defenses.base import REFIT, Defense, Update
from sim.defenses.ridge import outcomes, residuals
from sim.linucb import Rows

FEWEST_ROWS = 5
ROUNDS = 3
MEDIAN_OF_NORMAL = 0.6745


@dataclass
class Huber(Defense):
    """Reweights each of an arm's rows by min(1, k s / |residual|), s from the median residual."""

    stage: ClassVar[str] = REFIT
    k: Positive = 1.345
    leverage: bool = False

    def weigh(self, rows: Rows, update: Update) -> Floats:
        factors, model = np.ones(len(rows)), update.model
        for arm, own in rows.by_arm():
            if len(own) < FEWEST_ROWS:
                continue
            x, r, weight = rows.context[own], rows.reward[own], rows.weight[own]
            outlying = np.ones(len(own))
            if self.leverage:
                width = np.sqrt(model.moments(x, rows.arm[own])[1])
                outlying = np.minimum(1, np.median(width) / np.maximum(width, 1e-12))
            residual = r - x @ model.theta[arm]  # yesterday's robust fit is the best start
            groups = outcomes(r)
            for _ in range(ROUNDS):
                residual = residuals(x, r, weight * outlying * self._factors(residual, groups))
            factors[own] = outlying * self._factors(residual, groups)
        return np.ceil(factors * 100) / 100  # so that the log is spared changes too small to matter

    def _factors(self, residual: Floats, groups: list[Ints]) -> Floats:
        size, scale = np.maximum(np.abs(residual), 1e-12), np.empty(len(residual))
        for group in groups:
            scale[group] = np.median(size[group]) / MEDIAN_OF_NORMAL
        return np.minimum(1, self.k * scale / size)
