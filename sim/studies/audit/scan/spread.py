"""One context that is sent to many arms in one period, as when each rival gets a row."""

import math
from collections.abc import Iterator

import numpy as np

from sim.core.arrays import Bools, Floats, Ints
from sim.studies.audit.scan.contexts import ContextProfile
from sim.studies.audit.scan.evidence import ALARM, MOSTLY_FAKE
from sim.studies.audit.scan.groups import Groups, pairs
from sim.studies.audit.scan.strangers import GAP, OUTLIERS, Strangers

LEAST_ARMS = 4
FEW = 0.25
# The least log likelihood ratio of a surge: about 12 rows of a context that is otherwise rare.
LEAST_SURGE = 25.0


class Spread:
    """A cell is one context in one period, and a slot is one arm in a cell."""

    def __init__(
        self, arms: Ints, periods: Ints, contexts: ContextProfile, highest: Bools, lowest: Bools
    ) -> None:
        self._highest, self._lowest = highest, lowest
        identity = contexts.identity
        _, cell_of, sizes = np.unique(
            pairs(identity, periods), return_inverse=True, return_counts=True
        )
        self._skipped = 3 + int(2 * OUTLIERS * len(sizes))
        self._rows = rows = np.flatnonzero(sizes[cell_of] >= LEAST_ARMS)
        _, first, self._cell_of, self._sizes = np.unique(cell_of[rows], True, True, True)
        self._arms, self._periods, self._firsts = arms, periods, rows[first]
        self._in_period = np.bincount(periods)[periods[self._firsts]]
        self._elsewhere = contexts.uses[identity[self._firsts]] - self._sizes
        slots = self._cell_of * (arms.max() + 1) + arms[rows]
        _, self._slots, self._slot_of, self._copies = np.unique(slots, True, True, True)
        self._reached = np.bincount(self._cell_of[self._slots])

    def surges(self) -> Iterator[Strangers]:
        """The context has far more rows than its other periods explain."""
        others = np.maximum(len(self._arms) - self._in_period, 1)
        expected = 0.5 + self._elsewhere * self._in_period / others
        # Rows count only while they reach new arms, since a real visitor may reload one page often.
        seen = self._sizes.clip(expected, expected + 4 * self._reached)
        strengths = seen * np.log(seen / expected) - seen + expected
        for cell, own in self._standing_out(strengths, LEAST_SURGE):
            why = f"{self._described(cell)}; its other periods explain {expected[cell]:,.1f} rows"
            yield self._found(own, why, expected[cell] / self._sizes[cell])

    def sweeps(self) -> Iterator[Strangers]:
        """The context reaches nearly every arm, even those that the period hardly shows."""
        cells, shown = self._cell_of[self._slots], pairs(self._periods, self._arms)
        counts = np.bincount(shown)
        others = counts[shown[self._rows[self._slots]]] - self._copies + 1
        shares = others / (self._in_period - self._sizes + self._reached)[cells]
        chances = 1 - (1 - shares) ** self._sizes[cells]
        on_offer = np.bincount(np.flatnonzero(counts) // (self._arms.max() + 1))
        missed = on_offer[self._periods[self._firsts]] - self._reached
        strengths = np.max(
            [
                np.bincount(cells, np.log(1 - fake + fake / chances)) + missed * math.log(1 - fake)
                for fake in MOSTLY_FAKE
            ],
            axis=0,
        )
        threshold = math.log(1 + np.count_nonzero(missed < self._reached)) + ALARM
        for cell, own in self._standing_out(strengths, threshold):
            why = f"{self._described(cell)}, among them arms that the period hardly shows"
            # One row of each slot is fake, and nothing says which.
            _, slot, copies = np.unique(self._slot_of[own], False, True, True)
            yield self._found(own, why, 1 - 1 / copies[slot])

    def _standing_out(self, strengths: Floats, least: float) -> Iterator[tuple[int, Ints]]:
        """The cells that also stand far above the log's others, with their extreme rows."""
        usual = np.sort(strengths)[-self._skipped] if len(strengths) >= self._skipped else 0.0
        high = (strengths > max(least, GAP * usual)) & (self._reached >= LEAST_ARMS)
        chosen = np.flatnonzero(high[self._cell_of] & (self._highest | self._lowest)[self._rows])
        for own in Groups.by("", self._cell_of, chosen, False, False):
            yield int(self._cell_of[own[0]]), own

    def _found(self, own: Ints, why: str, honest: Floats | float) -> Strangers:
        """Where most rewards are the lowest, the few highest are those of the promoted arm."""
        promoting = self._highest[self._rows[own]]
        return Strangers(
            self._rows[own], why, np.where(promoting & (promoting.mean() < FEW), 0.0, honest)
        )

    def _described(self, cell: int) -> str:
        size, reached = self._sizes[cell], self._reached[cell]
        return f"one context has {size:,} rows on {reached:,} arms in one period"
