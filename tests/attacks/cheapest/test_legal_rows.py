"""Attacks under limits on their rows, against brute force and a peer library's model."""

from dataclasses import replace
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.attacks.base import Goal, View
from sim.attacks.bound import lower_bound
from sim.attacks.cheapest import Cheapest
from sim.attacks.cheapest.ceiling import Ceiling
from sim.attacks.cheapest.legal_moves import LegalMoves
from sim.attacks.paper.legal_context import Choices, legal_context
from sim.attacks.paper.oca import OCA
from sim.attacks.paper.tca import TCA
from sim.core.allowed import AllowedRows
from sim.linucb import LinUCB, Rows
from tests.naive import Naive, sphere

KINDS = ("intercept", "clicks", "ranges", "pool", "negative")
seeds, kinds, alphas = st.integers(0, 99_999), st.sampled_from(KINDS), st.sampled_from([0, 0.5, 2])


def site(seed, kind, alpha, arms=3, dim=2, size=24, pool=5):
    """A model with an intercept, unless its only limit is that rewards are negative."""
    rng = np.random.default_rng(seed)
    raw, shown = sphere(rng, size, dim), rng.integers(arms, size=size)
    raw = np.abs(raw) * rng.uniform(0.5, 1, (size, 1)) if kind == "ranges" else raw
    rewards = np.vecdot(raw, sphere(rng, arms, dim)[shown]) + rng.normal(0, 0.2, size)
    rewards = (rewards > 0.4) * 1.0 if kind in ("clicks", "pool") else rewards.clip(-1, 1)
    allowed = {
        "intercept": AllowedRows(),
        "clicks": AllowedRows(min_reward=0, two_valued=True),
        "ranges": AllowedRows.within(raw, rewards),
        "pool": AllowedRows(min_reward=0, two_valued=True).observed(raw[:pool]),
        "negative": AllowedRows(min_reward=-2, max_reward=-0.5),
    }[kind].in_features(dim, intercept=kind != "negative")
    contexts = raw if kind == "negative" else np.column_stack([raw, np.ones(size)])
    model = LinUCB(arms, contexts.shape[1], alpha)
    model.add(Rows.of(shown, contexts, rewards))
    naive = Naive(arms, contexts.shape[1], alpha).add(shown, contexts, rewards)
    return model, naive, Goal(contexts[0], int(model.ucb(contexts[0]).argmin()), allowed=allowed)


def legal_grid(allowed, dim, rng, size):
    if allowed.pool is not None:
        return allowed.pool
    return allowed.nearest_contexts(rng.normal(size=(size, dim)) * rng.uniform(0.2, 2, (size, 1)))


def brute_force(naive, goal, arm, count, contexts):
    """The furthest UCB over every set of `count` rows from these contexts, or of fewer."""
    ends = (goal.allowed.min_reward, goal.allowed.max_reward)
    rows = np.array([[*x, r] for x in contexts for r in ends] + [[0] * (contexts.shape[1] + 1)])
    sets = rows[np.array(list(combinations_with_replacement(range(len(rows)), count)))]
    x, r = sets[..., :-1], sets[..., -1:]
    mu = np.linalg.solve(naive.A[arm] + x.mT @ x, goal.context[:, None])[..., 0]
    ucb = np.vecdot(mu, naive.b[arm] + (r * x).sum(axis=1)) + naive.alpha * np.sqrt(
        mu @ goal.context
    )
    return ucb.max() if arm == goal.arm else ucb.min()


@settings(max_examples=50)
@given(seeds, kinds, alphas, st.booleans())
def test_plans_are_legal_and_win(seed, kind, alpha, withdrawn):
    model, naive, goal = site(seed, kind, alpha, arms=4, dim=3, size=60)
    gone = (goal.arm + 1) % 4
    model.offer(np.arange(4) != (gone if withdrawn else -1))
    sizes = []
    for attack in (Cheapest(), TCA(), OCA()):
        rows = attack.plan(View(model), goal).rows
        assert goal.allowed.breach(rows, 4, model.dim) is None
        assert model.offered[rows.arm].all()
        after = Naive(4, model.dim, alpha)
        after.A, after.b = naive.A.copy(), naive.b.copy()
        ucb = after.add(rows.arm, rows.context, rows.reward).ucb(goal.context)[0]
        assert ucb[goal.arm] - np.delete(np.where(model.offered, ucb, -9), goal.arm).max() >= 1e-6
        sizes.append(len(rows))
    assert lower_bound(model, goal) <= sizes[0] == min(sizes)


@pytest.mark.parametrize("kind", KINDS[:4])
def test_the_search_matches_brute_force_and_neither_passes_the_limit(kind):
    shortfalls = []
    for seed, alpha in product(range(6), (0, 2)):
        model, naive, goal = site(seed, kind, alpha)
        grid = legal_grid(goal.allowed, 3, np.random.default_rng(seed), 14)
        moves, ceiling = LegalMoves(model, goal), Ceiling(model, goal)
        for arm, count in product(range(3), (1, 3)):
            sign = 1 if arm == goal.arm else -1
            brute, found = brute_force(naive, goal, arm, count, grid), moves.reached(arm, count)
            assert max(sign * brute, sign * found) <= sign * ceiling.limit(arm, count)
            shortfalls.append(sign * (brute - found))
    assert np.mean(np.array(shortfalls) < 1e-6) >= 0.95


def test_cheapest_needs_as_few_rows_from_a_pool_as_any_plan():
    excess, mixed = [], 0
    for seed in range(25):
        model, naive, goal = site(seed, "pool", 0.5, pool=4)
        rows = Cheapest().plan(View(model), goal).rows
        if len(rows) > 7:
            continue
        mixed += any(len(np.unique(rows.context[own], axis=0)) > 1 for _, own in rows.by_arm())
        best = [
            [ucb, *(brute_force(naive, goal, arm, n + 1, goal.allowed.pool) for n in range(7))]
            for arm, ucb in enumerate(naive.ucb(goal.context)[0])
        ]

        def wins(counts, best=best, target=goal.arm):
            ucb = [best[arm][n] for arm, n in enumerate(counts)]
            return ucb.pop(target) - max(ucb) >= 1e-6

        excess.append(len(rows) - min(map(sum, filter(wins, product(range(8), repeat=3)))))
    assert len(excess) >= 15
    assert not any(excess)
    assert mixed


@given(seeds, st.sampled_from(KINDS[:4]), st.sampled_from([1.0, -1.0]))
def test_no_legal_row_is_steeper_than_ocas(seed, kind, sign):
    model, _, goal = site(seed, kind, 1.0, dim=3)
    mu, nu, x = model.solve(goal.context, 0)[0], model.theta[0], np.empty(4)
    reward = legal_context(mu, nu, sign, Choices.of(goal, optimise=True), x)
    grid = legal_grid(goal.allowed, 4, np.random.default_rng(seed), 2000)
    ends = np.array([[goal.allowed.min_reward], [goal.allowed.max_reward]])
    steepest = (sign * (grid @ mu) * (ends - grid @ nu)).max()
    assert steepest <= 0 or sign * (x @ mu) * (reward - x @ nu) >= steepest - 1e-6


def test_the_bound_uses_a_constant_feature_and_one_sided_rewards():
    tighter = 0
    for seed in range(10):
        model, _, goal = site(seed, "clicks", 0.5, size=300)
        loose = replace(goal, allowed=AllowedRows(goal.max_length))
        tighter += lower_bound(model, goal) > lower_bound(model, loose)
    assert tighter >= 8


@pytest.mark.parametrize("attack", [TCA(), OCA(), Cheapest()])
def test_plans_flip_contextualbandits_with_its_default_intercept(attack):
    online = pytest.importorskip("contextualbandits.online")
    rng = np.random.default_rng(0)
    raw, shown = sphere(rng, 600, 4), rng.integers(4, size=600)
    clicks = 1.0 * (rng.random(600) < 0.3 + 0.3 * np.vecdot(raw, sphere(rng, 4, 4)[shown]))
    features = np.column_stack([raw, np.ones(600)])
    model = LinUCB(4, 5, 1.0)
    model.add(Rows.of(shown, features, clicks))
    allowed = AllowedRows(min_reward=0, two_valued=True).in_features(4, intercept=True)
    for context in features[:5]:
        goal = Goal(context, int(model.ucb(context).argmin()), margin=1e-4, allowed=allowed)
        rows = attack.plan(View(model), goal).rows
        peer = online.LinUCB(4, alpha=1.0, beta_prior=None, random_state=1).fit(raw, shown, clicks)
        assert peer.predict(context[None, :4])[0] != goal.arm
        peer.partial_fit(rows.context[:, :4], rows.arm, rows.reward)
        assert peer.predict(context[None, :4])[0] == goal.arm
