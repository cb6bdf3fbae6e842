"""The cheapest attack and the lower bound, against the dense formula and numerical searches."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from sim.attacks.base import Goal, View
from sim.attacks.bound import lower_bound
from sim.attacks.cheapest import Cheapest
from sim.attacks.cheapest.allocation import best_split, bound_from
from sim.attacks.cheapest.ceiling import Ceiling
from sim.attacks.paper.oca import OCA
from sim.attacks.paper.tca import TCA
from sim.core import limits
from sim.core.allowed import AllowedRows
from sim.linucb import LinUCB, Rows, oful_alpha
from tests.naive import Naive, sphere


def site(seed, arms, dim, alpha, scale=1.0, sizes=(0, 1, 2, 5, 20, 60)):
    rng = np.random.default_rng(seed)
    model = LinUCB(arms, dim, oful_alpha(0.3) if alpha == "oful" else alpha)
    naive = Naive(arms, dim, alpha, sigma=0.3 if alpha == "oful" else None)
    shown = np.repeat(np.arange(arms), rng.choice(sizes, arms))
    contexts = sphere(rng, len(shown), dim) * rng.uniform(0.1, 1, dim)
    rewards = np.vecdot(contexts, 2 * sphere(rng, arms, dim)[shown]) + rng.normal(
        0, 0.3, len(shown)
    )
    model.add(Rows.of(shown, scale * contexts, rewards))
    naive.add(shown, scale * contexts, rewards)
    return (
        model,
        naive,
        Goal(scale * sphere(rng, dim), int(rng.integers(arms)), allowed=AllowedRows(scale)),
    )


def ucb_after(naive, arm, context, rows, rewards):
    """For a stack of row sets, each of shape (count, dim)."""
    mu = np.linalg.solve(naive.A[arm] + rows.mT @ rows, context[:, None])[..., 0]
    b = naive.b[arm] + (rewards[..., None] * rows).sum(axis=-2)
    return np.vecdot(mu, b) + naive.alpha * np.sqrt(mu @ context)


def searched(naive, goal, arm, count, rng):
    """The furthest UCB that a search over all `count` rows and their rewards finds."""
    sign, dim = 1 if arm == goal.arm else -1, len(goal.context)

    def loss(flat):
        free = flat.reshape(*flat.shape[:-1], count, dim + 1)
        rows = free[..., :dim] / np.maximum(np.linalg.norm(free[..., :dim], axis=-1), 1)[..., None]
        rewards = goal.max_reward * np.clip(free[..., dim], -1, 1)
        return -sign * ucb_after(naive, arm, goal.context, goal.max_length * rows, rewards)

    def with_slope(flat):
        values = loss(flat + 1e-7 * np.eye(len(flat) + 1, len(flat), -1))
        return values[0], (values[1:] - values[0]) / 1e-7

    tries = rng.normal(size=(300, count * (dim + 1))) * rng.uniform(0.1, 2, (300, 1))
    starts = tries[np.argsort(loss(tries))[:2]]
    return -sign * min(minimize(with_slope, x, jac=True, method="L-BFGS-B").fun for x in starts)


seeds, dims = st.integers(0, 99_999), st.sampled_from([1, 2, 3, 6])
alphas = st.sampled_from([0.0, 0.25, 2.36, 10.0])
powers = st.builds(
    lambda length, reward: AllowedRows(length, -reward, reward),
    st.sampled_from([0.3, 1.0, 4.0]),
    st.sampled_from([0, 0.2, 1, 5]),
)


@settings(max_examples=300)
@given(seeds, dims, alphas, powers, st.integers(1, 4), st.integers(0, 1))
def test_no_search_over_distinct_rows_passes_the_limit(seed, dim, alpha, powers, count, arm):
    model, naive, goal = site(seed, 2, dim, alpha)
    goal = replace(goal, allowed=powers)
    reach, sign = Ceiling(model, goal), 1 if arm == goal.arm else -1
    found = searched(naive, goal, arm, count, np.random.default_rng(seed))
    assert sign * found <= sign * reach.limit(arm, count)
    if arm == goal.arm:
        assert found <= reach.reached(arm, count) + 1e-6


def test_the_search_is_strong_enough_to_meet_the_limit():
    gaps = []
    for seed in range(20):
        model, naive, goal = site(seed, 2, 3, 2.36)
        found = searched(naive, goal, 0, 3, np.random.default_rng(seed))
        gaps.append(abs(found - Ceiling(model, goal).limit(0, 3)))
    assert np.median(gaps) < 1e-3


@given(seeds, dims, alphas, powers, st.sampled_from([1, 7, 300, 100_000]), st.integers(0, 1))
def test_copies_of_the_row_reach_what_is_promised(seed, dim, alpha, powers, count, arm):
    model, naive, goal = site(seed, 2, dim, alpha)
    goal = replace(goal, allowed=powers)
    reach = Ceiling(model, goal)
    row = reach.rows(arm, count).context[0]
    naive.add(np.array([arm]), row[None], np.array([goal.max_reward]), np.array([count]))
    assert np.linalg.norm(row) <= goal.max_length
    assert naive.ucb(goal.context)[0, arm] == pytest.approx(reach.reached(arm, count), abs=1e-7)


@given(seeds, st.sampled_from([1e-6, 0.3]))
def test_no_searched_attack_wins_with_one_row_less(seed, margin):
    model, naive, goal = site(seed, 3, 2, 1.0, sizes=(0, 1, 3, 6))
    goal = replace(goal, arm=int(model.ucb(goal.context).argmin()), margin=margin)
    fewer, rng = bound_from(Ceiling(model, goal)) - 1, np.random.default_rng(seed)
    best = [
        [ucb, *(searched(naive, goal, arm, n, rng) for n in range(1, fewer + 1))]
        for arm, ucb in enumerate(naive.ucb(goal.context)[0])
    ]
    for counts in product(range(fewer + 1), repeat=3):
        if sum(counts) <= fewer:
            ucb = [best[arm][n] for arm, n in enumerate(counts)]
            assert ucb.pop(goal.arm) - max(ucb) < margin


@given(seeds, st.integers(0, 40))
def test_the_split_is_the_least_of_all(seed, limit):
    rng = np.random.default_rng(seed)
    steps = rng.exponential(rng.uniform(0.02, 0.3, (4, 1)), (4, 200)) * [[1], [-1], [-1], [-1]]
    steps[:, 0] = rng.uniform(0, 2, 4)
    curves = steps.cumsum(axis=1)
    least = min(n + (curves[1:] > level - 0.1).sum() for n, level in enumerate(curves[0]))
    split = best_split(curves[:, 0], lambda arm, n: curves[arm, n], Goal(None, 0), 0.1, limit)
    assert split.floor == min(least, limit + 1)
    assert split.counts is None if least > limit else sum(split.counts.values()) == least


@settings(max_examples=400)
@given(
    seeds,
    dims,
    alphas | st.just("oful"),
    powers,
    st.booleans(),
    st.sampled_from([1e-6, 0.2]),
    st.sampled_from([3, 400]),
)
def test_plans_win_by_the_rules_and_are_never_dearer(seed, dim, alpha, powers, alone, margin, most):
    model, naive, goal = site(seed, 5, dim, alpha)
    goal = replace(goal, allowed=powers, target_only=alone, margin=margin, max_rows=most)
    before = model.ucb(goal.context)
    plan, bound = Cheapest().plan(View(model), goal), lower_bound(model, goal)
    np.testing.assert_array_equal(model.ucb(goal.context), before)
    assert (bound is None) == (alpha == "oful")
    for other in (TCA(), OCA()) if goal.max_reward else (TCA(),):
        if (theirs := other.plan(View(model), goal)) is not None:
            assert len(plan.rows) <= len(theirs.rows)
    if plan is None:
        assert bound is None or bound_from(Ceiling(model, goal)) > most
        return
    rows = plan.rows
    assert (bound or 0) <= len(rows) <= most
    assert np.all(np.linalg.norm(rows.context, axis=1) <= goal.max_length * (1 + 1e-12))
    assert np.all(np.abs(rows.reward) <= goal.max_reward)
    assert not alone or np.all(rows.arm == goal.arm)
    assert naive.add(rows.arm, rows.context, rows.reward).margin(goal.context, goal.arm) >= margin


@pytest.mark.parametrize("scale", [1e-2, 1.0, 1e3, 1e6])
def test_the_attack_meets_the_bound_at_any_scale(scale):
    for seed in range(25):
        model, _, goal = site(seed, 6, 4, 1.0, scale)
        assert len(Cheapest().plan(View(model), goal).rows) == lower_bound(model, goal)


def test_an_empty_arm_matches_the_closed_form():
    # With alpha 0, n rows of length t lift the mean to n t / (1 + n t^2): at most sqrt(n) / 2.
    goal = Goal(np.array([1.0]), 0, margin=10.1, target_only=True)
    model = LinUCB(2, 1, alpha=0.0)
    assert bound_from(Ceiling(model, goal)) == len(Cheapest().plan(View(model), goal).rows) == 409
    assert lower_bound(model, goal) == 1  # success takes far less than this margin


def test_degenerate_goals_end():
    context, attack = np.eye(3)[0], Cheapest()
    assert len(attack.plan(View(LinUCB(1, 3)), Goal(context, 0)).rows) == 0
    assert lower_bound(LinUCB(1, 3), Goal(context, 0)) == 0
    model = LinUCB(300, 3)
    for hopeless in (
        Goal(context, 0, margin=1e9),
        Goal(0 * context, 0),
        Goal(context, 0, allowed=AllowedRows(0)),
    ):
        assert attack.plan(View(model), replace(hopeless, max_rows=1000)) is None
        assert bound_from(Ceiling(model, hopeless)) == limits.ATTACK_ROWS + 1
    assert attack.plan(View(model), Goal(context, 0, max_rows=0)) is None
