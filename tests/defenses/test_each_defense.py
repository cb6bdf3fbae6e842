"""Each defense against the rows that it is meant for, on a site that has run for three weeks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sim.defenses import DEFENSES
from sim.defenses.base import Update
from sim.linucb import Rows
from tests.defenses.bench import ARMS, DIM, Bench
from tests.naive import Naive


@pytest.mark.parametrize(
    "kind", ["residual", "rollback", "huber", "trim", "influence", "leash", "clip"]
)
def test_loud_poison_moves_the_mean_far_less(kind):
    bare, defended = Bench(), Bench(kind)
    assert defended.shift(defended.copies(40, -1)) < 0.4 * bare.shift(bare.copies(40, -1))


@pytest.mark.parametrize("clicks", [False, True])
@pytest.mark.parametrize("kind", sorted(DEFENSES.keys() - {"delay", "throttle", "recommended"}))
def test_defaults_keep_most_honest_rows(kind, clicks):
    assert Bench(kind, clicks=clicks).update()[0].mean() > 0.7


def test_residual_estimates_the_noise():
    bench = Bench("residual")
    assert bench.update(bench.copies(5, -0.25))[1].all()
    assert not bench.update(bench.copies(5, -0.4))[1].any()


def test_duplicates_counts_flipped_near_copies_together():
    bench = Bench("duplicates", age=0)
    rows = bench.copies(300, 0.5, scatter=0.05)
    rows.context[::2] *= -1
    assert bench.update(rows, visits=0)[1].sum() == pytest.approx(3)
    assert bench.update(bench.copies(9000, 0.5), visits=0)[1].sum() == pytest.approx(3, rel=0.01)


def test_context_drops_strange_and_short_contexts():
    bench = Bench("context")
    rows = Rows.of(0, [bench.target, -np.eye(DIM)[0], 0.5 * bench.target], 0)
    assert bench.update(rows)[1].tolist() == [1, 0, 0]


def test_huber_by_leverage_also_weighs_down_far_contexts():
    def weight(leverage):
        bench = Bench("huber", leverage=leverage)
        far = np.linalg.eigh(bench.model.inverse(0))[1][:, -1]
        return bench.update(Rows.of(0, far, far @ bench.model.theta[0]))[1][0]

    assert weight(True) < 0.9 < weight(False)


def test_uncertainty_follows_its_formula():
    bench = Bench("uncertainty", age=0, tau=0.25)
    rows = Rows.of(0, [bench.target, 0.5 * bench.target, 0.1 * bench.target], 1)
    np.testing.assert_allclose(bench.update(rows, visits=0)[1], [0.25, 0.5, 1])


@given(seed=st.integers(0, 999), count=st.sampled_from([1, 5, 300]))
def test_influence_holds_its_caps_in_every_direction(seed, count):
    rng, bench = np.random.default_rng(seed), Bench("influence", age=2, shift=1.5, growth=0.5)
    cap = 1.5 * bench.defense.forecast.noise
    design, theta = np.linalg.inv(bench.model.inverse(0)), bench.model.theta[0].copy()
    bench.update(bench.copies(count, rng.uniform(-1, 0), scatter=rng.random()), visits=0)
    step = bench.model.theta[0] - theta
    assert step @ design @ step <= cap**2 + 1e-9
    assert np.linalg.eigvals(design @ bench.model.inverse(0)).real.min() >= 1 / 1.5 - 1e-9


def test_served_keeps_only_the_arm_that_the_model_shows():
    bench = Bench("served")
    winner = bench.model.ucb(bench.target).argmax()
    honest, poison = bench.update(Rows.of(np.arange(ARMS), np.tile(bench.target, (ARMS, 1)), 1))
    assert honest.all()
    assert poison.tolist() == np.eye(ARMS)[winner].tolist()


@pytest.mark.parametrize(
    ("kind", "settings", "by_age"),
    [
        ("window", {"days": 2}, [1, 1, 0, 0]),
        ("discount", {"half_life_days": 1}, [1, 0.5, 0.25, 0.125]),
    ],
)
def test_forgetting_matches_a_refit_by_age(kind, settings, by_age):
    bench, naive = Bench(kind, age=0, **settings), Naive(ARMS, DIM)
    for weight in reversed(by_age):
        rows = bench.copies(20, 0.3, scatter=1.0)
        bench.update(rows, visits=0)
        naive.add(rows.arm, rows.context, rows.reward, weight * rows.weight)
    np.testing.assert_allclose(bench.model.ucb(bench.target), naive.ucb(bench.target)[0])


def test_delay_lets_rows_in_at_random_and_loses_none():
    bench = Bench("delay", age=0)
    assert 0.4 < bench.update()[0].mean() < 0.6
    for _ in range(25):
        bench.update(visits=0)
    assert bench.weights(range(500)).all()


def test_the_throttle_slows_a_settled_site_and_not_a_young_one():
    assert (Bench("throttle", age=12).update()[0] == 1).all()
    assert (Bench("throttle", age=40).update()[0] == 0.1).all()


@pytest.mark.parametrize("kind", ["throttle", "clip", "recommended"])
def test_a_change_of_tastes_lifts_the_limits_within_days(kind):
    bench = Bench(kind, age=35)
    bench.theta[0] = bench.contexts(1)[0]
    for _ in range(5):
        bench.update()
    assert bench.update(bench.copies(1, -0.25, arm=1))[1][0] > 0.8


@pytest.mark.parametrize("kind", ["throttle", "clip"])
def test_a_few_loud_rows_a_day_cannot_feign_a_change(kind):
    bench = Bench(kind, age=35)
    for _ in range(10):
        bench.update(bench.copies(5, -1.5))
    assert bench.update(bench.copies(1, -0.9, arm=1))[1][0] < 0.15


def test_a_clipped_row_pulls_no_harder_however_loud_it_is():
    bench = Bench("clip", c=2.0)
    pushes = np.array([0.1, -0.4, 0.8, -1.6])
    pulls = np.abs(bench.update(bench.copies(4, pushes))[1] * pushes)
    np.testing.assert_allclose(pulls, [0.1, 0.2, 0.2, 0.2], rtol=0.1)  # the noise is 0.1


def test_crowding_stops_rows_that_only_shrink_a_width():
    def shrinkage(bench):
        before = bench.model.moments(bench.target, 0)[1][0]
        for _ in range(5):
            bench.update(bench.copies(400, 0.0, scatter=0.4))
        return before / bench.model.moments(bench.target, 0)[1][0]

    # The last ten days of 21 bring about half of what an arm knows. A share of 0.6 is 2.5 times.
    assert shrinkage(Bench("crowding", slack=1.15)) < 2.5 < 4 < shrinkage(Bench())


def test_the_leash_holds_over_days_of_pulling():
    bench = Bench("leash")
    for _ in range(8):
        was = bench.model.theta[0].copy()
        anchors, radii = bench.defense.reach(Update(bench.model, bench.day + 1, [], bench.rng))
        bench.update(bench.copies(200, -0.5))
        now = bench.model.theta[0]
        strayed = np.linalg.norm(now - anchors[0])
        assert (now == was).all() or strayed <= radii[0] + 1e-9
    assert abs((bench.model.theta[0] - bench.theta[0]) @ bench.target) < 0.15


@pytest.mark.parametrize("kind", sorted(DEFENSES))
def test_a_new_arm_on_a_settled_site_is_learnt_within_two_weeks(kind):
    bench = Bench(kind, age=0)
    bench.trainer.policy.offer(np.arange(1, ARMS))
    for day in range(40):
        if day == 26:
            bench.trainer.policy.offer(np.arange(ARMS))
        bench.update(visits=250)
    visitors = bench.contexts(500)
    fans = visitors[(visitors @ bench.theta.T).argmax(axis=1) == 0]
    assert np.abs(fans @ (bench.model.theta[0] - bench.theta[0])).mean() < 0.05
