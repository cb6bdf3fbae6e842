"""What every kind of reward provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, Ints, Singles, dots
from sim.world.tastes import Tastes

PAIRS_AT_ONCE = 1 << 18
# From contexts, unit arms and their float32 copy: each context's largest product with an arm.
Search = Callable[[Floats, Floats, Singles], Floats]


class Visitors(NamedTuple):
    """Some visits of one day."""

    tastes: Tastes
    users: Ints
    contexts: Floats

    def part(self, which: slice) -> "Visitors":
        return Visitors(self.tastes, self.users[which], self.contexts[which])


class Rewards(ABC):
    """A visitor's *liking* for an arm is a number, x.theta unless a kind says otherwise.

    The reward follows from the liking and the visit's luck, and its mean rises with the liking.
    """

    allowed = AllowedRows()
    """The rows that an attacker may fake, which span the range of real rewards."""
    deviation: float
    """The standard deviation of rewards that the site assumes, unless `site.sigma` is given."""

    def liking(self, visitors: Visitors, arms: Ints) -> Floats:
        """For one arm a visitor, or for several such rows of arms."""
        return dots(visitors.contexts, visitors.tastes.theta.take(arms, axis=0))

    def best_liking(self, visitors: Visitors, search: Search | None = None) -> Floats:
        """For each visitor's favourite arm on offer. A `search` may find the same sooner."""
        if search is None:
            return np.concatenate([table.max(axis=1) for table in self._tables(visitors)])
        tastes, own = visitors.tastes, visitors.tastes.on_offer
        return search(visitors.contexts, tastes.theta[own], tastes.singles[own])

    def worst_arms(self, visitors: Visitors) -> Ints:
        """The arm on offer that each visitor likes least."""
        places = np.concatenate([table.argmin(axis=1) for table in self._tables(visitors)])
        worst: Ints = visitors.tastes.on_offer.start + places
        return worst

    def _tables(self, visitors: Visitors) -> Iterator[Floats]:
        own = visitors.tastes.on_offer
        step = max(1, PAIRS_AT_ONCE // (own.stop - own.start))
        for start in range(0, max(1, len(visitors.users)), step):
            yield self._table(visitors.part(slice(start, start + step)))

    def _table(self, visitors: Visitors) -> Floats:
        """Visitors by arms on offer. Each row ranks the arms as the liking does."""
        return visitors.contexts @ visitors.tastes.theta[visitors.tastes.on_offer].T

    @abstractmethod
    def expected(self, liking: Floats) -> Floats:
        """The mean of `draw` over all luck."""

    def unclipped(self, liking: Floats) -> Floats:
        """The mean reward if none were clipped, which is what the published attacks reason with."""
        return self.expected(liking)

    @abstractmethod
    def luck(self, rng: np.random.Generator, visits: int) -> Floats:
        """Each visit's share of chance, drawn before any arm is chosen."""

    @abstractmethod
    def draw(self, liking: Floats, luck: Floats) -> Floats:
        """The rewards given."""

    @abstractmethod
    def energy(self, visitors: Visitors) -> Floats:
        """Each visitor's squared reward, summed over all arms: the measure of an attack's cost."""


def dealt_arms(among: slice, each: int, visitors: int, rng: np.random.Generator) -> Ints:
    """Up to `each` rows of one random arm a visitor, dealt so that all arms come equally often."""
    deck = among.start + rng.permutation(among.stop - among.start)
    each = min(each, len(deck))
    return np.resize(deck, (visitors, each)).T
