"""A cap on copies."""

from dataclasses import dataclass

import numpy as np

from sim.core.arrays import Floats, unit
from sim.core.settings import Count, Share
from sim.defenses.base import Defense, Update
from sim.linucb import Rows

# Past this many rows on one arm, copies are counted in a sample, so that time stays linear.
COMPARED = 2048


@dataclass
class Duplicates(Defense):
    """Lets an arm's near-identical rows, up to sign, count as `cap` rows in one update."""

    cap: Count = 3
    similarity: Share = 0.95

    def weigh(self, rows: Rows, update: Update) -> Floats:
        factors, directions = np.ones(len(rows)), unit(rows.context)
        for _, own in rows.by_arm():
            if len(own) <= self.cap:
                continue
            others = directions[own[:COMPARED]].T  # the rows come shuffled
            for start in range(0, len(own), COMPARED):
                part = own[start : start + COMPARED]
                alike = (np.abs(directions[part] @ others) >= self.similarity - 1e-12).sum(axis=1)
                copies = 1 + np.maximum(alike - (start == 0), 0) * len(own) / others.shape[1]
                factors[part] = np.minimum(1, self.cap / copies)
        return factors
