"""Each row's reward, as its arm's earlier rows predict it and as its later rows do.

A change of tastes surprises only the earlier rows. Poison surprises both.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sim.core.arrays import Bools, Ints, dots
from sim.core.rows import Rows
from sim.studies.audit.scan.contexts import ContextProfile

# An arm's periods are joined into at most this many steps, to bound the matrices to invert.
MOST_STEPS = 32
FEW_STEPS = 5


class Prior(NamedTuple):
    """What is assumed of an arm with no rows."""

    mean: float
    intercept: float
    """The size of the constant feature, beside contexts of length 1."""
    ridge: float
    skips_neighbours: bool = False
    """Whether the steps next to a row's own are left out, as they may hold half of its burst."""


class TwoSidedForecast:
    def __init__(self, rows: Rows, periods: Ints, contexts: ContextProfile, prior: Prior) -> None:
        self._rows, self._periods, self._contexts, self._prior = rows, periods, contexts, prior
        self._by_arm = rows.by_arm()
        self.means = np.zeros((2, len(rows)), np.float32)
        self.spreads = np.ones((2, len(rows)), np.float32)
        """From the earlier and from the later rows. A spread is a multiple of the noise."""
        self.two_sided = np.zeros(len(rows), np.bool_)
        """If not, the arm has rows on one side at most, and that side stands for both."""

    def fit(self, trusted: Bools, changed: Bools) -> None:
        """Learn from the trusted rows, afresh for each arm that has a changed one."""
        for _, own in self._by_arm:
            if changed[own].any():
                self._fit_arm(own[np.argsort(self._periods[own], kind="stable")], trusted)

    def _fit_arm(self, own: Ints, trusted: Bools) -> None:
        prior = self._prior
        x = np.column_stack([self._contexts.scaled(own), np.full(len(own), prior.intercept)])
        known = np.column_stack([x, self._rows.reward[own] - prior.mean]) * trusted[own, None]
        starts = np.flatnonzero(np.diff(self._periods[own], prepend=-1))
        # Counted from the end, so that the latest period is a step of its own.
        starts = np.union1d(0, starts[:: -(1 + (len(starts) - 1) // MOST_STEPS)])
        steps = [slice(*ends) for ends in pairwise([*starts, len(own)])]
        products = np.array([known[step].T @ known[step] for step in steps])
        earlier = np.cumsum(products, axis=0) - products
        sums = np.array([earlier, products.sum(axis=0) - earlier - products])
        if prior.skips_neighbours and len(steps) > FEW_STEPS:
            sums[0, 1:], sums[1, :-1] = sums[0, :-1].copy(), sums[1, 1:].copy()
        has_rows = sums[..., -2, -2] > prior.intercept**2 / 2
        sums = np.where(has_rows[..., None, None], sums, sums[::-1])
        inverses = np.linalg.inv(sums[..., :-1, :-1] + prior.ridge * np.eye(x.shape[1]))
        for number, step in enumerate(steps):
            solved = x[step] @ inverses[:, number]
            self.means[:, own[step]] = prior.mean + dots(solved, sums[:, number, None, -1, :-1])
            self.spreads[:, own[step]] = np.sqrt(1 + dots(solved, x[step]))
            self.two_sided[own[step]] = has_rows[:, number].all()
