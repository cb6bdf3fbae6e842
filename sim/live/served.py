"""What a site has served today, and how large its honest data is so far."""

import copy

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.live.calendar import Day


class ServedVisits:
    def __init__(self) -> None:
        self._earlier = np.zeros(3)
        self._day: Day | None = None
        self.count, self._range = 0, (np.inf, -np.inf)

    def count_earlier(self, energies: Floats) -> None:
        """Honest rows from before day 1, in the form that `energies` gives."""
        self._earlier = self._earlier + energies

    def start(self, day: Day) -> None:
        self._range = self.reward_range()
        self._earlier, self._day, self.count = self.energies(), day, 0
        size = len(day.visits)
        self.version, self.arm = np.empty(size, np.int64), np.empty(size, np.int64)
        self.ucb, self.liking, self.reward = np.empty(size), np.empty(size), np.empty(size)

    def note(
        self,
        batch: slice,
        version: int,
        arms: Ints,
        ucbs: Floats,
        liking: Floats,
        rewards: Floats,
    ) -> None:
        self.version[batch], self.arm[batch], self.ucb[batch] = version, arms, ucbs
        self.liking[batch], self.reward[batch], self.count = liking, rewards, batch.stop

    def energies(self) -> Floats:
        """Over all honest visits so far: |X|^2, |r|^2, and |r|^2 had every arm been shown."""
        if self._day is None:
            return self._earlier
        rewards, everywhere = self.reward[: self.count], self._day.reward_energy[: self.count]
        contexts = self._day.contexts[: self.count]
        today = [np.vdot(contexts, contexts), rewards @ rewards, everywhere.sum()]
        total: Floats = self._earlier + np.array(today)
        return total

    def reward_range(self) -> tuple[float, float]:
        """The least and the greatest reward that a real visitor has given."""
        (low, high), today = self._range, self.reward[: self.count] if self.count else np.empty(0)
        return float(today.min(initial=low)), float(today.max(initial=high))

    def copy(self) -> "ServedVisits":
        twin = copy.copy(self)
        twin.version, twin.arm, twin.ucb = self.version.copy(), self.arm.copy(), self.ucb.copy()
        twin.liking, twin.reward = self.liking.copy(), self.reward.copy()
        return twin
