"""Huber's robust regression."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from sim.core.arrays import Floats
from sim.core.settings import Positive
from sim.defenses.base import REFIT, Defense, Update
from sim.defenses.refitting import REVISIT_GROWTH, Cutoffs, residuals
from sim.linucb import LinUCB, Rows

FEWEST_ROWS = 5
ROUNDS = 3
MEDIAN_OF_NORMAL = 0.6745


@dataclass
class Huber(Defense):
    """Refits each arm by Huber regression: a row counts for less if its error is over `k` times the
    arm's typical error."""

    stage: ClassVar[str] = REFIT
    revisit_growth: ClassVar[float] = REVISIT_GROWTH
    k: Positive = 1.345
    leverage: bool = False

    def __post_init__(self) -> None:
        self._cutoffs = Cutoffs()
        self._usual_widths: dict[int, float] = {}

    def weigh(self, rows: Rows, update: Update) -> Floats:
        model = update.model
        factors = self._by_leverage(rows, update) if self.leverage else np.ones(len(rows))
        rows = replace(rows, weight=rows.weight * factors)
        if update.revisiting:
            factors *= self._refit(rows, model)
        else:
            factors *= _factors(*self._cutoffs.judge(rows, model))
        return np.ceil(factors * 100) / 100  # so that the log is spared changes too small to matter

    def _by_leverage(self, rows: Rows, update: Update) -> Floats:
        widths = np.sqrt(update.model.moments(rows.context, rows.arm)[1])
        usual = np.empty(len(rows))
        for arm, own in rows.by_arm():
            if update.revisiting and len(own) >= FEWEST_ROWS:
                self._usual_widths[arm] = float(np.median(widths[own]))
            usual[own] = self._usual_widths.get(arm, np.inf)
        return _factors(widths, usual)

    def _refit(self, rows: Rows, model: LinUCB) -> Floats:
        factors = np.ones(len(rows))
        for arm, own in rows.by_arm():
            if len(own) < FEWEST_ROWS:
                continue
            x, r, weight = rows.context[own], rows.reward[own], rows.weight[own]
            groups, cutoffs = self._cutoffs.split(arm, r, model.arms), np.empty(len(own))
            size = np.abs(r - x @ model.theta[arm])  # the last robust fit is the best start
            for fit in range(ROUNDS + 1):
                if fit:
                    size = np.abs(residuals(x, r, weight * factors[own]))
                for group, members in groups.items():
                    cutoff = self.k * float(np.median(size[members])) / MEDIAN_OF_NORMAL
                    cutoffs[members] = self._cutoffs.largest[arm, group] = cutoff
                factors[own] = _factors(size, cutoffs)
        return factors


def _factors(size: Floats, cutoffs: Floats) -> Floats:
    return np.minimum(1, np.maximum(cutoffs, 1e-12) / np.maximum(size, 1e-12))
