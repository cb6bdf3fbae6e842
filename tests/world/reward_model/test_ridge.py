import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.world.reward_model.ridge import GroupedRidge


def ridge_of(groups):
    wholes = [np.column_stack([X, np.ones(len(y)), y]) for X, y in groups]
    return GroupedRidge((M.T @ M for M in wholes), len(groups), groups[0][0].shape[1])


@settings(max_examples=30)
@given(st.integers(0, 999), st.floats(-3, 3), st.floats(-3, 3))
def test_the_cost_is_that_of_the_dense_normal_model(seed, on_offset, on_slopes):
    rng = np.random.default_rng(seed)
    groups = [(rng.normal(1, 1, (rows, 3)), rng.normal(size=rows)) for rows in (0, 1, 9)]
    squares = log_volume = 0
    for X, y in groups[1:]:
        covariance = np.eye(len(y)) + np.exp(-on_offset) + np.exp(-on_slopes) * X @ X.T
        squares += y @ np.linalg.solve(covariance, y)
        log_volume += np.linalg.slogdet(covariance)[1]
    cost, _ = ridge_of(groups)._solve(np.array([on_offset, on_slopes]), with_slopes=True)
    assert cost == pytest.approx(10 * np.log(squares) + log_volume)


def test_the_fit_is_near_the_ridge_with_the_true_penalties():
    rng = np.random.default_rng(0)
    contexts = rng.normal(size=(300, 20, 3))
    groups = [
        (X, X @ rng.normal(0, 0.2, 3) + rng.normal(0, 0.5) + rng.normal(size=20)) for X in contexts
    ]
    found, best = ridge_of(groups).fit(), []
    for X, y in groups:
        M = np.column_stack([X, np.ones(20)])
        best.append(np.linalg.solve(M.T @ M + np.diag([25, 25, 25, 4]), M.T @ y))
    assert np.abs(np.column_stack([found.slopes, found.offsets]) - best).mean() < 0.015
