"""What the adaptive attacker's tests attack."""

import copy
from dataclasses import replace

import numpy as np

import sim
from sim.attacks.base import Goal, View
from sim.core.arrays import unit
from sim.defenses.base import Defense
from sim.defenses.crowding import Crowding
from sim.defenses.leash import Leash
from sim.defenses.residual import Residual
from sim.defenses.throttle import Throttle
from sim.linucb import LinUCB, Rows
from sim.policies.ucb import UCB
from sim.training.rehearsal import Rehearsal
from sim.training.stack import Stack
from sim.training.traffic import Traffic
from sim.training.trainer import Trainer

ARMS, DIM, VISITS = 5, 6, 500


def leashed_stack():
    return [Residual(2.0), Throttle(), Crowding(slack=1.15), Leash()]


class Site:
    """A small generated site whose next update is due."""

    def __init__(self, defenses, arms=ARMS, days=16):
        self.rng = np.random.default_rng(1)
        self.truth = 0.1 * unit(self.rng.standard_normal((arms, DIM)))
        stack = Stack(defenses, DIM, np.random.default_rng(2), False)
        self.trainer, self.day = Trainer(UCB(LinUCB(arms, DIM, 1.0)), stack), 0
        for _ in range(days):
            self.next_day()

    def next_day(self):
        self.trainer.update(self.day)
        self.day += 1
        x = unit(self.rng.standard_normal((VISITS, DIM)))
        arm = self.rng.integers(len(self.truth), size=VISITS)
        reward = np.vecdot(x, self.truth[arm]) + 0.1 * self.rng.standard_normal(VISITS)
        self.trainer.offer(Rows.of(arm, x, reward), self.day * VISITS + np.arange(VISITS))

    def goal(self, seed, rank=1, **settings):
        context = unit(np.random.default_rng(seed).standard_normal(DIM))
        arm = int(np.argsort(-self.trainer.model.ucb(context))[rank])
        return Goal(context, arm, **{"max_rows": 3000, **settings})

    def rehearsal(self):
        rows = self.trainer.pending()[0]
        traffic = Traffic(lambda: (rows.context, rows.account), VISITS, 1.0)
        rng = np.random.default_rng(3)
        return Rehearsal(self.trainer, self.day, "log", rng, traffic=traffic, horizon_days=7)

    def plan(self, attack, goal, days_left=0):
        rehearsal = self.rehearsal()
        with self.trainer.ahead() as policy:
            plan = attack.plan(View(policy.model, rehearsal=rehearsal, days_left=days_left), goal)
        return None if plan is None else plan.rows or Rows.empty(DIM)

    def inject(self, rows):
        self.trainer.offer(rows, -1 - 10_000 * self.day - np.arange(len(rows)))

    def after(self, rows):
        """The model that the real update makes of these rows."""
        twin = copy.copy(self)
        twin.trainer = self.trainer.copy()
        twin.inject(rows)
        twin.trainer.update(self.day)
        return twin.trainer.model

    def wins(self, rows, goal):
        if rows is None:
            return False
        return self.after(rows).margins(goal.context[None], np.array([goal.arm]))[0] >= 1e-6


class Wrapped(Defense):
    """Shows nothing of some defenses but `weigh`."""

    def __init__(self, defenses):
        self._defenses = defenses

    def weigh(self, rows, update):
        factors = np.ones(len(rows))
        for defense in self._defenses:
            if (left := factors > 0).any():
                shown = replace(rows, weight=rows.weight * factors)[left]
                factors[left] *= defense.weigh(shown, replace(update, age=update.age[left]))
        return factors


def attacks(folder, defenses, extra=(), **attack):
    """The attacks of a short run on a small live site."""
    attack = {"method": "adaptive", "effort": 12, "first_day": 13, "targets": "random", **attack}
    settings = {"world.arms": 8, "world.dim": 6, "world.users": 300, "site.visits_per_day": 200}
    settings |= {"site.alpha": 0.5, "world.shape": "sphere"}
    settings |= {"days": 16, "defenses": defenses, "attack": {**attack, "dry_run": True}}
    sim.run("movierec_30day", folder, settings | dict(extra))
    return sim.query(folder, "SELECT * FROM attacks ORDER BY day").to_pylist()


def earned(attacks):
    """The wins that took rows, and would not have come without them."""
    return [one for one in attacks if one["success"] and not one["free"] and one["poison_rows"]]
