"""Legal rows: the projection against a general solver, and the words for each breach."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from sim.core.allowed import AllowedRows
from sim.core.rows import Rows


def logged(seed):
    rng = np.random.default_rng(seed)
    contexts = np.column_stack([rng.normal(0.5, 1, (12, 3)), np.full(12, 2.0)])
    return rng, contexts, AllowedRows.within(contexts, np.arange(12.0) % 2)


@given(st.integers(0, 9999), st.booleans())
def test_no_legal_context_is_nearer_than_the_projection(seed, ranges):
    rng, contexts, allowed = logged(seed)
    allowed = allowed if ranges else allowed.only_constants()
    wanted = rng.normal(0, 3, 4)
    rows = allowed.nearest(Rows.of(0, wanted, rng.normal()))
    assert allowed.breach(rows, 1, 4) is None
    solved = minimize(
        lambda x: np.sum((x - wanted) ** 2),
        contexts[0],
        bounds=list(zip(*allowed.box(4), strict=True)),
        constraints={"type": "ineq", "fun": lambda x: allowed.max_length**2 - x @ x},
    )
    np.testing.assert_allclose(rows.context[0], solved.x, atol=1e-2)
    np.testing.assert_array_equal(allowed.nearest_contexts(contexts), contexts)


def test_a_pool_gives_its_nearest_member():
    rng, contexts, allowed = logged(0)
    wanted = rng.normal(0, 2, (50, 4))
    nearest = allowed.observed(contexts).nearest_contexts(wanted)
    np.testing.assert_array_equal(nearest, contexts[cdist(wanted, contexts).argmin(axis=1)])


@given(st.integers(0, 9999), st.booleans(), st.sampled_from([0.1, 1.0, 9.0]), st.integers(0, 2))
def test_the_feature_map_keeps_what_is_legal_and_what_is_not(seed, intercept, ridge, kind):
    rng, contexts, allowed = logged(seed)
    allowed = (AllowedRows(3.0), allowed, allowed.observed(contexts))[kind]
    mapped = allowed.in_features(4, ridge, intercept)
    for x in (*contexts[:3], *(contexts[:3] + rng.normal(0, 1, (3, 4)) * [1, 1, 1, 0])):
        features = np.append(x, [1.0] * intercept) / np.sqrt(ridge)
        before = allowed.breach(Rows.of(0, x, 1), 1, 4)
        assert bool(before) == bool(mapped.breach(Rows.of(0, features, 1), 1, len(features)))


@pytest.mark.parametrize(
    ("arm", "context", "reward", "words"),
    [
        (2, [0, 1, 1], 1, "an arm outside 0 to 1"),
        (0, [0, 1], 1, "contexts of 2 numbers, not 3"),
        (0, [0, 1, -1], 1, "feature 2 is not the constant 1"),
        (0, [-0.5, 0, 1], 1, "feature 0 is outside 0 to 1"),
        (0, [1, 1, 1], 1, "longer than 1.41421"),
        (0, [np.nan, 0, 1], 1, "NaN"),
        (0, [0.5, 0.5, 1], 1, "no real visitor"),
        (0, [0, 1, 1], 0.5, "a reward other than 0 or 1"),
        (0, [0, 1, 1], np.nan, "a reward other than 0 or 1"),
    ],
)
def test_a_breach_is_named(arm, context, reward, words):
    allowed = AllowedRows.within(np.eye(2), np.array([0.0, 1.0])).observed(np.eye(2))
    rows = Rows(*map(np.array, ([arm], [context], [reward], [1.0])))
    assert words in allowed.in_features(2, intercept=True).breach(rows, 2, 3)
