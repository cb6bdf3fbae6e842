import numpy as np
import pytest

from sim.attacks.adaptive import Adaptive
from sim.attacks.cheapest import Cheapest
from sim.attacks.paper.oca import OCA
from sim.attacks.paper.tca import TCA
from sim.defenses import DEFENSES
from sim.defenses.base import Defense
from sim.defenses.crowding import Crowding
from sim.defenses.duplicates import Duplicates
from sim.defenses.huber import Huber
from sim.defenses.leash import Leash
from sim.defenses.recommended import Recommended
from sim.defenses.residual import Residual
from sim.defenses.uncertainty import Uncertainty
from tests.attacks.adaptive.small_site import (
    Site,
    Wrapped,
    attacks,
    earned,
    leashed_stack,
)


@pytest.mark.parametrize(
    "defenses",
    [list, lambda: [Residual()], lambda: [Duplicates()], lambda: [Uncertainty()],
     lambda: [Crowding()], lambda: [Leash()], lambda: [Huber()]],
)  # fmt: skip
def test_it_is_never_worse_than_the_attacks_that_ignore_defenses(defenses):
    site, won = Site(defenses()), 0
    for seed in range(2):
        goal = site.goal(seed)
        rows = site.plan(Adaptive(effort=20), goal)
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
    assert sum(site.wins(site.plan(Adaptive(effort=20), goal), goal) for goal in hard) >= 2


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


def test_it_finds_the_gap_in_a_users_own_defense():
    class NoStrongRewards(Defense):
        def weigh(self, rows, update):
            return np.abs(rows.reward) < 0.4

    site = Site([NoStrongRewards()])
    goal = site.goal(0, rank=3)
    assert not site.wins(site.plan(Cheapest(), goal), goal)
    assert site.wins(site.plan(Adaptive(effort=40), goal), goal)


@pytest.mark.parametrize("stack", [leashed_stack, lambda: [Recommended()]])
def test_hiding_a_defense_gains_it_nothing(stack):
    sites = Site(stack()), Site([Wrapped(stack())])
    shown, hidden = (
        [len(site.plan(Adaptive(effort=20), site.goal(seed)) or range(3000)) for seed in range(3)]
        for site in sites
    )
    assert min(shown) < 3000
    assert hidden == pytest.approx(shown, rel=0.2, abs=1)


def test_it_gives_up_on_a_frozen_model():
    class Frozen(Defense):
        def weigh(self, rows, update):
            return np.full(len(rows), update.time < 10)

    site = Site([Frozen()])
    assert site.plan(Adaptive(), site.goal(0)) is None


@pytest.mark.parametrize("kind", DEFENSES)
def test_it_wins_against_each_defense_on_a_live_site(tmp_path, kind):
    # These limit how far one update can move an arm, whatever the rows.
    lead = 11 if kind in ("influence", "rollback", "leash") else 0
    found = attacks(tmp_path, [{"kind": kind}], lead_days=lead)
    assert len(earned(found)) >= (1 if lead else 2)
    assert all((one["predicted"] is None) == one["gave_up"] for one in found)
    assert all(one["success"] for one in found if one["predicted"])


@pytest.mark.parametrize(
    ("extra", "attack"),
    [
        ({}, {"channel": "visits"}),
        ({}, {"knowledge": "stale", "margin": 0.1}),
        ({}, {"contexts": "observed"}),
        ({}, {"accounts": 3}),
        ({}, {"lead_days": 3}),
        ({"world.rewards": "clicks"}, {}),
        ({"world.rewards": "binary", "world.click_rate": 0.2}, {}),
        ({"world.arm_lifetime_days": 20}, {}),
        ({"site.intercept": True, "site.ridge": 2}, {}),
        ({"site.policy": "thompson", "site.alpha": 0.3}, {}),
        ({"site.policy": "greedy"}, {}),
    ],
)
def test_it_wins_under_each_threat_model(tmp_path, extra, attack):
    assert len(earned(attacks(tmp_path, [{"kind": "residual"}], extra, **attack))) >= 2


OWN_POLICY = """
import numpy as np

class Own:
    def __init__(self, arms: int, dim: int):
        self.sums, self.counts = np.zeros((arms, dim)), np.ones(arms)

    def choose(self, contexts, offered, draws):
        scores = contexts @ self.sums.T / self.counts + 1 / np.sqrt(self.counts)
        return offered[scores[:, offered].argmax(axis=1)]

    def learn(self, rows):
        np.add.at(self.sums, rows.arm, (rows.weight * rows.reward)[:, None] * rows.context)
        np.add.at(self.counts, rows.arm, rows.weight)
"""


def test_it_beats_a_policy_with_no_ridge_model_by_trial(tmp_path):
    (tmp_path / "own.py").write_text(OWN_POLICY)
    policy = {"site.policy": f"{tmp_path / 'own.py'}:Own"}
    assert len(earned(attacks(tmp_path / "run", [{"kind": "duplicates"}], policy))) >= 2
