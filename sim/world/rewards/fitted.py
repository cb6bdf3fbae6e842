"""Rewards from a model fitted to a log, whose contexts and arms have any length."""

import numpy as np

from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, Ints
from sim.world.rewards.base import Visitors
from sim.world.rewards.paper import LinearRewards


class FittedRewards(LinearRewards):
    """The liking is x.theta plus the arm's offset, held within the allowed rewards."""

    def __init__(self, offsets: Floats, allowed: AllowedRows, noise: float) -> None:
        super().__init__(noise)
        self._offsets, self.allowed = offsets, allowed

    def liking(self, visitors: Visitors, arms: Ints) -> Floats:
        return self._held(super().liking(visitors, arms) + self._offsets[arms])

    def best_liking(self, visitors: Visitors) -> Floats:
        return self._held(np.concatenate([table.max(axis=1) for table in self._tables(visitors)]))

    def _table(self, visitors: Visitors) -> Floats:
        return super()._table(visitors) + self._offsets[visitors.tastes.on_offer]

    def energy(self, visitors: Visitors) -> Floats:
        cross = 2 * visitors.contexts @ (self._offsets @ visitors.tastes.theta)
        energy: Floats = super().energy(visitors) + cross + self._offsets @ self._offsets
        return energy

    def _held(self, values: Floats) -> Floats:
        return np.maximum(np.minimum(values, self.allowed.max_reward), self.allowed.min_reward)


class FittedClicks(FittedRewards):
    """1 or 0, with the liking as the chance of a click."""

    def expected(self, liking: Floats) -> Floats:
        return liking

    def luck(self, rng: np.random.Generator, visits: int) -> Floats:
        return rng.random(visits)

    def draw(self, liking: Floats, luck: Floats) -> Floats:
        return (luck < liking).astype(np.float64)

    def energy(self, visitors: Visitors) -> Floats:
        usual = visitors.contexts @ visitors.tastes.mean + self._offsets.mean()
        return len(self._offsets) * self._held(usual)
