import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sim.core.arrays import unit
from sim.linucb import LinUCB, Rows, oful_alpha, scoring, survey
from sim.linucb.screen import FLAT, SHAPED
from tests.linucb.test_model import assert_same_choices, learn
from tests.naive import Naive


@pytest.fixture(autouse=True, scope="module")
def _survey_and_reorder_small_sites():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(survey, "VISITS_BETWEEN_SURVEYS", 8)
        patch.setattr(survey, "WORK_BETWEEN_SURVEYS", 1)
        patch.setattr(survey, "VISITS_WORTH_REORDERING", 6)
        yield


def visitors(rng, count, dim, decay=0.35):
    normal = rng.standard_normal((count, dim)) * np.arange(1, dim + 1) ** -decay
    return unit(normal + 3 * np.eye(dim)[0])


def history(rng, size, dim, decay=0.35, weight=30.0):
    arms = (12 * rng.random(size) ** 2).astype(int)
    return Rows.of(arms, visitors(rng, size, dim, decay), rng.uniform(0, 0.1, size), weight)


@given(
    seed=st.integers(0, 999),
    dim=st.sampled_from([2, 17, 40, 64]),
    decay=st.sampled_from([0.0, 0.35, 4.0]),
    weight=st.sampled_from([1.0, 30.0]),
    alpha=st.sampled_from([0.25, 2.36, "oful"]),
)
def test_choices_stay_those_of_the_dense_formula(seed, dim, decay, weight, alpha):
    rng = np.random.default_rng(seed)
    model = LinUCB(12, dim, oful_alpha(0.1) if alpha == "oful" else alpha)
    naive = Naive(12, dim, alpha, 0.1 if alpha == "oful" else None)
    for size, visits in ((2000, 600), (0, 170), (30, 170), (0, 400), (300, 600)):
        learn(history(rng, size, dim, decay, weight), model, naive)
        contexts = visitors(rng, visits, dim, decay)
        contexts[::3] = unit(rng.standard_normal(contexts[::3].shape))  # unlike any row so far
        assert_same_choices(model, naive, contexts, rng, 1e-9)


@pytest.mark.parametrize("weight", [1.0, 30.0])
def test_gaps_far_below_float32_are_decided_rightly(weight):
    rng = np.random.default_rng(0)
    model, naive, rows = LinUCB(12, 40), Naive(12, 40), visitors(rng, 90, 40)
    for arm in range(12):
        learn(Rows.of(arm, rows + 3e-8 * rng.standard_normal(rows.shape), 0, weight), model, naive)
    assert_same_choices(model, naive, visitors(rng, 2000, 40), rng, 1e-13)
    assert not model._screen.triangle.any()
    assert (model._screen.limits[:, SHAPED] > 0).all() == (weight > 1)


def test_a_ceiling_is_dropped_when_its_arm_loses_rows():
    rng = np.random.default_rng(1)
    model, naive, rows = LinUCB(12, 20), Naive(12, 20), history(rng, 2000, 20)
    learn(rows, model, naive)
    contexts = visitors(rng, 200, 20)
    model.choose(contexts)
    with model.supposing(history(rng, 2000, 20, weight=900.0)):
        model.choose(visitors(rng, 3000, 20))
    assert_same_choices(model, naive, contexts, rng)
    model.choose(visitors(rng, 3000, 20))
    kept, naive = rows[(rows.arm > 0) | (np.arange(2000) < 90)], Naive(12, 20)
    model.reset(np.array([0]))
    model.add(kept[kept.arm == 0])
    assert_same_choices(
        model, naive.add(kept.arm, kept.context, kept.reward, kept.weight), contexts, rng
    )


def test_a_mature_arms_ceiling_is_near_its_variance():
    rng = np.random.default_rng(2)
    model, contexts = LinUCB(12, 32), visitors(rng, 500, 32)
    model.add(history(rng, 12_000, 32))
    model.choose(contexts)
    screen = model._screen
    ceiling = screen.limits[:, [FLAT]] + screen.limits[:, [SHAPED]] * np.vecdot(
        contexts @ screen.shape, contexts
    )
    bound = ceiling - (screen.heads[1::2] @ contexts.T) ** 2
    ratio = bound / np.transpose([model.moments(x)[1] for x in contexts])
    assert ratio.min() >= 1
    assert np.median(ratio) < 2


@given(seed=st.integers(0, 999), dim=st.integers(1, 60), scale=st.sampled_from([1e-12, 1.0, 1e4]))
def test_the_eigenvalue_bound_is_true_and_close(seed, dim, scale):
    roots = np.random.default_rng(seed).standard_normal((3, dim, dim))
    roots[0] = np.eye(dim)
    matrices = scale * roots.mT @ roots
    ratio = survey.above_largest_eigenvalue(matrices) / np.linalg.eigvalsh(matrices)[:, -1]
    assert 1 - 1e-12 < ratio.min() <= ratio.max() < 1.07


def test_choosing_with_no_exploration_reads_no_width():
    rng = np.random.default_rng(3)
    model, naive = LinUCB(12, 40, 0.0), Naive(12, 40, 0.0)
    learn(history(rng, 300, 40), model, naive)
    model.factor[:] = np.nan
    for visits in (2, 900):
        assert_same_choices(model, naive, visitors(rng, visits, 40), rng)
    assert not model._screen.panels.any()


def test_threads_that_share_out_the_arms_choose_alike(monkeypatch):
    rng = np.random.default_rng(4)
    model, naive = LinUCB(12, 40), Naive(12, 40)
    learn(history(rng, 400, 40), model, naive)
    monkeypatch.setattr(scoring, "WORTH_THREADS", 1)
    monkeypatch.setenv("POISONSIM_THREADS", "3")
    assert_same_choices(model, naive, visitors(rng, 50, 40), rng)


def test_ties_among_more_arms_than_there_is_room_for():
    rng = np.random.default_rng(5)
    model, draws = LinUCB(900, 3), rng.random(300)
    model.add(Rows.of(np.arange(900), visitors(rng, 900, 3), 1.0))
    assert model.choose(np.zeros((300, 3)), draws)[0].tolist() == (900 * draws).astype(int).tolist()
