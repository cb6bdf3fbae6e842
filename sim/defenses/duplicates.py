"""A cap on copies."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sim.core.arrays import Floats, unit
from sim.core.settings import Count, Share
from sim.defenses.base import Defense, Update
from sim.defenses.typical import Typical
from sim.linucb import Rows

# Past this many rows on one arm, copies are counted in a sample, so that time stays linear.
COMPARED = 2048


@dataclass
class Duplicates(Defense):
    """Counts an arm's near-identical rows in one update as only `cap` rows. A row and its negative
    count as identical. The cap rises if real visitors are much alike too: to the number of
    near-copies that nine in ten rows usually stay within."""

    cap: Count = 3
    similarity: Share = 0.95

    def __post_init__(self) -> None:
        self._usual = Typical(partial(np.quantile, q=0.9))

    def weigh(self, rows: Rows, update: Update) -> Floats:
        copies, directions = np.ones(len(rows)), unit(rows.context)
        for _, own in rows.by_arm():
            if len(own) <= self.cap:
                continue
            others = directions[own[:COMPARED]].T  # the rows come shuffled
            for start in range(0, len(own), COMPARED):
                part = own[start : start + COMPARED]
                alike = (np.abs(directions[part] @ others) >= self.similarity - 1e-12).sum(axis=1)
                copies[part] += np.maximum(alike - (start == 0), 0) * len(own) / others.shape[1]
        cap = max(self.cap, self._usual.value if np.isfinite(self._usual.value) else 0)
        self._usual.learn(copies)
        return np.minimum(1, cap / copies)
