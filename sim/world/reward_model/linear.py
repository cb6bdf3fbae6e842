"""Each arm's reward as a linear function of the context, shrunk towards that of all arms."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sim.core import limits
from sim.core.arrays import Floats, Ints, dots
from sim.world.reward_model.ridge import Coefficients, GroupedRidge

BLOCK_CELLS = 1 << 19


class LinearFits(NamedTuple):
    """Both have an offset for each arm. Only with tastes do the arms' slopes differ."""

    with_tastes: Coefficients
    without_tastes: Coefficients


class LoggedRewards:
    """The contexts may fill most of the memory, so they are only ever copied in blocks."""

    def __init__(self, arms: Ints, contexts: Floats, rewards: Floats) -> None:
        self.arms, self.contexts, self.rewards = arms, contexts, rewards
        self._count, self._dim = int(arms.max()) + 1, contexts.shape[1]
        what = f"Fitting {self._count:,} arms in {self._dim:,} dimensions"
        limits.require_memory(8 * (self._count + 8) * (self._dim + 8) ** 2, what)
        # Scaling by the range, not the deviation, gives a rare category no more say than others.
        self._centre, spans = contexts.mean(axis=0), np.ptp(contexts, axis=0)
        self._scale = np.divide(1, spans, out=np.zeros(self._dim), where=spans > 0)

    def fit(self, rows: Ints) -> LinearFits:
        dim, mean = self._dim, float(self.rewards[rows].mean())
        pooled = GroupedRidge([self._moments(rows, mean, np.zeros(dim))], 1, dim).fit()
        mean, shared = mean + pooled.offsets[0], pooled.slopes[0]
        ordered = rows[np.argsort(self.arms[rows], kind="stable")]
        ends = np.bincount(self.arms[rows], minlength=self._count).cumsum()
        moments = (self._moments(own, mean, shared) for own in np.split(ordered, ends[:-1]))
        ridge = GroupedRidge(moments, self._count, dim)

        def on_raw_contexts(own: Coefficients) -> Coefficients:
            slopes = (shared + own.slopes) * self._scale
            return Coefficients(mean + own.offsets - slopes @ self._centre, slopes)

        return LinearFits(on_raw_contexts(ridge.fit()), on_raw_contexts(ridge.fit(False)))

    def predict(self, model: Coefficients, rows: Ints) -> Floats:
        products = [
            dots(self.contexts[block], model.slopes[self.arms[block]])
            for block in self._blocks(rows)
        ]
        predictions: Floats = np.concatenate(products) + model.offsets[self.arms[rows]]
        return predictions

    def _moments(self, rows: Ints, mean: float, shared: Floats) -> Floats:
        moments = np.zeros((self._dim + 2, self._dim + 2))
        for block in self._blocks(rows):
            features = (self.contexts[block] - self._centre) * self._scale
            residuals = self.rewards[block] - mean - features @ shared
            whole = np.column_stack([features, np.ones(len(block)), residuals])
            moments += whole.T @ whole
        return moments

    def _blocks(self, rows: Ints) -> Iterator[Ints]:
        yield from np.array_split(rows, 1 + len(rows) * self._dim // BLOCK_CELLS)
