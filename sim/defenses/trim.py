"""TRIM (Jagielski et al. 2018)."""

from dataclasses import dataclass
from math import ceil
from typing import ClassVar

import numpy as np

from sim.core.arrays import Bools
from sim.core.settings import Share
from sim.defenses.base import REFIT, Defense, Update
from sim.defenses.ridge import outcomes, residuals
from sim.linucb import Rows

MOST_ROUNDS = 20


@dataclass
class Trim(Defense):
    """Refits each arm on the share `keep` of its rows that fit best, until that set is stable."""

    stage: ClassVar[str] = REFIT
    keep: Share = 0.95

    def weigh(self, rows: Rows, update: Update) -> Bools:
        kept = np.ones(len(rows), np.bool_)
        for arm, own in rows.by_arm():
            x, r, best = rows.context[own], rows.reward[own], kept[own]
            quotas = [(group, ceil(self.keep * len(group))) for group in outcomes(r)]
            quotas = [(group, count) for group, count in quotas if count < len(group)]
            residual = r - x @ update.model.theta[arm]
            for _ in range(MOST_ROUNDS):
                before, best = best, np.ones(len(own), np.bool_)
                for group, count in quotas:
                    best[group[np.argpartition(np.abs(residual[group]), count)[count:]]] = False
                if (best == before).all():
                    break
                residual = residuals(x, r, rows.weight[own] * best)
            kept[own] = best
        return kept
