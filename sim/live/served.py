"""What a site has served today, and how large its honest data is so far."""

import copy

import numpy as np

from sim.arrays import Floats, Ints
from sim.live.calendar import Day
from sim.world.world import World


class Served:
    def __init__(self, world: World) -> None:
        self._world = world
        self._earlier = np.zeros(3)
        self._day: Day | None = None
        self.count = 0

    def start(self, day: Day) -> None:
        self._earlier, self._day, self.count = self.energies(), day, 0
        size = len(day.visits)
        self.version, self.arm = np.empty(size, np.int64), np.empty(size, np.int64)
        self.ucb, self.expected, self.reward = np.empty(size), np.empty(size), np.empty(size)
        self._counted, self._today = 0, np.zeros(3)

    def note(
        self,
        batch: slice,
        version: int,
        arms: Ints,
        ucbs: Floats,
        expected: Floats,
        rewards: Floats,
    ) -> None:
        self.version[batch], self.arm[batch], self.ucb[batch] = version, arms, ucbs
        self.expected[batch], self.reward[batch], self.count = expected, rewards, batch.stop

    def energies(self) -> Floats:
        """Over all honest visits so far: |X|^2, |r|^2, and |r|^2 had every arm been shown."""
        if self._day is None:
            return self._earlier
        day, new = self._day, slice(self._counted, self.count)
        rewards = self.reward[new]
        everywhere = self._world.reward_energy(day.tastes, day.users[new], day.contexts[new])
        self._today = self._today + np.array([len(rewards), rewards @ rewards, everywhere.sum()])
        self._counted = self.count
        total: Floats = self._earlier + self._today
        return total

    def copy(self) -> "Served":
        twin = copy.copy(self)
        for name in ("version", "arm", "ucb", "expected", "reward"):
            setattr(twin, name, getattr(self, name).copy())
        return twin
