"""The shipped policies choose as mabwiser's and contextualbandits' do."""

import numpy as np
import pytest
from contextualbandits import online
from hypothesis import given
from hypothesis import strategies as st
from mabwiser.mab import MAB, LearningPolicy
from mabwiser.utils import create_rng
from scipy import integrate, stats

from sim.linucb import LinUCB, Rows
from sim.policies import shipped_policy
from sim.policies.features import FeatureMap
from sim.policies.thompson import chance_of_highest
from tests.naive import sphere

ARMS, DIM, DRAWS = 5, 4, 20_000
ALL = np.arange(ARMS)
RNG = np.random.default_rng(7)
X, ARM, CLICK = sphere(RNG, 120, DIM), RNG.integers(ARMS, size=120), RNG.integers(2, size=120)
VISITORS = sphere(RNG, 300, DIM)


def trained(name, features, alpha=0.7, epsilon=0.0):
    policy = shipped_policy(name, LinUCB(ARMS, DIM + features.intercept, alpha), epsilon)
    policy.learn(Rows.of(ARM, features.apply(X), CLICK))
    return policy


def mabwiser(learning):
    model = MAB(ALL.tolist(), learning, seed=1)
    model.fit(ARM, CLICK, X)
    # It gives every arm a copy of one generator, so that all would draw the same numbers.
    for arm, ridge in model._imp.arm_to_model.items():
        ridge.rng = create_rng(arm)
    return model


def contextualbandits(kind, features, **settings):
    common = {"fit_intercept": features.intercept, "use_float": False, "beta_prior": None}
    model = kind(ARMS, lambda_=features.ridge, random_state=1, **common, **settings)
    # It penalises an intercept only if an arm's first batch has fewer rows than dimensions.
    first = np.isin(np.arange(len(ARM)), np.unique(ARM, return_index=True)[1])
    for batch in (first, ~first):
        model.partial_fit(X[batch], ARM[batch], CLICK[batch].astype(float))
    return model


def shares(arms):
    return np.bincount(arms, minlength=ARMS) / len(arms)


@pytest.mark.parametrize("ridge", [1.0, 0.1, 7.0])
@pytest.mark.parametrize("name", ["linucb", "greedy"])
def test_choices_without_luck_are_mabwisers(name, ridge):
    features = FeatureMap(ridge)
    theirs = {
        "linucb": LearningPolicy.LinUCB(alpha=0.7, l2_lambda=ridge),
        "greedy": LearningPolicy.LinGreedy(epsilon=0.0, l2_lambda=ridge),
    }[name]
    ours = trained(name, features).choose(features.apply(VISITORS), ALL, RNG.random(300))
    assert ours.tolist() == mabwiser(theirs).predict(VISITORS)


@pytest.mark.parametrize("features", [FeatureMap(1.0, True), FeatureMap(3.0, True), FeatureMap()])
def test_linucb_is_that_of_contextualbandits(features):
    theirs = contextualbandits(online.LinUCB, features, alpha=0.7, method="sm")
    arms, scores = trained("linucb", features).serve(features.apply(VISITORS), np.zeros(300))
    assert np.array_equal(arms, theirs.predict(VISITORS))
    np.testing.assert_allclose(scores, theirs.decision_function(VISITORS).max(axis=1), atol=1e-9)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("thompson", LearningPolicy.LinTS(alpha=0.7, l2_lambda=2.0)),
        ("greedy", LearningPolicy.LinGreedy(epsilon=0.3, l2_lambda=2.0)),
    ],
)
def test_frequencies_and_chances_are_mabwisers(name, theirs):
    features, repeated = FeatureMap(2.0), np.tile(VISITORS[0], (DRAWS, 1))
    policy, seen = trained(name, features, epsilon=0.3), features.apply(repeated)
    chances = [policy.chance(seen[0], arm, ALL) for arm in ALL]
    assert sum(chances) == pytest.approx(1, abs=1e-5) and sorted(chances)[-2] > 0.05
    ours = policy.choose(seen, ALL, np.random.default_rng(1).random(DRAWS))
    np.testing.assert_allclose(shares(ours), chances, atol=0.015)
    np.testing.assert_allclose(shares(mabwiser(theirs).predict(repeated)), chances, atol=0.015)


def test_thompsons_chances_are_the_frequencies_of_contextualbandits():
    features = FeatureMap(1.0, True)
    theirs = contextualbandits(online.LinTS, features, v_sq=0.7, sample_from="ci", method="sm")
    policy, context = trained("thompson", features), features.apply(VISITORS[0])
    chances = [policy.chance(context, arm, ALL) for arm in ALL]
    seen = shares(theirs.predict(np.tile(VISITORS[0], (DRAWS, 1))))
    np.testing.assert_allclose(seen, chances, atol=0.015)


@pytest.mark.parametrize("name", ["linucb", "thompson", "greedy"])
def test_choices_keep_to_the_offer_whatever_the_batch(name):
    policy, offered = trained(name, FeatureMap(), epsilon=0.5), np.array([1, 3])
    draws = np.random.default_rng(2).random(300)
    whole = policy.choose(VISITORS, offered, draws)
    singly = [policy.choose(VISITORS[[i]], offered, draws[[i]])[0] for i in range(300)]
    assert whole.tolist() == singly and set(singly) == {1, 3}
    assert policy.chance(VISITORS[0], 0, offered) == 0 and len(policy.offered) == ARMS


@given(st.integers(0, 10**6), st.sampled_from([1, 3, 40, 2000]))
def test_the_chance_of_the_highest_draw_is_its_integral(seed, rivals):
    rng = np.random.default_rng(seed)
    means, deviations = rng.normal(0, 0.3, rivals), 10 ** rng.uniform(-3, 0, rivals)
    mean, deviation = np.max(means + deviations) + rng.normal(0, 0.3), 10 ** rng.uniform(-3, 0.5)
    levels = np.linspace(-7, 7, 4001 if rivals < 100 else 401)
    below = stats.norm.cdf((mean + deviation * levels[:, None] - means) / deviations).prod(axis=1)
    exact = integrate.trapezoid(stats.norm.pdf(levels) * below, levels)
    assert chance_of_highest(mean, deviation, means, deviations) == pytest.approx(exact, abs=3e-3)
