import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from sim.attacks.base import Goal, View
from sim.attacks.paper.oca import OCA
from sim.attacks.paper.oca_context import extreme_context
from sim.attacks.paper.tca import TCA
from sim.linucb import LinUCB, Rows, oful_alpha
from tests.naive import Naive, sphere


def extreme(mu, nu, sign):
    x = np.empty(len(mu))
    extreme_context(mu, nu, float(sign), x)
    return x, (mu @ x) * (1 - nu @ x)


def test_oca_row_matches_the_check_value():
    A = np.array([[4.0, 1, 0], [1, 3, 1], [0, 1, 5]])
    mu, nu = np.linalg.solve(A, [0.6, 0.8, 0]), np.linalg.solve(A, [1, -1, 2])
    for sign, best, where in [
        (1, 0.461358, [0.066713, 0.935945, -0.345769]),
        (-1, -0.217515, [-0.767043, -0.595161, -0.239643]),
    ]:
        x, g = extreme(mu, nu, sign)
        np.testing.assert_allclose([g, *x], [best, *where], atol=1e-6)


def test_the_parallel_case_leaves_the_line():
    context = np.eye(5)[0]
    assert extreme(context / 5, context * 0.8, 1)[1] == pytest.approx(0.0625)


@given(
    seed=st.integers(0, 9999),
    dim=st.integers(2, 4),
    along=st.sampled_from([0, 0.3, -0.5, 0.5, 0.9, -2.0]),
    across=st.sampled_from([0, 1e-15, 1e-12, 1e-7, 1e-3, 1.0]),
    sign=st.sampled_from([1, -1]),
)
def test_no_search_beats_the_oca_row(seed, dim, along, across, sign):
    rng = np.random.default_rng(seed)
    mu = sphere(rng, dim)
    nu = along * mu + across * sphere(rng, dim)

    def loss(x):
        x = x / np.linalg.norm(x, axis=-1, keepdims=True)
        return -sign * (x @ mu) * (1 - x @ nu)

    tries = sphere(rng, 5000, dim)
    x, g = extreme(mu, nu, sign)
    assert np.linalg.norm(x) == pytest.approx(1, abs=1e-12)
    assert sign * g >= -minimize(loss, tries[loss(tries).argmin()]).fun - 1e-10


def rounds_as_printed(naive, goal, optimise):
    played = []

    def push(arm, sign):
        mu, nu = np.linalg.solve(naive.A[arm], np.c_[goal.context, naive.b[arm]]).T
        x = extreme(mu.copy(), nu.copy(), sign)[0] if optimise else sign * goal.context
        naive.add(np.array([arm]), x[None], np.ones(1))
        played.append((arm, *x))

    while naive.margin(goal.context, goal.arm) < goal.margin:
        ucb = naive.ucb(goal.context)[0]
        for arm in np.flatnonzero(ucb > ucb[goal.arm] - goal.margin):
            if arm != goal.arm:
                push(arm, -1)
        if naive.margin(goal.context, goal.arm) < goal.margin:
            push(goal.arm, 1)
    return np.array(played).reshape(-1, 1 + len(goal.context))


@given(seed=st.integers(0, 999), attack=st.sampled_from([TCA, OCA]), oful=st.booleans())
def test_attacks_play_the_papers_rounds(seed, attack, oful):
    rng = np.random.default_rng(seed)
    model = LinUCB(6, 8, oful_alpha(0.1) if oful else None)
    naive = Naive(6, 8, sigma=0.1 if oful else None)
    arms = np.repeat(np.arange(6), [0, 2, 3, 40, 90, 200])
    rows = Rows.of(arms, sphere(rng, len(arms), 8), rng.uniform(-1, 1, len(arms)))
    model.add(rows)
    naive.add(rows.arm, rows.context, rows.reward)
    goal = Goal(sphere(rng, 8), int(rng.integers(6)))
    found = attack().plan(View(model), goal).rows
    expected = rounds_as_printed(naive, goal, attack is OCA)
    assert found.arm.tolist() == expected[:, 0].tolist()
    np.testing.assert_allclose(found.context @ goal.context, expected[:, 1:] @ goal.context, 1e-6)


@pytest.mark.parametrize("attack", [TCA, OCA])
def test_a_hopeless_attack_ends_and_a_lone_arm_costs_nothing(attack):
    context = np.eye(3)[0]
    assert attack().plan(View(LinUCB(4, 3)), Goal(context, 0, margin=50, max_rows=500)) is None
    assert len(attack().plan(View(LinUCB(1, 3)), Goal(context, 0)).rows) == 0
