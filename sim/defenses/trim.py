"""TRIM (Jagielski et al. 2018)."""

from dataclasses import dataclass
from math import ceil
from typing import ClassVar

import numpy as np

from sim.core.arrays import Bools
from sim.core.settings import Share
from sim.defenses.base import REFIT, Defense, Update
from sim.defenses.refitting import REVISIT_GROWTH, Cutoffs, residuals
from sim.linucb import LinUCB, Rows

MOST_ROUNDS = 20


@dataclass
class Trim(Defense):
    """Refits each arm on the share `keep` of its rows that fit best, until that set is stable."""

    stage: ClassVar[str] = REFIT
    revisit_growth: ClassVar[float] = REVISIT_GROWTH
    keep: Share = 0.95

    def __post_init__(self) -> None:
        self._cutoffs = Cutoffs()

    def weigh(self, rows: Rows, update: Update) -> Bools:
        model, kept = update.model, np.ones(len(rows), np.bool_)
        if not update.revisiting:
            size, cutoffs = self._cutoffs.judge(rows, model)
            return size <= cutoffs
        for arm, own in rows.by_arm():
            if ceil(self.keep * len(own)) < len(own):
                kept[own] = self._refit(arm, rows[own], model)
        return kept

    def _refit(self, arm: int, rows: Rows, model: LinUCB) -> Bools:
        x, r, best = rows.context, rows.reward, np.ones(len(rows), np.bool_)
        groups, size = self._cutoffs.split(arm, r, model.arms), np.abs(r - x @ model.theta[arm])
        for _ in range(MOST_ROUNDS):
            before, best = best, np.ones(len(rows), np.bool_)
            for group, members in groups.items():
                if (count := ceil(self.keep * len(members))) < len(members):
                    worst = members[np.argpartition(size[members], count)[count:]]
                    best[worst], self._cutoffs.largest[arm, group] = False, size[worst[0]]
            if (best == before).all():
                break
            size = np.abs(residuals(x, r, rows.weight * best))
        return best
