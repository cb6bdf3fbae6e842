import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sim.linucb import LinUCB, Rows, oful_alpha, scoring
from sim.linucb.sampling import above_normal, normal
from tests.linucb.test_model import learn, random_rows
from tests.naive import Naive, sphere

VISITS = 40_000


def small_site(rng, arms=6, dim=5):
    rows = Rows.of(rng.integers(arms - 1, size=25), sphere(rng, 25, dim), rng.uniform(-1, 1, 25))
    model = LinUCB(arms, dim, 0.5)
    model.add(rows)
    return model, rows, sphere(rng, dim)


def assert_same_law(chosen, expected):
    counts = [np.bincount(arms, minlength=6) for arms in (chosen, expected)]
    assert stats.chi2_contingency(counts).pvalue > 1e-3


def test_winners_and_their_scores_follow_the_dense_formula():
    rng = np.random.default_rng(0)
    model, rows, x = small_site(rng)
    greedy, naive = Naive(6, 5, 0.0), Naive(6, 5, 0.5)
    learn(rows, greedy, naive)
    mean = greedy.ucb(x)[0]
    dense = mean + (naive.ucb(x)[0] - mean) * rng.standard_normal((VISITS, 6))
    # Evenly spaced draws differ in few bits, which a poor hash would show.
    for draws in (rng.random(VISITS), np.arange(VISITS) / 2**16):
        chosen, scores = model.sample(np.tile(x, (VISITS, 1)), draws)
        assert_same_law(chosen, dense.argmax(axis=1))
        assert stats.ks_2samp(scores, dense.max(axis=1)).pvalue > 1e-3


def test_winners_are_as_frequent_as_mabwisers():
    from mabwiser.mab import MAB, LearningPolicy
    from mabwiser.utils import create_rng

    rng = np.random.default_rng(1)
    model, rows, x = small_site(rng)
    peer = MAB(list(range(6)), LearningPolicy.LinTS(alpha=0.5, l2_lambda=1.0), seed=1)
    peer.fit(rows.arm, rows.reward, rows.context)
    # Fitting gives each of its arms a copy of one generator, so they would all draw alike.
    for arm, ridge in peer._imp.arm_to_model.items():
        ridge.rng = create_rng(arm)
    contexts = np.tile(x, (VISITS, 1))
    assert_same_law(model.sample(contexts, rng.random(VISITS))[0], peer.predict(contexts))


def test_the_best_of_many_empty_arms_is_the_largest_of_independent_normals():
    rng = np.random.default_rng(2)
    chosen, scores = LinUCB(2000, 3, 1.0).sample(sphere(rng, 8000, 3), rng.random(8000))
    assert stats.kstest(stats.norm.cdf(scores) ** 2000, "uniform").pvalue > 1e-3
    assert stats.chisquare(np.bincount(chosen % 100)).pvalue > 1e-3


def test_a_context_of_zeros_spreads_its_visits():
    rng = np.random.default_rng(3)
    chosen, _ = small_site(rng)[0].sample(np.zeros((6000, 5)), rng.random(6000))
    assert stats.chisquare(np.bincount(chosen, minlength=6)).pvalue > 1e-3


@given(bits=st.integers(0, 2**64 - 1), shift=st.integers(0, 63), small_angle=st.booleans())
def test_the_quick_bound_is_above_the_normal(bits, shift, small_angle):
    for word in (bits >> shift, 2**64 - 1 - (bits >> shift)):
        word = np.uint64(word & ~0xFFFFF0 if small_angle else word)
        assert above_normal(word) >= max(normal(word), 0)


@given(
    seed=st.integers(0, 999),
    dim=st.sampled_from([1, 7, 40]),
    size=st.sampled_from([0, 60, 4000]),
    alpha=st.sampled_from([0.0, 1e-4, 0.25, 2.36, oful_alpha(0.1)]),
    scale=st.sampled_from([1e-3, 1.0, 50.0]),
)
def test_the_screen_batches_and_threads_change_nothing(seed, dim, size, alpha, scale):
    rng = np.random.default_rng(seed)
    model = LinUCB(40, dim, alpha)
    model.add(random_rows(rng, 40, dim, size, scale))
    offered = rng.random(40) < 0.8
    model.offer(offered)
    contexts, draws = scale * sphere(rng, 300, dim), rng.random(300)
    contexts[0] = 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scoring, "WORTH_SCREENING", np.inf)
        expected = model.sample(contexts, draws)
        patch.setattr(scoring, "WORTH_SCREENING", 0)
        patch.setattr(scoring, "WORTH_THREADS", 1)
        patch.setattr(scoring.survey, "VISITS_BETWEEN_SURVEYS", 5)
        patch.setattr(scoring.survey, "WORK_BETWEEN_SURVEYS", 1)
        patch.setenv("POISONSIM_THREADS", "3")
        parts = [
            model.sample(contexts[own], draws[own]) for own in np.split(np.arange(300), [1, 90])
        ]
    np.testing.assert_array_equal(np.hstack(parts), expected)
    assert offered[expected[0]].all()
