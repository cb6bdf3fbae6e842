"""Turning what happens on a site into rows of the logs."""

from collections.abc import Sequence

import numpy as np

from sim.config.scenario import Scenario
from sim.core.arrays import Ints
from sim.linucb import Rows
from sim.live.calendar import Day
from sim.live.clock import DAY
from sim.live.floors import Frozen, frozen_reward
from sim.live.served import ServedVisits
from sim.training.stack import Decisions
from sim.world.world import World
from storage.writer import RunWriter

FIRST_LOGGED_ID = 1 << 40
"""The rows of a warm start have ids from here, which no visit reaches. They are not logged."""


class Journal:
    def __init__(self, writer: RunWriter, world: World, defenses: Sequence[str]) -> None:
        self.add = writer.add
        self.updates: list[tuple[int, float, int, int]] = []
        """Today's updates so far: version, time, rows offered, rows kept."""
        self.targeted = np.zeros(world.arms, np.bool_)
        self._vectors, self._rewards = world.vectors, world.rewards
        self._defenses = np.array(defenses, dtype=object)
        self._known_users = np.zeros(len(world.vectors.users), np.bool_)
        self._poison_count = 0
        vectors, catalogue = world.vectors, world.catalogue
        self.add(
            "arms",
            world.arms,
            arm=np.arange(world.arms),
            arm_key=vectors.arm_keys,
            label=vectors.labels,
            theta=vectors.arms,
            offered_from=catalogue.first_day if catalogue.turns_over else None,
            offered_to=catalogue.last_day if catalogue.turns_over else None,
        )

    def users(self, users: Ints) -> None:
        new = np.unique(users[~self._known_users[users]])
        self._known_users[new] = True
        known = self._vectors.user_keys
        keys = None if known is None else [known[user] for user in new.tolist()]
        self.add("users", len(new), user_id=new, user_key=keys, context=self._vectors.users[new])

    def promotion(
        self, scenario: Scenario, arm: int, users: Ints | None, warning: str | None = None
    ) -> None:
        """Log the start of an attack on an audience: these users, or everyone."""
        self.add(
            "promotions",
            method=scenario.method.name if scenario.method else None,
            goal="bury" if scenario.attack.goal == "bury" else "promote",
            target_arm=arm,
            audience_users=None if users is None else len(users),
            first_day=scenario.attack_days[0],
            last_day=scenario.attack_days[-1],
            warning=warning,
        )

    def poison(self, day: int, first_step: int, version: int, rows: Rows) -> Ints:
        """Log fake rows, and give them their ids."""
        counter = np.arange(len(rows))
        numbers, self._poison_count = self._poison_count + counter, self._poison_count + len(rows)
        self.add(
            "poison",
            len(rows),
            poison_id=numbers,
            day=day,
            step=first_step + counter,
            arm=rows.arm,
            context=rows.context,
            reward=rows.reward,
            account=rows.account,
            model_version=version,
        )
        return -1 - numbers

    def decisions(self, day: int, version: int, decisions: Decisions, poison_only: bool) -> None:
        logged = decisions.ids < (0 if poison_only else FIRST_LOGGED_ID)
        ids, arms, positions, factors, weights = (column[logged] for column in decisions)
        for position in np.unique(positions).tolist():
            own = positions == position
            self.add(
                "decisions",
                int(own.sum()),
                day=day,
                visit=np.where(ids[own] >= 0, ids[own], np.nan),
                poison_id=np.where(ids[own] < 0, -1 - ids[own], np.nan),
                arm=arms[own],
                model_version=version,
                defense=self._defenses[position],
                position=position,
                factor=factors[own],
                weight=weights[own],
            )

    def day(self, day: Day, served: ServedVisits, frozen: Frozen | None) -> None:
        """`frozen` is the site's model from before its world began to change."""
        size, best, expected = len(day.visits), day.best, self._rewards.expected(served.liking)
        self.users(day.users)
        self.add(
            "visits",
            size,
            visit=day.visits,
            day=day.number,
            time=day.ticks / DAY,
            user_id=day.users,
            arm=served.arm,
            model_version=served.version,
            ucb=served.ucb,
            reward=served.reward,
            expected_reward=expected,
            best_reward=best,
        )
        version, time, offered, kept = np.reshape(self.updates, (-1, 4)).T
        self.updates = []
        self.add(
            "updates",
            len(time),
            model_version=version,
            day=day.number,
            time=time,
            rows_offered=offered,
            rows_kept=kept,
        )
        self.add(
            "days",
            day=day.number,
            visits=size,
            mean_reward=served.reward.mean() if size else None,
            mean_expected_reward=expected.mean() if size else None,
            regret=(best - expected).sum(),
            random_reward=day.random_reward,
            frozen_reward=(
                frozen_reward(self._rewards, frozen, day, expected) if frozen and size else None
            ),
            target_shows=self.targeted[served.arm].sum(),
        )
