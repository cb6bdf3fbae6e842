"""Clicks: rewards of 1 or 0, at a chosen rate."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, Ints, dots
from sim.core.streams import stream
from sim.world.rewards.base import Rewards, Search, Visitors, dealt_arms
from sim.world.source import Behaviour
from sim.world.tastes import Tastes

USUAL_CLICK_RATE = 0.05
# In multiples of the click rate: what a user's best arm gets on average, and what none exceeds.
BEST, CEILING = 3.0, 4.0
# The calibration's sample: groups of users, each with its own offer and some random arms.
GROUPS, GROUP_USERS, GROUP_ARMS = 16, 32, 32
QUANTILES = 1000
STEEPEST = 20.0


class BinaryRewards(Rewards):
    """The chance of a click is ceiling * expit(offset + slope * liking).

    The liking is x.theta as a standard score among the user's values for all arms, so every user
    ranks the arms by x.theta, and clicks on a random one about as often as any other user.
    """

    allowed = AllowedRows(min_reward=0.0, two_valued=True)

    def __init__(self, settings: Behaviour, first: Tastes, users: Floats, on_offer: int) -> None:
        """`on_offer` is the number of arms on offer on a usual day."""
        self.rate = rate = settings.click_rate or USUAL_CLICK_RATE
        self.deviation = math.sqrt(rate * (1 - rate))
        self._ceiling = min(1.0, CEILING * rate)
        # Drift moves the whole catalogue, and the scale must follow it to keep the rate. Otherwise
        # the scale stays, so that an arm's chances change only when its own vector does.
        self._scale = None if settings.drift else (first.mean, first.covariance())
        # A high rate leaves less room for a better arm, and so do few arms.
        gain = min((BEST - 1) * rate, 0.9 * (1 - rate), 0.6 * (on_offer - 1) * rate)
        usual, best = self._sample(first, users, on_offer, stream(settings.seed, "clicks"))
        shares = rate / self._ceiling, (rate + gain) / self._ceiling
        self._offset, self._slope = _calibrated(usual, best, *shares)

    def liking(self, visitors: Visitors, arms: Ints) -> Floats:
        return self._standard(visitors, super().liking(visitors, arms))

    def best_liking(self, visitors: Visitors, search: Search | None = None) -> Floats:
        return self._standard(visitors, super().best_liking(visitors, search))

    def expected(self, liking: Floats) -> Floats:
        chance: Floats = self._ceiling * expit(self._offset + self._slope * liking)
        return chance

    def luck(self, rng: np.random.Generator, visits: int) -> Floats:
        """The liking above which the visitor clicks."""
        share = np.minimum(rng.random(visits) / self._ceiling, 1.0)
        threshold: Floats = (logit(share) - self._offset) / self._slope
        return threshold

    def draw(self, liking: Floats, luck: Floats) -> Floats:
        return (luck < liking).astype(np.float64)

    def energy(self, visitors: Visitors) -> Floats:
        return np.full(len(visitors.users), self.rate * len(visitors.tastes.theta))

    def _standard(self, visitors: Visitors, products: Floats) -> Floats:
        tastes, _, contexts = visitors
        mean, covariance = self._scale or (tastes.mean, tastes.covariance())
        # The small term outweighs rounding for a user to whom all arms are alike.
        variance = dots(contexts.dot(covariance), contexts) + 1e-12
        standard: Floats = (products - contexts.dot(mean)) / np.sqrt(variance)
        return standard

    def _sample(
        self, first: Tastes, users: Floats, on_offer: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """The likings of random users for random arms, and for their best arms on offer."""
        arms, usual, best = len(first.theta), [], []
        for start in np.linspace(0, arms - on_offer, GROUPS).astype(int):
            who = rng.integers(len(users), size=GROUP_USERS)
            group = Visitors(
                replace(first, on_offer=slice(start, start + on_offer)), who, users[who]
            )
            usual.append(self.liking(group, dealt_arms(slice(0, arms), GROUP_ARMS, len(who), rng)))
            best.append(self.best_liking(group))
        # Over all arms the mean is exactly 0, which removes most of the sample's error.
        centred = np.concatenate(usual, axis=None) - np.mean(usual)
        return np.quantile(centred, (np.arange(QUANTILES) + 0.5) / QUANTILES), np.concatenate(best)


def _calibrated(usual: Floats, best: Floats, low: float, high: float) -> tuple[float, float]:
    """The offset and slope at which expit has the mean `low` over `usual`, and `high` over `best`.

    Where no slope reaches `high`, `low` still holds.
    """
    offset, slope = float(logit(low)), 1.0

    def log_odds(likings: Floats) -> float:
        return float(logit(expit(offset + slope * likings).mean()))

    for _ in range(30):
        gap = log_odds(best) - log_odds(usual)
        if gap > 1e-3 and high > low:
            slope = min(slope * float(logit(high) - logit(low)) / gap, STEEPEST)
        for _ in range(10):
            offset += float(logit(low)) - log_odds(usual)
    return offset, slope
