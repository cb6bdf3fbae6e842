"""The visitors of each day, and how they reward the arms."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sim.core.allowed import AllowedRows
from sim.core.arrays import Bools, Ints
from sim.core.errors import InputError
from sim.world.rewards.base import Rewards
from sim.world.rewards.binary import BinaryRewards
from sim.world.rewards.fitted import FittedClicks, FittedRewards
from sim.world.rewards.paper import LinearRewards, RealRatings, SignedClicks
from sim.world.source import Behaviour
from sim.world.tastes import Catalogue, Tastes, daily_tastes
from sim.world.vectors import Vectors


class World:
    def __init__(self, settings: Behaviour, vectors: Vectors, days: int) -> None:
        self.settings, self.vectors, self.days = settings, vectors, days
        self.arms, self.dim = vectors.arms.shape
        self.catalogue = Catalogue(self.arms, settings.arm_lifetime_days, days)
        self._first = Tastes.of(vectors.arms)
        self.rewards = self._rewards()
        self._activity = None
        if settings.activity:
            ranks = np.arange(1.0, len(vectors.users) + 1)
            self._activity = np.cumsum(ranks**-settings.activity)

    @cached_property
    def allowed(self) -> AllowedRows:
        """The rows that an attacker may fake."""
        if self.vectors.logged_rewards is not None:
            return AllowedRows.within(self.vectors.users, self.vectors.logged_rewards)
        return self.rewards.allowed

    def tastes(self) -> Iterator[Tastes]:
        """One for each day, from day 1."""
        return daily_tastes(self._first, self.settings, self.catalogue)

    def offered(self, day: int) -> Bools | None:
        """Which arms are on offer, or None where all always are."""
        if not self.catalogue.turns_over:
            return None
        mask = np.zeros(self.arms, np.bool_)
        mask[self.catalogue.on_offer(day)] = True
        return mask

    def draw_users(self, rng: np.random.Generator, visits: int) -> Ints:
        if self._activity is None:
            return rng.integers(len(self.vectors.users), size=visits)
        users: Ints = np.searchsorted(self._activity, self._activity[-1] * rng.random(visits))
        return users

    def share_of_visits(self, users: Ints) -> float:
        if self._activity is None:
            return len(users) / len(self.vectors.users)
        return float(np.diff(self._activity, prepend=0)[users].sum() / self._activity[-1])

    def accounts(self, users: Ints) -> Ints:
        return users if self.vectors.accounts is None else self.vectors.accounts[users]

    def _rewards(self) -> Rewards:
        settings, vectors = self.settings, self.vectors
        if settings.click_rate and settings.rewards != "binary":
            raise InputError('world.click_rate applies only with world.rewards = "binary".')
        if vectors.offsets is not None:
            clicks = settings.rewards != "linear"
            low, high = vectors.reward_range
            allowed = AllowedRows(min_reward=low, max_reward=high, two_valued=clicks)
            kind = FittedClicks if clicks else FittedRewards
            return kind(vectors.offsets, allowed, settings.noise)
        match settings.rewards:
            case "linear":
                return LinearRewards(settings.noise)
            case "clicks":
                return SignedClicks(settings.noise)
            case "binary":
                offer = self.catalogue.on_offer(self.days // 2 + 1)
                return BinaryRewards(settings, self._first, vectors.users, offer.stop - offer.start)
        if vectors.ratings is None:
            raise InputError(
                'world.rewards = "ratings" needs every user\'s rating of every arm, as in Jester. '
                'Use "linear", "binary" or "clicks" with this world.'
            )
        if settings.drift or settings.changes:
            raise InputError(
                f"world.{'drift' if settings.drift else 'changes'} cannot move real ratings. "
                'Use rewards = "linear", "binary" or "clicks".'
            )
        return RealRatings(vectors.ratings, settings.noise)
