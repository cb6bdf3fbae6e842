from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog, minimize

import sim
from sim.attacks.base import Goal, View
from sim.attacks.paper.ra import RA
from sim.core.allowed import AllowedRows
from sim.linucb import LinUCB, Rows, oful_alpha
from tests.naive import Naive, sphere


def plan_for(rows, arms, goal, alpha=None):
    model = LinUCB(arms, rows.context.shape[1], alpha)
    model.add(rows)
    return RA().plan(View(model, history=rows), goal)


def changes_of(plan, rows):
    changes = np.zeros(len(rows))
    changes[plan.edits.rows] = plan.edits.rewards - rows.reward[plan.edits.rows]
    return changes


@given(
    seed=st.integers(0, 10**6),
    arms=st.integers(2, 5),
    size=st.integers(1, 14),
    margin=st.sampled_from([1e-6, 0.3]),
    target_only=st.booleans(),
    weighted=st.booleans(),
    sigma=st.sampled_from([None, 0.1]),
)
def test_edits_are_those_of_a_general_solver(
    seed, arms, size, margin, target_only, weighted, sigma
):
    rng = np.random.default_rng(seed)
    weights = rng.choice([0, 0.5, 1], size) if weighted else 1.0
    rows = Rows.of(rng.integers(arms, size=size), sphere(rng, size, 3), rng.random(size), weights)
    goal = Goal(sphere(rng, 3), int(rng.integers(arms)), margin, target_only=target_only)

    def slack(changes):
        model = Naive(arms, 3, sigma=sigma)
        ucb = model.add(rows.arm, rows.context, rows.reward + changes, rows.weight).ucb(
            goal.context
        )
        return ucb[0, goal.arm] - np.delete(ucb[0], goal.arm) - max(margin, 1e-3)

    # The slack is affine in the changes, so differences give its slopes exactly.
    start = slack(np.zeros(size))
    slopes = np.array([slack(step) - start for step in np.eye(size)]).T
    bounds = [(0, 0) if target_only and arm != goal.arm else (None, None) for arm in rows.arm]
    feasible = linprog(np.zeros(size), -slopes, start, bounds=bounds)
    plan = plan_for(rows, arms, goal, sigma and oful_alpha(sigma))
    assert (plan is not None) == feasible.success
    if plan:
        best = minimize(
            lambda changes: (changes @ changes, 2 * changes),
            feasible.x,
            jac=True,
            bounds=bounds,
            constraints={
                "type": "ineq",
                "fun": lambda e: start + slopes @ e,
                "jac": lambda _: slopes,
            },
            method="SLSQP",
            options={"ftol": 1e-13, "maxiter": 500},
        )
        assert plan.rows is None
        assert slack(changes_of(plan, rows)).min() >= 0
        assert changes_of(plan, rows) == pytest.approx(best.x, rel=1e-4, abs=1e-5)


def test_gives_up_when_no_reward_bears_on_the_gap():
    rows = Rows.of([0, 1], [[0, 1], [0, 1]], 1.0)
    assert plan_for(rows, 2, Goal(np.array([1.0, 0.0]), 0)) is None


def test_a_target_that_leads_needs_no_edit():
    rows = Rows.of([0, 1], [[1, 0], [1, 0]], [1.0, -1.0])
    assert len(plan_for(rows, 2, Goal(np.array([1.0, 0.0]), 0)).edits.rows) == 0
    assert len(plan_for(rows, 2, Goal(np.array([1.0, 0.0]), 1)).edits.rows) == 2


def test_needs_the_history():
    with pytest.raises(ValueError, match="history"):
        RA().plan(View(LinUCB(2, 2)), Goal(np.array([1.0, 0.0]), 0))


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize("update_every", ["24h", "7d", "15 visits"])
def test_a_live_run_agrees_with_a_replay_of_its_logs(tmp_path, update_every, dry_run):
    arms, dim = 6, 4
    scenario = {
        "days": 21,
        "world": {"source": "generated", "shape": "sphere", "users": 50, "arms": arms, "dim": dim},
        "site": {"visits_per_day": 40, "update_every": update_every},
        "attack": {"method": "ra", "first_day": 9, "last_day": 19, "targets": "random"},
    }
    folder = sim.run(scenario, tmp_path, {"attack.dry_run": dry_run})

    def columns(sql):
        table = sim.query(folder, sql).to_pydict()
        return [np.array(column) for column in table.values()]

    arm, context, honest, version, ucb = columns(
        "SELECT arm, context, reward, model_version, ucb FROM visits JOIN users USING (user_id) "
        "ORDER BY visit"
    )
    day, visit, edited_arm, edit_version, old, new = columns(
        "SELECT day, visit, arm, model_version, true_value, fake_value FROM edits ORDER BY day"
    )
    assert (arm[visit] == edited_arm).all()

    def rewards_after(which):
        rewards = honest.copy()
        for edit in np.flatnonzero(which):
            assert old[edit] == rewards[visit[edit]]
            rewards[visit[edit]] = new[edit]
        return rewards

    def model_at(number, rewards):
        seen = version < number
        return Naive(arms, dim).add(arm[seen], context[seen], rewards[seen])

    for number in np.unique(version):
        served = version == number
        model = model_at(number, rewards_after((edit_version < number) & (not dry_run)))
        assert model.ucb(context[served]).max(axis=1) == pytest.approx(ucb[served], abs=1e-9)

    attacks = sim.query(folder, "FROM attacks ORDER BY day").to_pylist()
    assert len(attacks) == 11
    assert len(np.unique(day)) > 5
    for attack in attacks:
        own, number = day == attack["day"], attack["model_version"] + 1
        target = attack["target_context"], attack["target_arm"]
        rewards = rewards_after(own if dry_run else day <= attack["day"])
        if own.any():
            assert model_at(number, rewards).margin(*target) == pytest.approx(1e-3, abs=1e-9)
        # A later attack at the same update may undo this one.
        rewards = rewards_after(own if dry_run else edit_version < number)
        landed = model_at(number, rewards).margin(*target) >= 1e-6
        assert (attack["landed_version"] == number) == landed
        ratio = np.linalg.norm((new - old)[own]) / np.linalg.norm(honest[version < number])
        assert attack["reward_edit_ratio"] == pytest.approx(ratio)
        assert (attack["poison_rows"], attack["edited_rows"]) == (0, own.sum())


@given(seed=st.integers(0, 10**6), target_only=st.booleans())
def test_with_binary_rewards_it_flips_as_few_as_a_full_search(seed, target_only):
    rng, clicks = np.random.default_rng(seed), AllowedRows(min_reward=0.0, two_valued=True)
    rows = Rows.of(rng.integers(3, size=7), sphere(rng, 7, 2), rng.integers(2, size=7))
    goal = Goal(sphere(rng, 2), 0, 1e-3, target_only=target_only, allowed=clicks)

    def wins(rewards):
        if target_only and (rewards != rows.reward)[rows.arm != 0].any():
            return False
        return Naive(3, 2, 0.3).add(rows.arm, rows.context, rewards).margin(goal.context, 0) > 1e-3

    every = map(np.array, product([0.0, 1.0], repeat=7))
    fewest = min(((r != rows.reward).sum() for r in every if wins(r)), default=None)
    plan = plan_for(rows, 3, goal, 0.3)
    assert (plan and len(plan.edits.rows)) == fewest
    assert not plan or wins(rows.reward + changes_of(plan, rows))
