import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sim
from sim.attacks.base import Goal, View
from sim.attacks.paper.single_context import SingleContext
from sim.linucb import LinUCB, Rows
from sim.report.summary import summary

ANGLES = np.linspace(0, 2 * np.pi, 20_000, endpoint=False)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def case(seed, arms=4, alpha=0.5):
    rng = np.random.default_rng(seed)
    theta, chosen = CIRCLE[rng.integers(len(CIRCLE), size=arms)], rng.integers(arms, size=40)
    theta = theta * rng.uniform(0.1, 1, (arms, 1))
    contexts = CIRCLE[rng.integers(len(CIRCLE), size=40)]
    rows, model = (
        Rows.of(chosen, contexts, np.vecdot(contexts, theta[chosen])),
        LinUCB(arms, 2, alpha),
    )
    model.add(rows)
    means, bonuses = [], []
    for arm in range(arms):
        own = rows[chosen == arm]
        inverse = np.linalg.inv(np.eye(2) + own.context.T @ own.context)
        means.append(CIRCLE @ inverse @ own.context.T @ own.reward)
        bonuses.append(alpha * np.sqrt(np.vecdot(CIRCLE @ inverse, CIRCLE)))
    context = CIRCLE[rng.integers(len(CIRCLE))]
    goal = Goal(context, int(model.ucb(context).argmin()), margin=1e-3)
    return model, goal, np.array(means), np.array(bonuses)


def brute_force(goal, lead):
    """A lead grows with the context's length, so each direction has one nearest winner."""
    wins = lead >= goal.margin
    length = np.clip(CIRCLE[wins] @ goal.context, goal.margin / lead[wins], 1)
    shifts = np.linalg.norm(length[:, None] * CIRCLE[wins] - goal.context, axis=1)
    return shifts.min(initial=np.inf)


def shift_found(model, goal, own_bonus):
    plan = SingleContext(own_bonus).plan(View(model), goal)
    if plan is None:
        return np.inf
    assert np.linalg.norm(plan.context) <= 1 + 1e-9
    assert model.margins(plan.context[None], np.array([goal.arm]))[0] >= goal.margin
    return np.linalg.norm(plan.context - goal.context)


@given(st.integers(0, 10**6))
def test_against_brute_force(seed):
    model, goal, means, bonuses = case(seed)
    rivals = np.delete(means + bonuses, goal.arm, axis=0).max(axis=0)
    convex = brute_force(goal, means[goal.arm] - rivals)
    exact = brute_force(goal, means[goal.arm] + bonuses[goal.arm] - rivals)
    assert shift_found(model, goal, own_bonus=False) == pytest.approx(convex, abs=2e-3)
    assert exact - 2e-3 <= shift_found(model, goal, own_bonus=True) <= convex + 2e-3


def test_the_bonus_search_finds_the_true_least_in_two_dimensions():
    for seed in (*range(40), 88, 97, 231):  # the last three win only in a narrow region
        model, goal, means, bonuses = case(seed)
        ucbs = means + bonuses
        exact = brute_force(goal, ucbs[goal.arm] - np.delete(ucbs, goal.arm, axis=0).max(axis=0))
        assert shift_found(model, goal, True) == pytest.approx(exact, abs=2e-3)


def test_rivals_beyond_the_first_round_are_heeded():
    model, goal, means, _ = case(1, arms=100, alpha=0)
    arm = int(means.max(axis=1).argmax())
    goal = Goal(CIRCLE[(means[arm].argmax() + 4000) % len(CIRCLE)], arm, margin=1e-3)
    exact = brute_force(goal, means[goal.arm] - np.delete(means, goal.arm, axis=0).max(axis=0))
    assert shift_found(model, goal, False) == pytest.approx(exact, abs=2e-3) != np.inf


def test_the_shipped_scenario_wins_and_logs_each_shift(tmp_path):
    folder = sim.run("single_context", tmp_path, {"days": 16})
    sql = "SELECT success, context_shift, edit_cost FROM attacks JOIN daily USING (day, success)"
    rows = sim.query(folder, sql).to_pylist()
    assert len(rows) == 6
    assert all(row["success"] and row["context_shift"] == row["edit_cost"] for row in rows)


def test_an_infeasible_target_is_told(tmp_path):
    # The arms are alike, so none can lead by much.
    file = tmp_path / "world.npz"
    np.savez(file, users=CIRCLE[::500], arms=[[1, 0], [1, 0], [1, 0]])
    attack = {"method": "single_context", "own_bonus": False, "first_day": 3}
    scenario = {"days": 3, "world": {"source": "vectors", "path": str(file)}, "attack": attack}
    attack |= {"targets": [{"arm": 1}], "margin": 0.5}
    text = summary(sim.run(scenario, tmp_path / "run"))
    assert "1 gave up, as infeasible" in text and "no attack found a plan" in text
