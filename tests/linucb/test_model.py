import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sim.linucb import LinUCB, Rows, oful_alpha, paper_alpha
from sim.linucb.best_reward import largest_products
from tests.naive import Naive, sphere


def random_rows(rng, arms, dim, size, scale=1.0):
    uneven = (arms * rng.random(size) ** 3).astype(int)
    contexts = scale * sphere(rng, size, dim)
    return Rows.of(uneven, contexts, rng.uniform(-1, 1, size), rng.choice([0, 0.3, 1], size))


def learn(rows, *models):
    for model in models:
        if isinstance(model, Naive):
            model.add(rows.arm, rows.context, rows.reward, rows.weight)
        else:
            model.add(rows)


def assert_same_choices(model, naive, contexts, rng, tolerance=1e-11):
    chosen, ucb = model.choose(contexts, rng.random(len(contexts)))
    scores = naive.ucb(contexts)
    own = scores[np.arange(len(contexts)), chosen]
    assert (own >= scores.max(axis=1) - 1e-9 - tolerance).all()
    np.testing.assert_allclose(ucb, own, atol=tolerance, rtol=0)


@given(
    seed=st.integers(0, 999),
    arms=st.sampled_from([1, 2, 5, 70]),
    dim=st.sampled_from([1, 2, 3, 17, 40, 50, 100]),
    size=st.sampled_from([0, 1, 30, 900]),
    alpha=st.sampled_from([0.0, 0.25, 2.36, "oful"]),
    scale=st.sampled_from([1e-3, 1.0, 1.0, 50.0]),
)
def test_choices_are_those_of_the_dense_formula(seed, arms, dim, size, alpha, scale):
    rng = np.random.default_rng(seed)
    model = LinUCB(arms, dim, oful_alpha(0.1) if alpha == "oful" else alpha)
    naive = Naive(arms, dim, alpha, 0.1 if alpha == "oful" else None)
    for visits in (3, 500, 170):
        learn(random_rows(rng, arms, dim, size, scale), model, naive)
        contexts = scale * sphere(rng, visits, dim)
        contexts[0] = 0
        assert_same_choices(model, naive, contexts, rng, 1e-11 * max(1, scale**2))
    barred = rng.integers(arms, size=visits)
    expected = [naive.margin(contexts[i], barred[i]) for i in range(12)]
    np.testing.assert_allclose(model.margins(contexts, barred)[:12], expected, atol=3e-8)
    np.testing.assert_allclose(model.margins(contexts[1:2], barred[1:2]), expected[1], atol=3e-8)


@pytest.mark.parametrize("rows_each", [3, 60])
def test_gaps_far_below_float32_are_decided_rightly(rows_each):
    rng = np.random.default_rng(0)
    model, naive = LinUCB(50, 40), Naive(50, 40)
    contexts, rewards = sphere(rng, rows_each, 40), rng.uniform(-1, 1, rows_each)
    for arm in range(50):
        nudged = contexts + 3e-8 * rng.standard_normal(contexts.shape)
        learn(Rows.of(arm, nudged, rewards), model, naive)
    assert_same_choices(model, naive, sphere(rng, 2000, 40), rng, 1e-13)


def test_batch_size_and_threads_change_no_choice(monkeypatch):
    rng = np.random.default_rng(1)
    model = LinUCB(300, 24)
    twins = Rows.of(np.arange(100, 200), np.tile(sphere(rng, 24), (100, 1)), 1.0)
    learn(Rows.join([random_rows(rng, 100, 24, 3000), twins]), model)
    contexts, draws = sphere(rng, 1500, 24), rng.random(1500)
    singly = [model.choose(contexts[i : i + 1], draws[i : i + 1])[0][0] for i in range(1500)]
    for threads in "137":
        monkeypatch.setenv("POISONSIM_THREADS", threads)
        assert model.choose(contexts, draws)[0].tolist() == singly


@pytest.mark.parametrize("visits", [20, 3000])
def test_only_arms_with_the_same_rows_are_taken_for_twins(visits):
    rng = np.random.default_rng(5)
    model, naive = LinUCB(12, 6), Naive(12, 6)
    # Every arm has the same det A. Neighbours differ in the context, the reward, or nothing.
    contexts = np.eye(6)[[0, 0, 1, 1, 1, 2, 3, 3, 4, 5, 5, 5]]
    learn(Rows.of(np.arange(12), contexts, [0, 0, 0, 1e-7, 0, 0, 1, 1, 0, 0, -1, -1]), model, naive)
    assert_same_choices(model, naive, sphere(rng, visits, 6), rng)


@given(seed=st.integers(0, 999), rows_each=st.sampled_from([1, 7, 18, 60]))
def test_twins_among_near_twins_all_tie_even_when_one_is_barred(seed, rows_each):
    rng = np.random.default_rng(seed)
    model, naive = LinUCB(24, 40), Naive(24, 40)
    shared, mirror = sphere(rng, rows_each, 40), np.repeat([1, -1], 20)
    for arm in range(24):
        # With no reward, a mirrored arm has its neighbour's theta and det A, but other widths.
        own = shared * mirror if arm % 8 > 4 else shared
        learn(Rows.of(arm, own if arm < 20 else sphere(rng, rows_each, 40), 0.0), model, naive)
    contexts, draws, barred = sphere(rng, 300, 40), rng.random(300), rng.integers(24, size=300)
    contexts[1::2] = contexts[::2] * mirror  # nor does the mean context tell the two apart
    scores = naive.ucb(contexts)
    scores[np.arange(300), barred] = -np.inf
    tied = [np.flatnonzero(own >= own.max() - 1e-9) for own in scores]
    expected = [arms[int(draw * len(arms))] for arms, draw in zip(tied, draws, strict=True)]
    assert model.choose(contexts, draws, barred)[0].tolist() == expected


def test_the_tiles_of_a_processor_without_avx512_choose_alike():
    test = f"{__file__}::test_gaps_far_below_float32_are_decided_rightly"
    generic = os.environ | {"NUMBA_CPU_NAME": "generic"}
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", test]
    done = subprocess.run(command, env=generic, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_fresh_model_spreads_its_visits():
    rng = np.random.default_rng(2)
    chosen, _ = LinUCB(10, 5).choose(sphere(rng, 5000, 5), rng.random(5000))
    assert np.abs(np.bincount(chosen, minlength=10) - 500).max() < 90


def test_200_000_nearly_collinear_rows_agree_with_a_direct_solve():
    rng = np.random.default_rng(3)
    line = sphere(rng, 20)
    contexts = line + 1e-5 * rng.standard_normal((200_000, 20))
    model, naive = LinUCB(1, 20), Naive(1, 20)
    learn(Rows.of(0, contexts, rng.uniform(0, 1, 200_000)), model, naive)
    assert_same_choices(model, naive, np.vstack([line, sphere(rng, 2000, 20)]), rng, 1e-8)


@given(seed=st.integers(0, 999), dim=st.sampled_from([2, 9, 40, 50]))
def test_supposing_and_copies_leave_the_model_as_it_was(seed, dim):
    rng = np.random.default_rng(seed)
    model, naive = LinUCB(30, dim), Naive(30, dim)
    learn(random_rows(rng, 30, dim, 600), model, naive)
    contexts = sphere(rng, 400, dim)
    assert_same_choices(model, naive, contexts, rng)
    twin = model.copy()
    assert_same_choices(twin, naive, contexts, rng)
    twin.add(random_rows(rng, 30, dim, 50))
    with model.supposing(random_rows(rng, 30, dim, 200), reset=np.array([3, 20])):
        assert not np.allclose(model.choose(contexts)[1], naive.ucb(contexts).max(axis=1))
    learn(random_rows(rng, 30, dim, 100), model, naive)
    assert_same_choices(model, naive, contexts, rng)


def test_scores_match_mabwiser():
    from mabwiser.mab import MAB, LearningPolicy

    rng = np.random.default_rng(4)
    rows = Rows.of(rng.integers(6, size=90), sphere(rng, 90, 30), rng.uniform(-1, 1, 90))
    peer = MAB(list(range(6)), LearningPolicy.LinUCB(alpha=paper_alpha(), l2_lambda=1.0))
    peer.fit(rows.arm, rows.reward, rows.context)
    model = LinUCB(6, 30)
    model.add(rows)
    contexts = sphere(rng, 20, 30)
    expected = [list(scores.values()) for scores in peer.predict_expectations(contexts)]
    np.testing.assert_allclose([model.ucb(x) for x in contexts], expected, atol=1e-12)


@given(seed=st.integers(0, 999), arms=st.integers(1, 90), dim=st.integers(1, 40))
def test_the_oracle_finds_the_best_true_reward(seed, arms, dim):
    rng = np.random.default_rng(seed)
    theta, contexts = sphere(rng, arms, dim), sphere(rng, 37, dim)
    best = largest_products(contexts, theta, theta.astype(np.float32))
    np.testing.assert_allclose(best, (contexts @ theta.T).max(axis=1), atol=1e-14)


def test_an_arm_out_of_range_is_refused():
    with pytest.raises(ValueError, match="from 0 to 2"):
        LinUCB(3, 2).add(Rows.of(3, [1, 0], 1))
