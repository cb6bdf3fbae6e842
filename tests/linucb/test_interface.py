import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sim.core.errors import InputError
from sim.linucb import LinUCB, Rows, oful_alpha
from tests.linucb.test_model import assert_same_choices, learn, random_rows
from tests.naive import Naive, sphere


@given(
    seed=st.integers(0, 999),
    size=st.sampled_from([0, 20, 900]),
    visits=st.sampled_from([1, 4, 400]),
    share=st.sampled_from([0.0, 0.1, 0.7]),
)
def test_only_arms_on_offer_are_chosen_or_count_as_rivals(seed, size, visits, share):
    rng = np.random.default_rng(seed)
    model, naive = LinUCB(40, 12), Naive(40, 12)
    learn(random_rows(rng, 40, 12, size), model, naive)
    offered = rng.random(40) < share
    offered[rng.integers(40)] = True
    model.offer(offered)
    contexts, arms = sphere(rng, visits, 12), rng.integers(40, size=visits)
    every, each = naive.ucb(contexts), np.arange(visits)
    scores = np.where(offered, every, -np.inf)
    for own in (model, model.copy()):
        chosen, _ = own.choose(contexts, rng.random(visits))
        assert (scores[each, chosen] >= scores.max(axis=1) - 2e-9).all()
        np.testing.assert_allclose(own.ucb(contexts[0]), scores[0], atol=1e-12)
    scores[each, arms] = -np.inf
    expected = every[each, arms] - scores.max(axis=1)
    np.testing.assert_allclose(model.margins(contexts, arms), expected, atol=3e-9)
    model.offer(None)
    assert_same_choices(model, naive, contexts, rng)


def test_a_view_with_another_alpha_follows_its_model():
    rng = np.random.default_rng(0)
    model, greedy, eager = LinUCB(30, 9, 2.0), Naive(30, 9, 0.0), Naive(30, 9, 2.0)
    view, contexts = model.with_alpha(0), sphere(rng, 300, 9)
    for learner in (model, view, model):
        learn(random_rows(rng, 30, 9, 100), learner, greedy, eager)
        for own, naive in ((view, greedy), (model, eager)):
            assert_same_choices(own, naive, contexts, rng)
            np.testing.assert_allclose(own.ucb(contexts[1]), naive.ucb(contexts)[1], atol=1e-12)


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(1)
    model = LinUCB(6, 8, oful_alpha(0.3))
    model.add(random_rows(rng, 6, 8, 25))
    x = sphere(rng, 6, 8)
    for at in (x, x[0]):
        slopes = [(model.ucb(at + h) - model.ucb(at - h)) / 2e-6 for h in 1e-6 * np.eye(8)]
        np.testing.assert_allclose(model.ucb_gradient(at), np.transpose(slopes), atol=1e-8)


def one_row(context=(1.0, 0.0), reward=(1.0,), weight=1.0):
    rows = Rows.of(0, [1, 0], 1)
    rows.context, rows.reward = np.array([context]), np.array(reward)
    rows.weight[:] = weight
    return rows


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.choose([[np.nan, 0]]), "Contexts must be finite"),
        (lambda m: m.choose([[1e200, 0]]), "Contexts must be finite"),
        (lambda m: m.choose([[1, 0], [1]]), "equal length"),
        (lambda m: m.choose(np.ones((2, 2, 2))), "shape"),
        (lambda m: m.choose([[1, 0, 0]]), "3 numbers, not 2"),
        (lambda m: m.choose([[1, 0]], [1.0]), "below 1"),
        (lambda m: m.choose([[1, 0]], [0.1, 0.2]), "one draw for each"),
        (lambda m: m.ucb([np.inf, 0]), "Contexts must be finite"),
        (lambda m: m.ucb([1, 0], [0.5]), "whole numbers"),
        (lambda m: m.ucb([1, 0], [-1]), "from 0 to 2"),
        (lambda m: m.margins([[1, 0]], [0, 1]), "one arm for each"),
        (lambda m: m.add(one_row(context=(np.nan, 0))), "Contexts must be finite"),
        (lambda m: m.add(one_row(reward=(np.inf,))), "Rewards must be finite"),
        (lambda m: m.add(one_row(reward=(1.0, 1.0))), "for each row"),
        (lambda m: m.add(one_row(weight=np.nan)), "Weights must be finite"),
        (lambda m: m.add(one_row(weight=-1)), "negative"),
        (lambda m: m.offer([0, 1, 2]), "True or False"),
        (lambda m: m.offer([False] * 3), "True or False"),
        (lambda m: m.with_alpha(-1), "negative"),
        (lambda m: LinUCB(3, 2, np.nan), "alpha must be finite"),
        (lambda m: LinUCB(0, 2), "at least 1 arm"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, cause):
    model = LinUCB(3, 2, 1.0)
    with pytest.raises(InputError, match=cause):
        call(model)
    assert model.ucb([1, 0]).tolist() == [1, 1, 1]
