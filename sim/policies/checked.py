"""A user's own policy, with its answers checked."""

import copy
from typing import Self

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.core.errors import InputError
from sim.core.rows import Rows
from sim.policies.base import Policy, SitePolicy


class CheckedPolicy(SitePolicy):
    """The user's code gets copies of the site's arrays, so it may do with them as it likes."""

    def __init__(self, own: Policy, arms: int, dim: int) -> None:
        super().__init__(arms, dim)
        # The user's `copy` may return their plain class, so the defaults are looked up in this one.
        self.own, self._kind, self._name = own, type(own), type(own).__name__

    def serve(self, contexts: Floats, draws: Floats) -> tuple[Ints, Floats]:
        return self.choose(contexts, self.offered, draws), np.full(len(contexts), np.nan)

    def choose(self, contexts: Floats, offered: Ints, draws: Floats) -> Ints:
        arms = np.ravel(self.own.choose(contexts.copy(), offered.copy(), draws.copy()))
        if len(arms) != len(contexts) or not np.isin(arms, offered).all():
            raise InputError(
                f"{self._name}.choose must return one of the offered arms "
                f"for each of its {len(contexts):,} contexts."
            )
        return arms.astype(np.int64)

    def learn(self, rows: Rows) -> None:
        if len(rows):
            # Accounts are for defenses: a policy could tell fake ones by their numbers.
            self.own.learn(Rows.of(rows.arm, rows.context, rows.reward, rows.weight))

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.own = self._kind.copy(self.own)
        if twin.own is self.own or type(twin.own) not in self._kind.__mro__:
            raise InputError(f"{self._name}.copy must return a new {self._name}.")
        return twin

    def plugin(self) -> object:
        return self.own

    def chance(self, context: Floats, arm: int, offered: Ints) -> float:
        chance = self._kind.chance(self.own, context.copy(), arm, offered.copy())
        if not isinstance(chance, int | float | np.number) or not 0 <= chance <= 1 + 1e-9:
            raise InputError(f"{self._name}.chance must return a number from 0 to 1.")
        return float(chance)
