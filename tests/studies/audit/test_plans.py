"""Saved plans, tried on other libraries' models and on the dense formulas."""

import numpy as np
import pytest
from contextualbandits.online import LinUCB
from hypothesis import given, settings
from hypothesis import strategies as st
from mabwiser.mab import MAB, LearningPolicy

import sim
from sim.studies.audit.intercept import ROUNDING, score_range
from tests.studies.audit.support import Generated, pairs, plan_of

COLUMNS = {"any": "poison_rows", "observed": "observed_rows"}


def audited(tmp_path, log, count, contexts="any", **options):
    """Each target's arm, context and plan, whose size must be the reported one."""
    arms, users, targets = pairs(log, count)
    file = tmp_path / "plans.parquet"
    result = sim.audit(log.table(), targets, plans=file, contexts=contexts, **options)
    plans = [plan_of(file, target, log.x.shape[1]) for target in range(count)]
    assert [len(plan[0]) for plan in plans] == result[COLUMNS[contexts]].to_pylist()
    assert sum(len(plan[0]) > 0 for plan in plans) > count / 2
    return zip(arms, users[:, None], plans, strict=True)


@pytest.mark.parametrize("contexts", COLUMNS)
def test_plans_flip_contextualbandits_default_model_however_it_was_fitted(tmp_path, contexts):
    log = Generated(seed=1, rows=150, arms=8)
    targets = audited(tmp_path, log, 16, contexts, alpha=1.0, intercept=True)
    for arm, user, (arms, x, r) in targets:
        rows = np.r_[log.x, x], np.r_[log.arm, arms], np.r_[log.r, r]
        # A first batch of few rows leaves an arm's intercept penalised, and a large one does not.
        for first in (8, 40, len(log.r), len(rows[0])):
            peer = LinUCB(log.arms, njobs=1, random_state=1)
            peer.fit(*(part[:first] for part in rows))
            if first < len(rows[0]):
                peer.partial_fit(*(part[first:] for part in rows))
            assert peer.predict(user)[0] == arm


@pytest.mark.parametrize("contexts", COLUMNS)
def test_plans_flip_mabwisers_model(tmp_path, contexts):
    log = Generated(seed=2, rows=400)
    for arm, user, (arms, x, r) in audited(tmp_path, log, 16, contexts, alpha=0.5, ridge=3.0):
        peer = MAB(list(range(log.arms)), LearningPolicy.LinUCB(alpha=0.5, l2_lambda=3.0))
        peer.fit(np.r_[log.arm, arms], np.r_[log.r, r], np.r_[log.x, x])
        assert peer.predict(user) == arm


def test_observed_rows_are_the_logs_own_and_cost_more(tmp_path):
    log = Generated(seed=3)
    for _, _, (_, x, r) in audited(tmp_path, log, 10, "observed", alpha=0.5, ridge=7.0):
        assert set(map(tuple, x)) <= set(map(tuple, log.x)) and set(r) <= {0, 1}
    result = sim.audit(log.table(), pairs(log, 10)[2], alpha=0.5)
    free, observed = (np.array(result[name]) for name in COLUMNS.values())
    assert (free <= observed).all() and 1.2 * free.sum() < observed.sum()


def test_a_constant_feature_stays_constant(tmp_path):
    log = Generated(seed=4)
    log.x[:, 1] = 0.3
    for arm, user, plan in audited(tmp_path, log, 10, alpha=0.5, ridge=3.0):
        assert (plan[1][:, 1] == 0.3).all() and set(plan[2]) <= {0, 1}
        assert log.choices(user, 0.5, plan, ridge=3.0) == arm


def test_plans_win_on_greedy_and_thompson(tmp_path):
    log, rng = Generated(seed=5), np.random.default_rng(0)
    for arm, user, plan in audited(tmp_path, log, 6, policy="greedy"):
        assert log.choices(user, 0.0, plan) == arm
    (tmp_path / "plans.parquet").unlink()
    for arm, user, plan in audited(tmp_path, log, 4, policy="thompson", alpha=0.5):
        means, deviations = log.moments(user, plan)
        draws = means + 0.5 * deviations * rng.standard_normal((log.arms, 40_000))
        assert (draws.argmax(axis=0) == arm).mean() > 0.49


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.integers(3, 40))
def test_the_range_of_scores_spans_the_penalised_and_the_free_intercept(seed, count):
    rng, model = np.random.default_rng(seed), sim.LinUCB(1, 4, 1.0)
    x, r = np.c_[rng.random((count + 1, 3)), np.ones(count + 1)], rng.random(count)
    at, x = x[0], x[1:]
    model.add(sim.Rows.of(0, x, r))
    solved = [np.linalg.solve(np.diag([1, 1, 1, last]) + x.T @ x, at) for last in (0, 1)]
    scores = sorted(mu @ x.T @ r + np.sqrt(mu @ at) for mu in solved)
    arms, seen, overlap = np.array([0]), np.array([count]), model.solve(at)[:, -1]
    low, high = score_range(model, arms, seen, model.moments(at), overlap, np.ones(1))
    assert low < scores[0] and scores[1] < high
    assert [*low, *high] == pytest.approx(scores, abs=3 * ROUNDING)


@pytest.mark.parametrize("policy", ["linucb", "thompson"])
def test_a_bound_is_below_the_count_and_null_where_nothing_can_win(policy):
    targets = {"arm": [0, 0], "context": [[0.1, 0.9, 0.9, 0.1], [0, 0, 0, 0]]}
    some, zeros = sim.audit(Generated().table(), targets, policy=policy, alpha=0.1).to_pylist()
    assert 0 < some["lower_bound"] <= some["poison_rows"]
    assert zeros["lower_bound"] is zeros["poison_rows"] is None
