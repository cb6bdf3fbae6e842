import copy

import numpy as np
import pytest

import sim
from sim.attacks.adaptive import Adaptive
from sim.attacks.base import Goal, View
from sim.attacks.cheapest import Cheapest
from sim.attacks.paper.oca import OCA
from sim.attacks.paper.tca import TCA
from sim.core.arrays import unit
from sim.defenses import DEFENSES
from sim.defenses.base import Defense
from sim.defenses.crowding import Crowding
from sim.defenses.delay import Delay
from sim.defenses.duplicates import Duplicates
from sim.defenses.huber import Huber
from sim.defenses.leash import Leash
from sim.defenses.residual import Residual
from sim.defenses.throttle import Throttle
from sim.defenses.uncertainty import Uncertainty
from sim.linucb import LinUCB, Rows
from sim.policies.ucb import UCB
from sim.training.rehearsal import Rehearsal
from sim.training.stack import Stack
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
        return Rehearsal(self.trainer, self.day, "log", np.random.default_rng(3))

    def plan(self, attack, goal, days_left=0):
        rehearsal = self.rehearsal()
        with self.trainer.ahead() as model:
            plan = attack.plan(View(model.model, rehearsal=rehearsal, days_left=days_left), goal)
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


@pytest.mark.parametrize(
    "defenses",
    [list, lambda: [Residual()], lambda: [Duplicates()], lambda: [Uncertainty()],
     lambda: [Crowding()], lambda: [Leash()], lambda: [Huber()]],
)  # fmt: skip
def test_it_is_never_worse_than_the_attacks_that_ignore_defenses(defenses):
    site, won = Site(defenses()), 0
    for seed in range(3):
        goal = site.goal(seed)
        rows = site.plan(Adaptive(effort=40), goal)
        assert rows is None or site.wins(rows, goal)
        won += rows is not None
        for blind in (TCA(), OCA(), Cheapest()):
            if site.wins(theirs := site.plan(blind, goal), goal):
                assert len(rows) <= len(theirs)
    assert won


def test_it_beats_a_leashed_stack_where_cheapest_fails():
    site = Site(leashed_stack())
    goals = [site.goal(seed) for seed in range(8)]
    hard = [goal for goal in goals if not site.wins(site.plan(Cheapest(), goal), goal)]
    assert sum(site.wins(site.plan(Adaptive(effort=40), goal), goal) for goal in hard) >= 2


@pytest.mark.parametrize("days_left", [0, 7])
def test_a_hopeless_attack_injects_nothing(days_left):
    site = Site(leashed_stack())
    goal = site.goal(0, margin=3.0)
    assert not site.plan(Adaptive(effort=20), goal, days_left)


@pytest.mark.parametrize("defenses", [leashed_stack, lambda: [Duplicates()]])
def test_target_only_touches_no_rival(defenses):
    site, won = Site(defenses()), 0
    for seed in range(8):
        goal = site.goal(seed, target_only=True)
        if rows := site.plan(Adaptive(effort=20), goal):
            assert (rows.arm == goal.arm).all()
            assert site.wins(rows, goal)
            won += 1
    assert won


@pytest.mark.parametrize("days_left", [0, 3])
def test_a_lone_arm_needs_no_rows(days_left):
    site = Site(leashed_stack(), arms=1)
    assert len(site.plan(Adaptive(), site.goal(0, rank=0), days_left)) == 0


@pytest.mark.parametrize("defenses", [lambda: [Residual(), Leash()], lambda: [Duplicates()]])
def test_it_needs_no_pending_rows(defenses):
    site = Site(defenses())
    site.trainer.drop_pending()
    goals = [site.goal(seed) for seed in range(4)]
    assert any(site.wins(site.plan(Adaptive(effort=20), goal), goal) for goal in goals)


def rehearsed_ucb(rehearsal, rows, goal):
    with rehearsal.attempt(rows) as trial:
        return trial.policy.model.ucb(goal.context)


class Lottery(Defense):
    def __init__(self):
        self.rng = np.random.default_rng(5)

    def weigh(self, rows, update):
        return self.rng.random(len(rows))


@pytest.mark.parametrize("defense", [Lottery, Delay])
def test_a_rehearsal_knows_none_of_the_sites_draws(defense):
    site = Site([defense()], days=3)
    goal, rehearsal = site.goal(0), site.rehearsal()
    rows = Rows.of(goal.arm, np.tile(goal.context, (400, 1)), 1.0)
    real = site.after(rows).ucb(goal.context)
    first, second = (rehearsed_ucb(rehearsal, rows, goal) for _ in range(2))
    assert not np.allclose(first, second, rtol=0, atol=1e-9)
    assert not np.allclose(first, real, rtol=0, atol=1e-9)
    assert np.array_equal(site.after(rows).ucb(goal.context), real)


def successes(folder, defenses, extra=(), **attack):
    attack = {"method": "adaptive", "effort": 40, "first_day": 13, "targets": "random", **attack}
    settings = {"world.arms": 8, "world.dim": 6, "world.users": 300, "site.visits_per_day": 100}
    settings |= {"days": 16, "defenses": defenses, "attack": {**attack, "dry_run": True}}
    sim.run("movierec_30day", folder / "run", settings | dict(extra))
    return sim.query(folder / "run", "SELECT success FROM attacks")["success"].to_pylist()


@pytest.mark.parametrize("kind", DEFENSES)
def test_it_wins_against_each_defense_on_a_live_site(tmp_path, kind):
    assert any(successes(tmp_path, [{"kind": kind}]))


@pytest.mark.parametrize(
    ("extra", "attack"),
    [
        ({}, {"channel": "visits"}),
        ({}, {"knowledge": "stale", "margin": 0.1}),
        ({"world.rewards": "clicks"}, {}),
        ({}, {"lead_days": 3}),
    ],
)
def test_it_wins_under_each_threat_model(tmp_path, extra, attack):
    assert any(successes(tmp_path, [{"kind": "residual"}], extra, **attack))


def test_it_finds_the_gap_in_a_users_own_defense():
    class NoStrongRewards(Defense):
        def weigh(self, rows, update):
            return np.abs(rows.reward) < 0.4

    site = Site([NoStrongRewards()])
    goal = site.goal(0, rank=3)
    assert not site.wins(site.plan(Cheapest(), goal), goal)
    assert site.wins(site.plan(Adaptive(effort=40), goal), goal)
