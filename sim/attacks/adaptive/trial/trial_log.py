"""What batches of rows have moved each arm, and the cheapest way to a win that follows from it.

The target must rise to some level, and every rival fall below that level.
"""

from typing import NamedTuple

import numpy as np

from sim.attacks.adaptive.trial.row_styles import OPENINGS, Styles
from sim.core.arrays import Floats, Ints
from sim.linucb import Rows

LEVELS = 48


class Allocation(NamedTuple):
    """For each arm, how far it must move and the rows that this takes."""

    needs: Floats
    costs: Floats


class TrialLog:
    """Its arrays are trials by arms, with the target first. The first trial is to send nothing."""

    def __init__(self, arms: Ints, dim: int) -> None:
        self.arms = arms
        self.spent, self.moved = np.zeros((2, 1, len(arms)))
        self.weights = np.ones((1, len(arms)))
        self.styles = np.tile(OPENINGS[0], (1, len(arms), 1))
        self._rows = [Rows.empty(dim)]

    def note(self, places: Ints, styles: Styles, rows: Rows, results: Floats) -> None:
        """`results` has each batch's number of rows, its move and its mean weight."""
        columns, noted = np.zeros((3, 1, len(self.arms))), self.styles[:1].copy()
        columns[:, 0, places], noted[0, places] = results, styles
        self.spent, self.moved, self.weights = np.concatenate(
            [[self.spent, self.moved, self.weights], columns], axis=1
        )
        self.styles = np.concatenate([self.styles, noted])
        self._rows.append(rows)

    def guessed(self, needs: Floats, power: float) -> Floats:
        """Trials by arms: the rows with which each trial's style might meet these needs.

        Moving further is taken to cost this power of the distance.
        """
        ratio = np.clip(needs / np.maximum(self.moved, 1e-300), 0, 1e6)
        rows = np.maximum(self.spent * np.where(ratio > 1, ratio**power, ratio), 1)
        return np.where(self.moved > 0, rows, np.inf)

    def allocate(self, gaps: Floats, power: float | None = None) -> Allocation:
        """The level that takes the fewest rows: by guesses with a `power`, else by trials alone.

        `gaps` says how far each arm stands above the target, with the margin.
        """
        top = max(gaps[1:].max(initial=0), 0)
        rises = np.unique(np.minimum(self.moved[:, 0], top).clip(0))
        if power is not None:
            rises = np.linspace(0, top, LEVELS)
        needs = gaps - rises[:, None]
        needs[:, 0] = rises
        tried = np.flatnonzero((self.spent > 0).any(axis=0))
        # A rival that was never tried is guessed to cost one row, to see if it is worth trying.
        costs = np.where(needs > 0, np.inf if power is None else 1.0, 0.0)
        front = self._front(tried)
        spent, moved = (np.take_along_axis(a[:, tried], front, 0) for a in (self.spent, self.moved))
        ratio = np.minimum(needs[:, None, tried].clip(0) / np.maximum(moved, 1e-300), 1e6)
        if power is None:
            rows = np.where(ratio <= 1 + 1e-12, spent, np.inf)
        else:
            rows = spent * np.where(ratio > 1, ratio**power, ratio)
            rows = np.where(moved > 0, np.ceil(rows) * 0.5 + rows * 0.5, np.inf)
        costs[:, tried] = np.where(needs[:, tried] > 0, rows.min(axis=1), 0)
        best = np.lexsort((-rises, np.minimum(costs, 1e200).sum(axis=1)))[0]
        return Allocation(needs[best], costs[best])

    def cheapest(self, needs: Floats) -> Ints:
        """For each arm, the trial with the fewest rows among those that met its need."""
        enough = self.moved >= needs * (1 - 1e-12)
        picked: Ints = np.where(enough, self.spent - 1e-3 * np.tanh(self.moved), np.inf).argmin(0)
        return picked

    def rows(self, needs: Floats) -> Rows:
        picked, parts = self.cheapest(needs), []
        for trial in np.unique(picked).tolist():
            rows = self._rows[trial]
            parts.append(rows[np.isin(rows.arm, self.arms[picked == trial])])
        return Rows.join(parts)

    def _front(self, places: Ints) -> Ints:
        """For these arms, the trials that no smaller one outdid, then others to fill the array."""
        order = np.lexsort((-self.moved[:, places], self.spent[:, places]), axis=0)
        moved = np.take_along_axis(self.moved[:, places], order, axis=0)
        outdone = np.diff(np.maximum.accumulate(moved), axis=0, prepend=0) <= 0
        front = np.argsort(outdone, axis=0, kind="stable")[: (~outdone).sum(axis=0).max(initial=1)]
        return np.take_along_axis(order, front, axis=0)
