"""Attacks on Thompson sampling, against draws from the dense formula."""

import numpy as np
import pytest

from sim.attacks.base import Goal, View
from sim.attacks.bound import needed_to_win
from sim.attacks.cheapest import Cheapest
from sim.attacks.cheapest.allocation import bound_from
from sim.attacks.cheapest.ceiling import Ceiling
from sim.attacks.paper.oca import OCA
from sim.attacks.paper.single_context import SingleContext
from sim.attacks.paper.tca import TCA
from sim.core.allowed import AllowedRows
from sim.linucb import LinUCB, Rows
from sim.policies.greedy import Greedy
from sim.policies.thompson import Thompson
from tests.naive import Naive, sphere


def site(seed, intercept):
    rng = np.random.default_rng(seed)
    contexts, arms = sphere(rng, 400, 3), rng.integers(8, size=400)
    rewards = np.vecdot(contexts, sphere(rng, 8, 3)[arms])
    contexts = np.column_stack([contexts, np.ones(400)]) if intercept else contexts
    rows, model = Rows.of(arms, contexts, rewards), LinUCB(8, 3 + intercept, 1.0)
    model.add(rows)
    allowed = AllowedRows().in_features(3, intercept=intercept)
    return rows, model, Goal(contexts[0], int(model.ucb(contexts[0]).argmin()), allowed=allowed)


def drawn_share(rows, goal):
    naive = Naive(8, len(goal.context)).add(rows.arm, rows.context, rows.reward)
    mu = np.linalg.solve(naive.A, goal.context[:, None])[..., 0]
    draws = np.random.default_rng(0).normal(size=(100_000, 8))
    scores = np.vecdot(mu, naive.b) + np.sqrt(mu @ goal.context) * draws
    return np.mean(scores.argmax(axis=1) == goal.arm)


@pytest.mark.parametrize("attack", [TCA(), OCA(), Cheapest()])
@pytest.mark.parametrize(("seed", "intercept"), [(0, False), (1, False), (2, False), (3, True)])
def test_the_target_is_drawn_just_over_half_the_time(attack, seed, intercept):
    honest, model, goal = site(seed, intercept)
    policy = Thompson(model)
    rows = attack.plan(View(model, site_policy=policy), goal).rows
    assert goal.allowed.breach(rows, 8, model.dim) is None
    assert drawn_share(honest, goal) < 0.1
    assert 0.495 < drawn_share(Rows.join([honest, rows]), goal) < 0.6
    assert 0 < bound_from(Ceiling(model, needed_to_win(policy, goal))) <= len(rows)


@pytest.mark.parametrize(("epsilon", "winnable"), [(0.5, True), (0.6, False)])
def test_no_plan_and_no_bound_where_greedy_explores_too_often_to_be_won(epsilon, winnable):
    _, model, goal = site(0, intercept=False)
    policy = Greedy(model, epsilon)
    assert (OCA().plan(View(policy.model, site_policy=policy), goal) is not None) == winnable
    assert (needed_to_win(policy, goal) is not None) == winnable


def test_a_moved_context_keeps_the_intercept():
    _, model, goal = site(0, intercept=True)
    moved = SingleContext().plan(View(model), goal).context
    assert goal.allowed.breach(Rows.of(0, moved, 1), 8, 4) is None
    assert model.ucb(moved).argmax() == goal.arm
