"""Many groups of rows, and the evidence of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sim.core.arrays import Bools, Floats, Ints
from sim.studies.audit.scan.evidence import ANY_SHARE, MOSTLY_FAKE, MUCH_FAKE, row_evidence
from sim.studies.audit.scan.outcomes import Outcome

LEAST_ROWS = 3
# It takes this many groups, each with a variance of 1 or more, to measure how much groups differ.
ENOUGH_GROUPS = 30
NORMAL_90 = 1.2816


@dataclass(frozen=True)
class Groups:
    """Groups of one kind, one after another in `rows`."""

    name: str
    """Words that follow "rows"."""
    rows: Ints
    starts: Ints
    ranked: bool = False
    """Whether a group lists its likeliest rows first, and may be cut short."""
    lasting: bool = False
    """Whether a group spans periods. An honest one may differ for good, so most must be fake."""

    @classmethod
    def by(cls, name: str, keys: Ints, rows: Ints, ranked: bool, lasting: bool) -> Self:
        """Those of the rows that share a key, in the order given."""
        rows = rows[np.argsort(keys[rows], kind="stable")].astype(np.int32)
        sizes = np.unique(keys[rows], return_counts=True)[1]
        large = sizes >= LEAST_ROWS
        starts = np.cumsum(sizes[large]) - sizes[large]
        return cls(name, rows[np.repeat(large, sizes)], starts, ranked, lasting)

    @property
    def shares(self) -> Sequence[float]:
        return MOSTLY_FAKE if self.lasting else MUCH_FAKE if self.ranked else ANY_SHARE

    def __iter__(self) -> Iterator[Ints]:
        return map(self.members, range(len(self.starts)))

    def members(self, group: int) -> Ints:
        end = self.starts[group + 1] if group + 1 < len(self.starts) else None
        return self.rows[self.starts[group] : end]

    def strengths(self, outcome: Outcome, trusted: Bools) -> Floats:
        """Each group's evidence, from its trusted rows."""
        best, counted = np.zeros(len(self.starts)), trusted[self.rows]
        for share in self.shares:
            terms = row_evidence(outcome, self.rows, [share])[0] * counted
            if self.ranked:
                totals = np.cumsum(terms)
                strength = np.maximum.reduceat(totals, self.starts) - (totals - terms)[self.starts]
            else:
                strength = np.add.reduceat(terms, self.starts)
            best = np.maximum(best, strength)
        return best

    def dispersion(self, outcome: Outcome, trusted: Bools) -> float:
        """How many times the variance of chance alone it takes to explain 9 groups in 10."""
        chance, counted = outcome.chance[self.rows], trusted[self.rows]
        excess = np.add.reduceat((outcome.happened[self.rows] - chance) * counted, self.starts)
        variance = np.add.reduceat(chance * (1 - chance) * counted, self.starts)
        if (telling := variance >= 1).sum() < ENOUGH_GROUPS:
            return 1.0
        deviations = np.quantile(excess[telling] / np.sqrt(variance[telling]), 0.9)
        return max(float(deviations) / NORMAL_90, 1.0) ** 2


def pairs(first: Ints, second: Ints) -> Ints:
    """One key for each pair of values."""
    keys: Ints = first * (second.max() + 1) + second
    return keys
