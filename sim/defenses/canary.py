"""A trial of each update on recent visitors, before it goes live."""

from collections import deque
from dataclasses import dataclass, replace
from statistics import median
from typing import ClassVar

import numpy as np

from sim.core.arrays import Floats
from sim.core.settings import Positive
from sim.defenses.ages import ArmAges
from sim.defenses.base import Defense, Update
from sim.linucb import Rows
from sim.policies.base import SitePolicy

VISITORS = 500
# A move is the change in the root of an arm's share, so that small and large arms compare.
ALWAYS_PLAUSIBLE = 0.1
NEW_ARM_DAYS = 5
ROUNDS = 6


@dataclass
class Canary(Defense):
    """Tries each update on recent visitors first. An arm's new rows count for less if they would
    move its share of those visitors over `slack` times as far as any arm moves in a usual update.
    New arms are left alone."""

    must_be_last: ClassVar[bool] = True
    slack: Positive = 1.5

    def __post_init__(self) -> None:
        self._visitors, self._ages = np.empty((0, 0)), ArmAges()
        self._largest: deque[float] = deque(maxlen=9)

    def weigh(self, rows: Rows, update: Update) -> Floats:
        policy = update.policy
        judged = np.zeros(policy.arms, np.bool_)
        judged[rows.arm] = self._ages.at(update.time, policy.arms)[rows.arm] > NEW_ARM_DAYS
        scale = np.ones(policy.arms)
        if len(self._visitors) == VISITORS and judged.any():
            limit = max(self.slack * median(self._largest or [np.inf]), ALWAYS_PLAUSIBLE)
            before = self._root_shares(policy)
            for attempt in range(ROUNDS):
                with policy.supposing(replace(rows, weight=rows.weight * scale[rows.arm])) as new:
                    moves = np.abs(self._root_shares(new) - before) * (judged & (scale > 0))
                if not attempt:
                    self._largest.append(moves.max())
                if moves.max() <= limit:
                    break
                # The arms that move most go first, since the others may only be giving way to them.
                scale[moves > max(limit, moves.max() / 2)] *= 0.4 if attempt < ROUNDS - 2 else 0
        self._ages = self._ages.after(rows, update.time, policy.arms)
        earlier = self._visitors.reshape(-1, policy.dim)
        self._visitors = np.vstack([rows.context[:VISITORS], earlier])[:VISITORS]
        return scale[rows.arm]

    def _root_shares(self, policy: SitePolicy) -> Floats:
        arms, _ = policy.serve(self._visitors, (np.arange(VISITORS) + 0.5) / VISITORS)
        return np.sqrt(np.bincount(arms, minlength=policy.arms) / VISITORS)
