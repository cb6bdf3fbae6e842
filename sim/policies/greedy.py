"""Epsilon-greedy."""

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.linucb import LinUCB
from sim.policies.base import Capability
from sim.policies.ridge import RidgePolicy

BELOW_ONE = np.nextafter(1.0, 0.0)


class Greedy(RidgePolicy):
    """Shows a random arm with chance epsilon, and otherwise the highest predicted reward."""

    capabilities = Capability.RIDGE | Capability.RANKING

    def __init__(self, model: LinUCB, epsilon: float) -> None:
        super().__init__(model.with_alpha(0.0))
        self.epsilon = epsilon

    def serve(self, contexts: Floats, draws: Floats) -> tuple[Ints, Floats]:
        # A draw on either side of epsilon, stretched to [0, 1), is a fresh uniform draw.
        explores, epsilon = draws < self.epsilon, self.epsilon
        rest = np.where(explores, draws, draws - epsilon) / np.where(explores, epsilon, 1 - epsilon)
        rest = np.minimum(rest, BELOW_ONE)
        arms, means = self.model.choose(contexts, rest)
        if explores.any():
            arms[explores] = self.offered[(rest[explores] * len(self.offered)).astype(np.int64)]
            means[explores] = self.model.ucb(contexts[explores], arms[explores])
        return arms, means

    def can_be_won(self) -> bool:
        return self._with_exploration(1.0) > 0.5

    def _leads(self, contexts: Floats, arms: Ints) -> Floats:
        if not self.can_be_won():
            return super()._leads(contexts, arms)
        return self.model.margins(contexts, arms)

    def _chance(self, context: Floats, arm: int) -> float:
        return self._with_exploration(self._share_of_top(context, arm))

    def _with_exploration(self, chance: float) -> float:
        return (1 - self.epsilon) * chance + self.epsilon / len(self.offered)
