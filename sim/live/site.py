"""A site: it serves visitors from a frozen model, and learns at each update."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from sim.attacks.base import Goal
from sim.core.arrays import Floats, Ints
from sim.linucb import Rows
from sim.live.calendar import Day
from sim.live.clock import DAY
from sim.live.journal import Journal
from sim.live.served import ServedVisits
from sim.policies.features import FeatureMap
from sim.training.trainer import Trainer
from sim.world.world import World

Intercept = Callable[[Day, slice, Rows], tuple[Rows, Ints]]


RECENT_VISITS = 16_384
Step = Callable[["Site"], object]


class Logged(Enum):
    """Which of a site's updates and decisions go into the logs."""

    ALL = auto()
    POISON = auto()
    NOTHING = auto()


class Site:
    def __init__(
        self, world: World, trainer: Trainer, journal: Journal, features: FeatureMap
    ) -> None:
        self.world, self.trainer, self.journal, self.features = world, trainer, journal, features
        self.open, self.logged = True, Logged.ALL
        self.intercept: Intercept | None = None
        """Between the choice and the log: gives the rows to log, and the arms really shown."""
        self.watched: dict[int, Goal] = {}
        """By attack day, the targets whose lead is logged each evening."""
        self.followers: dict[int, deque[Step]] = {}
        """Queues that are told each thing that happens here, so that a fork can repeat it."""
        self.served = ServedVisits()
        self._earlier_users = self._todays_users = np.empty(0, np.int64)

    def fork(self, logged: Logged = Logged.POISON) -> "Site":
        twin = Site(self.world, self.trainer.copy(), self.journal, self.features)
        twin.served, twin.logged = self.served.copy(), logged
        twin._earlier_users, twin._todays_users = self._earlier_users, self._todays_users
        return twin

    def recent_users(self) -> Ints:
        """The users of the latest visits so far."""
        today = self._todays_users[: self.served.count]
        return np.concatenate([self._earlier_users, today])[-RECENT_VISITS:]

    def recent_visits(self) -> tuple[Floats, Ints]:
        users = self.recent_users()
        return self.features.apply(self.world.vectors.users[users]), self.world.accounts(users)

    def age(self, tick: float) -> float:
        """The time as the defenses count it: in days since they saw their first row."""
        return self.trainer.head_start + tick / DAY

    def tell_followers(self, step: Step, but: deque[Step] | None = None) -> None:
        for steps in self.followers.values():
            if steps is not but:
                steps.append(step)

    def start_day(self, day: Day) -> None:
        self.tell_followers(lambda fork: fork.start_day(day))
        self._earlier_users, self._todays_users = self.recent_users(), day.users
        self.served.start(day)
        if day.offered is not None:
            self.trainer.policy.offer(np.flatnonzero(day.offered))

    def serve(self, day: Day, batch: slice) -> None:
        self.tell_followers(lambda fork: fork.serve(day, batch))
        contexts, trainer = day.contexts[batch], self.trainer
        features = self.features.apply(contexts)
        arms, scores = trainer.policy.serve(features, day.tie_draws[batch])
        liking, rewards = self.outcome(day, batch, arms)
        rows = Rows(arms, features, rewards, day.ones[batch], self.world.accounts(day.users[batch]))
        if self.intercept:
            fake, arms = self.intercept(day, batch, replace(rows, context=contexts))
            rows = replace(rows, context=self.features.apply(fake.context), reward=fake.reward)
            liking, rewards = self.outcome(day, batch, arms)
        trainer.offer(rows, day.visits[batch])
        self.served.note(batch, trainer.version, arms, scores, liking, rewards)

    def outcome(self, day: Day, batch: slice, arms: Ints) -> tuple[Floats, Floats]:
        """The visitors' liking for these arms, and the rewards of showing them."""
        liking = self.world.rewards.liking(day.visitors.part(batch), arms)
        return liking, self.world.rewards.draw(liking, day.luck[batch])

    def update(self, day: Day, tick: int) -> None:
        self.tell_followers(lambda fork: fork.update(day, tick))
        offered, verdict = self.trainer.update(self.age(tick))
        version, whole = self.trainer.version, self.logged is Logged.ALL
        if verdict.decisions and self.logged is not Logged.NOTHING:
            self.journal.decisions(day.number, version, verdict.decisions, poison_only=not whole)
        if whole:
            self.journal.updates.append((version, tick / DAY, offered, verdict.kept))
