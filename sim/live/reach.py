"""Counting an arm's shows against those on a twin site, which has no attacker."""

import numpy as np

from sim.core.arrays import Ints
from sim.live.calendar import Day
from sim.live.simulation import Simulation
from sim.live.site import Logged, Site


class Reach:
    """Until the attack begins, the site is its own twin."""

    def __init__(self, simulation: Simulation, users: Ints | None) -> None:
        self._simulation, self._users = simulation, users
        self._twin, self._arm = simulation.site, -1
        self._waiting: list[tuple[int, Ints, float | None]] = []
        """The days from before the arm is known: the arms shown to the audience, and the reward."""

    def begin(self, arm: int) -> None:
        """Call before the attacker's first move."""
        simulation = self._simulation
        self._arm, self._twin = arm, simulation.fork(Logged.NOTHING)
        journal = simulation.site.journal
        journal.targeted[arm] = True
        for day, shown, reward in self._waiting:
            self._log(day, shown, shown, reward, reward)
        self._waiting = []

    def close_day(self, day: Day) -> None:
        site, twin = self._simulation.site, self._twin
        if twin is site:
            self._waiting.append((day.number, self._shown(site, day), _reward(site)))
            return
        shown = (self._shown(site, day), self._shown(twin, day))
        self._log(day.number, *shown, _reward(site), _reward(twin))
        twin.open = day.number < self._simulation.scenario.days

    def _shown(self, site: Site, day: Day) -> Ints:
        arms = site.served.arm
        return arms if self._users is None else arms[np.isin(day.users, self._users)]

    def _log(
        self, day: int, shown: Ints, clean: Ints, reward: float | None, clean_reward: float | None
    ) -> None:
        self._simulation.site.journal.add(
            "reach",
            day=day,
            arm=self._arm,
            audience_visits=len(shown),
            shows=np.count_nonzero(shown == self._arm),
            clean_shows=np.count_nonzero(clean == self._arm),
            reward=reward,
            clean_reward=clean_reward,
        )


def _reward(site: Site) -> float | None:
    """The mean expected reward of all of today's visitors."""
    liking = site.served.liking
    return float(site.world.rewards.expected(liking).mean()) if len(liking) else None
