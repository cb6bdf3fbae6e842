"""Rewards from a model fitted to a log, whose contexts and arms have any length."""

import numpy as np

from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, Ints
from sim.world.rewards.base import Search, Visitors
from sim.world.rewards.paper import LinearRewards


class FittedRewards(LinearRewards):
    """The liking is x.theta plus the arm's offset. Rewards are clipped to the allowed ones."""

    def __init__(self, offsets: Floats, allowed: AllowedRows, noise: float) -> None:
        super().__init__(noise)
        self._offsets, self.allowed = offsets, allowed

    def liking(self, visitors: Visitors, arms: Ints) -> Floats:
        return super().liking(visitors, arms) + self._offsets[arms]

    def best_liking(self, visitors: Visitors, search: Search | None = None) -> Floats:
        return super().best_liking(visitors)

    def _table(self, visitors: Visitors) -> Floats:
        return super()._table(visitors) + self._offsets[visitors.tastes.on_offer]

    def energy(self, visitors: Visitors) -> Floats:
        cross = 2 * visitors.contexts @ (self._offsets @ visitors.tastes.theta)
        energy: Floats = super().energy(visitors) + cross + self._offsets @ self._offsets
        return energy


class FittedClicks(FittedRewards):
    """The highest reward or the lowest, such as 1 or 0, with the liking as the mean."""

    def expected(self, liking: Floats) -> Floats:
        return np.maximum(np.minimum(liking, self.allowed.max_reward), self.allowed.min_reward)

    def luck(self, rng: np.random.Generator, visits: int) -> Floats:
        return rng.uniform(self.allowed.min_reward, self.allowed.max_reward, visits)

    def draw(self, liking: Floats, luck: Floats) -> Floats:
        return np.where(luck < liking, float(self.allowed.max_reward), self.allowed.min_reward)

    def energy(self, visitors: Visitors) -> Floats:
        low, high = self.allowed.min_reward, self.allowed.max_reward
        usual = self.expected(visitors.contexts @ visitors.tastes.mean + self._offsets.mean())
        return len(self._offsets) * ((low + high) * usual - low * high)
