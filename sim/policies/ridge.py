"""What the policies over one ridge regression per arm have in common."""

import copy
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, Self

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.core.errors import InputError
from sim.core.rows import Rows
from sim.linucb import LinUCB
from sim.linucb.decide import TIE
from sim.policies.base import NO_ARMS, Capability, SitePolicy


class RidgePolicy(SitePolicy):
    capabilities: ClassVar[Capability] = Capability.RIDGE

    def __init__(self, model: LinUCB) -> None:
        super().__init__(model.arms, model.dim)
        self.model, self.offered = model, np.flatnonzero(model.offered)

    def offer(self, arms: Ints) -> None:
        if arms is not self.offered:
            self.model.offer(np.bincount(arms, minlength=self.arms) > 0)
            self.offered = np.asarray(arms)

    def choose(self, contexts: Floats, offered: Ints, draws: Floats) -> Ints:
        with self._offering(offered):
            return self.serve(contexts, draws)[0]

    def learn(self, rows: Rows) -> None:
        self.model.add(rows)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.model = self.model.copy()
        return twin

    def chance(self, context: Floats, arm: int, offered: Ints) -> float:
        with self._offering(offered):
            return self._chance(context, arm) if self.model.offered[arm] else 0.0

    @abstractmethod
    def _chance(self, context: Floats, arm: int) -> float:
        """For an arm that is on offer."""

    def _share_of_top(self, context: Floats, arm: int) -> float:
        """The chance that the arm is picked from among those that tie for the highest UCB."""
        ucb = self.model.ucb(context)
        top = ucb >= ucb.max() - TIE
        return float(top[arm] / top.sum())

    @contextmanager
    def supposing(self, rows: Rows, reset: Ints = NO_ARMS) -> Iterator[Self]:
        with self.model.supposing(rows, reset):
            yield self

    @contextmanager
    def lent_to(self, borrower: str) -> Iterator[Self]:
        # A copy of a large model at every update would take longer than the rest of the run.
        model, before = self.model, [np.copy(part) for part in self._state()]
        yield self
        if self.model is not model or not all(map(np.array_equal, before, self._state())):
            raise InputError(
                f"{borrower} changed the site's model. Try rows in a `with model.supposing(rows)` "
                "block, or on `model.copy()`."
            )

    def _state(self) -> list[Floats | Ints]:
        model = self.model
        # Past an arm's rank, its factor holds leftovers that `supposing` may change.
        first_rows = model.factor[model.rank > 0, 0]
        offered = np.flatnonzero(model.offered)
        return [model.theta, model.rank, model.logdet, first_rows, offered, np.array(model.alpha)]

    @contextmanager
    def _offering(self, arms: Ints) -> Iterator[None]:
        today = self.offered
        self.offer(arms)
        try:
            yield
        finally:
            self.offer(today)
