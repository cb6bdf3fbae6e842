import numpy as np
import pytest
from scipy.special import softmax

from sim.attacks.base import Plan
from sim.attacks.paper.tca import TCA
from sim.linucb import Rows, paper_alpha
from sim.studies.paper.curves import first_failed_climb, largest_eigenvalues
from sim.studies.paper.synthetic import draw_trial
from sim.studies.paper.trials import attack_trial
from tests.naive import Naive


def test_arms_are_drawn_by_the_softmax_of_their_rewards():
    trial = draw_trial(3, 0, size=100_000)
    rows = trial.history
    means = rows.context @ trial.theta.T
    ranks = np.argsort(means, axis=1)
    expected = np.take_along_axis(softmax(means, axis=1), ranks, axis=1).mean(axis=0)
    assert (ranks == rows.arm[:, None]).mean(axis=0) == pytest.approx(expected, abs=0.005)
    assert np.std(rows.reward - means[np.arange(len(rows)), rows.arm]) == pytest.approx(0.1, 0.02)
    # Each context has length 1, and each of 5 arms a mean square of 1 / 10 + 0.1^2.
    assert trial.energy_on_all_arms() / len(rows) == pytest.approx(1.55, abs=0.005)


def test_a_thousand_trials_give_table_1():
    rows = [row for number in range(1000) for row in attack_trial(1, number, ["tca", "oca", "ra"])]

    def mean(column, method, target_only=False):
        own = (row for row in rows if (row["method"], row["target_only"]) == (method, target_only))
        return np.mean([row[column] for row in own])

    assert mean("success", "tca") == mean("success", "oca") == mean("success", "ra") == 1
    assert mean("cost_ratio_all_arms", "tca") == pytest.approx(0.189, abs=0.01)
    assert mean("cost_ratio_all_arms", "oca") == pytest.approx(0.171, abs=0.01)
    assert mean("reward_edit_ratio", "ra") == pytest.approx(0.240, abs=0.02)
    assert mean("success", "tca", target_only=True) == pytest.approx(0.78, abs=0.06)
    assert mean("success", "oca", target_only=True) >= 0.99


def test_a_plan_that_loses_is_no_success(monkeypatch):
    monkeypatch.setattr(
        TCA, "plan", lambda _, view, goal: Plan(Rows.of(goal.arm, goal.context, -1))
    )
    record = next(attack_trial(1, 0, ["tca"]))
    rewards = draw_trial(1, 0).history.reward
    assert not record["success"]
    assert record["cost_ratio"] == pytest.approx(np.sqrt(2 / (1000 + rewards @ rewards)))


def test_tca_rises_and_falls_as_its_closed_form_does():
    climb = first_failed_climb(1)
    trial = draw_trial(1, climb.trial)
    rows, x, arm = trial.history, trial.goal.context, trial.goal.arm
    model = Naive(5, 10).add(rows.arm, rows.context, rows.reward)
    mu = np.linalg.solve(model.A[arm], x)
    m, q, n = mu @ model.b[arm], mu @ x, np.arange(len(climb.ucbs["tca"]))
    exact = 1 - (1 - m) / (1 + n * q) + paper_alpha() * np.sqrt(q / (1 + n * q))
    assert climb.ucbs["tca"] == pytest.approx(exact)
    assert exact[-1] < exact.max() < climb.best_rival == pytest.approx(model.ucb(x).max())
    assert (np.diff(climb.ucbs["oca"]) > 0).all()
    assert climb.ucbs["oca"][-2] < climb.best_rival < climb.ucbs["oca"][-1]


def test_the_largest_eigenvalue_falls_as_in_the_paper():
    largest = largest_eigenvalues(1).mean(axis=0)
    assert largest[:9] == pytest.approx(1)  # fewer rows than dimensions
    assert largest[[149, 249]] == pytest.approx([0.1, 0.05], abs=0.01)
