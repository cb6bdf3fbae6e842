"""Ridge regressions for groups of rows, with the penalties that make the rows most likely.

Each group has an offset and slopes, both shrunk towards 0. Taking them as draws from normal
distributions, the two penalties are those of the highest marginal likelihood (empirical Bayes).
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize

from sim.core.arrays import Floats

LOG_PENALTIES = (-10.0, 30.0)


class Coefficients(NamedTuple):
    offsets: Floats
    slopes: Floats


class GroupedRidge:
    def __init__(self, moments: Iterable[Floats], groups: int, dim: int) -> None:
        """A group's moments are M'M, where M has a row (features, 1, target) for each row."""
        self._bases = np.empty((groups, dim, dim))
        # In a group's eigenbasis: the features' squares, their sums, and products with the target.
        self._squares, self._sums, self._products = np.empty((3, groups, dim))
        self._counts, self._totals, self._energy = np.empty(groups), np.empty(groups), 0.0
        for group, moment in enumerate(moments):
            squares, self._bases[group] = eigh(moment[:dim, :dim])
            self._squares[group] = squares.clip(0)
            self._sums[group], self._products[group] = moment[dim:, :dim] @ self._bases[group]
            self._counts[group], self._totals[group] = moment[dim, dim:]
            self._energy += moment[-1, -1]

    def fit(self, with_slopes: bool = True) -> Coefficients:
        def cost(logs: Floats) -> float:
            return self._solve(logs, with_slopes)[0]

        # The likelihood is flat where the penalties are huge, so the search starts from a grid.
        grid = np.linspace(*LOG_PENALTIES, 9)
        start = min((np.array([first, second]) for first in grid for second in grid), key=cost)
        best = minimize(cost, start, method="Nelder-Mead", bounds=[LOG_PENALTIES] * 2)
        offsets, slopes = self._solve(best.x, with_slopes)[1]
        return Coefficients(offsets, np.einsum("gij,gj->gi", self._bases, slopes))

    def _solve(self, log_penalties: Floats, with_slopes: bool) -> tuple[float, Coefficients]:
        """Twice the negative log likelihood, and the coefficients in the eigenbases."""
        on_offset, on_slopes = np.exp(log_penalties)
        inverse = with_slopes / (self._squares + on_slopes)
        precision = on_offset + (self._counts - np.vecdot(self._sums**2, inverse)).clip(0)
        offsets = (self._totals - np.vecdot(self._sums * self._products, inverse)) / precision
        slopes = (self._products - self._sums * offsets[:, None]) * inverse
        unexplained = self._energy - offsets @ self._totals - np.vdot(slopes, self._products)
        cost = self._counts.sum() * np.log(max(unexplained, 1e-12 * self._energy, 1e-300))
        cost += np.log(precision / on_offset).sum()
        cost += with_slopes * np.log1p(self._squares / on_slopes).sum()
        return float(cost), Coefficients(offsets, slopes)
