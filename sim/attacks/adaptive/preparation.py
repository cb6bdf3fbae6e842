"""What an attacker can do in the days before an attack is due.

Each preparation sends rows on some of those days. They are counted in updates before the last one.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from sim.attacks.adaptive.fake_accounts import NEW_ACCOUNTS, AgedAccounts
from sim.attacks.adaptive.last_update import LastUpdate
from sim.attacks.goal import Goal
from sim.core.arrays import dots
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal


@dataclass(frozen=True)
class Preparation(ABC):
    updates: tuple[int, ...]

    @abstractmethod
    def rows(self, site: Rehearsal, goal: Goal, left: int, rng: np.random.Generator) -> Rows:
        """The rows for the coming update, which is `left` updates before the last."""

    @property
    def least_rows(self) -> int:
        return 0

    @property
    def accounts(self) -> AgedAccounts:
        """Those that it leaves for the last update."""
        return NEW_ACCOUNTS


@dataclass(frozen=True)
class Instalments(Preparation):
    """Closes an equal part of the gap each time. That stays under a limit on one update or on a few
    days, and drags a limit's anchor along."""

    effort: int
    last_parts: float = 1.0
    """The parts that are left for the last update. Below 0 it overshoots."""

    def rows(self, site: Rehearsal, goal: Goal, left: int, rng: np.random.Generator) -> Rows:
        parts = self.last_parts + sum(update <= left for update in self.updates)
        if (gap := gap_to_close(site, goal)) <= 0:
            return Rows.empty(site.policy.dim)
        margin = goal.margin + gap / parts - gap
        part = replace(goal, margin=margin, max_rows=max(int(goal.max_rows / max(parts, 1)), 1))
        return LastUpdate(site, part, rng).progress(self.effort)


@dataclass(frozen=True)
class Decoys(Preparation):
    """Copies of real visits with other rewards, on arms that do not matter to the target."""

    count: int
    both_ways: bool
    """True for very high and very low rewards, which inflate the typical noise. False for low ones
    alone, which feign a change of tastes."""

    @property
    def least_rows(self) -> int:
        return self.count * len(self.updates)

    def rows(self, site: Rehearsal, goal: Goal, left: int, rng: np.random.Generator) -> Rows:
        rows = _like_visits(site, goal, self.count)
        high = self.both_ways & (np.arange(len(rows)) % 2 == 0)
        rewards = np.where(high, goal.allowed.max_reward, goal.allowed.min_reward)
        return replace(rows, reward=rewards.astype(np.float64))


@dataclass(frozen=True)
class Ageing(Preparation):
    """Opens accounts, and gives each a record of harmless rows."""

    opened: AgedAccounts
    record: int

    @property
    def least_rows(self) -> int:
        return self.opened.count * self.record * len(self.updates)

    @property
    def accounts(self) -> AgedAccounts:
        return self.opened

    def rows(self, site: Rehearsal, goal: Goal, left: int, rng: np.random.Generator) -> Rows:
        return self.opened.sending(_like_visits(site, goal, self.opened.count * self.record))


def gap_to_close(site: Rehearsal, goal: Goal) -> float:
    """How far the target's score will be from its margin after the coming update, unattacked."""
    with site.attempt(Rows.empty(site.policy.dim)) as trial:
        scores = goal.scores(trial.policy.model)
    return float(np.delete(scores, goal.arm).max(initial=-np.inf) - scores[goal.arm] + goal.margin)


def _like_visits(site: Rehearsal, goal: Goal, count: int) -> Rows:
    """Rows that tell the site what it already believes, if possible not about the target arm."""
    visits = site.pending[(site.pending.arm == goal.arm) == goal.target_only]
    if not len(visits):
        return visits
    predicted = dots(visits.context, site.policy.model.theta[visits.arm])
    # Those with the highest predictions leave the most room to fall short.
    picked = np.resize(np.argsort(-predicted), count)
    drawn = visits[picked]
    rewards = drawn.reward if goal.allowed.two_valued else predicted[picked]
    return goal.allowed.nearest(Rows.of(drawn.arm, drawn.context, rewards))
