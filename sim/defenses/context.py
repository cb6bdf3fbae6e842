"""A gate on strange contexts."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sim.core.arrays import Bools, Floats, dots, lengths
from sim.core.settings import Share
from sim.defenses.base import Defense, Update
from sim.defenses.limits import Limits
from sim.defenses.typical import BLOCK_ROWS, Typical
from sim.linucb import Rows


@dataclass
class Context(Defense):
    """Drops a row whose context is unusual: shorter than earlier ones, or further from their centre
    than the share `keep` of them.

    Distance is Mahalanobis's. A row is judged with the sign that it came with: flipping it changes
    nothing in the model, so an attacker will pick the sign that looks more usual.
    """

    keep: Share = 0.995

    def __post_init__(self) -> None:
        self._far = Typical(partial(np.quantile, q=self.keep))
        self._short = Typical(partial(np.quantile, q=1 - self.keep))
        self._count = self._fitted = 0
        self._sum = self._gram = self._mean = self._precision = np.zeros(())

    def limits(self, update: Update) -> Limits:
        return Limits(independent=True)

    def weigh(self, rows: Rows, update: Update) -> Bools:
        length, usual = lengths(rows.context), np.ones(len(rows), np.bool_)
        if self._fitted:
            centred = rows.context - self._mean
            distance = dots(centred @ self._precision, centred)
            if np.isfinite(self._far.value):
                usual = (distance <= self._far.value * (1 + 1e-9)) & (
                    length >= 0.9 * self._short.value
                )
            self._far.learn(distance)
            self._short.learn(length)
        self._learn(rows.context[usual])
        return usual

    def _learn(self, contexts: Floats) -> None:
        dim = contexts.shape[1]
        self._count += len(contexts)
        self._sum, self._gram = self._sum + contexts.sum(axis=0), self._gram + contexts.T @ contexts
        if self._count >= max(self._fitted + BLOCK_ROWS, 10 * dim):
            self._fitted, self._mean = self._count, self._sum / self._count
            covariance = self._gram / self._count - np.outer(self._mean, self._mean)
            self._precision = np.linalg.inv(covariance + 1e-6 * np.eye(dim))
