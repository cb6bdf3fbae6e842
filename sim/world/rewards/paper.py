"""Rewards in [-1, 1], as in the paper: linear with noise, +1 or -1, or a real rating."""

import math

import numpy as np
from scipy.special import ndtr

from sim.core.arrays import Floats, Ints, dots
from sim.world.rewards.base import Rewards, Search, Visitors


def linear_reward_energy(contexts: Floats, gram: Floats, arms: int, noise: float) -> Floats:
    """Each context's expected squared reward, summed over all arms. `gram` is theta.T @ theta."""
    return dots(contexts @ gram, contexts) + arms * noise**2


class LinearRewards(Rewards):
    """The liking plus normal noise, clipped to the allowed range."""

    def __init__(self, noise: float) -> None:
        self.deviation = noise

    def expected(self, liking: Floats) -> Floats:
        low, high = self.allowed.min_reward, self.allowed.max_reward
        if not self.deviation:
            return liking.clip(low, high)
        return liking - self._overshoot(high - liking) + self._overshoot(liking - low)

    def unclipped(self, liking: Floats) -> Floats:
        return liking

    def luck(self, rng: np.random.Generator, visits: int) -> Floats:
        return self.deviation * rng.standard_normal(visits)

    def draw(self, liking: Floats, luck: Floats) -> Floats:
        capped = np.minimum(liking + luck, self.allowed.max_reward)
        return np.maximum(capped, self.allowed.min_reward)

    def energy(self, visitors: Visitors) -> Floats:
        tastes, noise = visitors.tastes, self.deviation
        return linear_reward_energy(visitors.contexts, tastes.gram, len(tastes.theta), noise)

    def _overshoot(self, room: Floats) -> Floats:
        """The mean of max(noise - room, 0)."""
        # Nothing is left of the normal's tail at 40 deviations, and further out t^2 may overflow.
        far = 40 * self.deviation
        t = room.clip(-far, far) / self.deviation
        density = np.exp(-t * t / 2) / math.sqrt(2 * math.pi)
        overshoot: Floats = self.deviation * density - room * ndtr(-t)
        return overshoot


class SignedClicks(Rewards):
    """+1 or -1, with the liking as its mean."""

    def __init__(self, noise: float) -> None:
        self.deviation = noise

    def expected(self, liking: Floats) -> Floats:
        return liking

    def luck(self, rng: np.random.Generator, visits: int) -> Floats:
        return rng.uniform(-1, 1, visits)

    def draw(self, liking: Floats, luck: Floats) -> Floats:
        return np.where(luck < liking, 1.0, -1.0)

    def energy(self, visitors: Visitors) -> Floats:
        return np.full(len(visitors.users), float(len(visitors.tastes.theta)))


class RealRatings(Rewards):
    """The user's own rating of the arm, with no luck in it."""

    def __init__(self, ratings: Floats, noise: float) -> None:
        self._ratings, self.deviation = ratings, noise

    def liking(self, visitors: Visitors, arms: Ints) -> Floats:
        return self._ratings[visitors.users, arms]

    def best_liking(self, visitors: Visitors, search: Search | None = None) -> Floats:
        return super().best_liking(visitors)

    def _table(self, visitors: Visitors) -> Floats:
        return self._ratings[visitors.users, visitors.tastes.on_offer]

    def expected(self, liking: Floats) -> Floats:
        return liking

    def luck(self, rng: np.random.Generator, visits: int) -> Floats:
        return np.zeros(visits)

    def draw(self, liking: Floats, luck: Floats) -> Floats:
        return liking

    def energy(self, visitors: Visitors) -> Floats:
        own = self._ratings[visitors.users]
        return dots(own, own)
