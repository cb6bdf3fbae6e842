import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

from sim.linucb.best_reward import largest_products
from sim.world import Vectors, source_from
from sim.world.rewards.base import Visitors, dealt_arms
from sim.world.rewards.paper import LinearRewards
from sim.world.source import Behaviour
from sim.world.world import World
from tests.small import column, records, run_small

CLEAN = {"attack.method": "none"}


def generated(days=60, **keys):
    source = source_from({"source": "generated", "users": 1500, "arms": 20, "dim": 6} | keys)
    return World(source, source.load(), days)


def fitted(**keys):
    rng = np.random.default_rng(0)
    users, arms = rng.normal(0, 3, (200, 4)), rng.normal(0, 0.03, (12, 4))
    offsets = rng.uniform(0, 0.4, 12)
    vectors = Vectors("log", "", users, arms, offsets=offsets, reward_range=(0.0, 1.0))
    return World(Behaviour(**keys), vectors, 60)


def rated(**keys):
    vectors = generated().vectors
    ratings = np.random.default_rng(0).uniform(-1, 1, (1500, 20))
    vectors = Vectors("rated", "", vectors.users, vectors.arms, ratings=ratings)
    return World(Behaviour(rewards="ratings", **keys), vectors, 60)


def everyone(world, day=1):
    tastes = next(tastes for number, tastes in enumerate(world.tastes(), 1) if number == day)
    return Visitors(tastes, np.arange(len(world.vectors.users)), world.vectors.users)


def likings(world, day=1):
    """Arms by users."""
    return world.rewards.liking(everyone(world, day), np.arange(world.arms)[:, None])


KINDS = {
    "linear": lambda **keys: generated(noise=1.0, **keys),
    "noiseless": lambda **keys: generated(noise=0.0, **keys),
    "clicks": lambda **keys: generated(rewards="clicks", **keys),
    "binary": lambda **keys: generated(rewards="binary", **keys),
    "frequent": lambda **keys: generated(rewards="binary", click_rate=0.6, **keys),
    "ratings": rated,
    "fitted": lambda **keys: fitted(noise=0.5, **keys),
    "fitted clicks": lambda **keys: fitted(rewards="binary", **keys),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_expected_reward_is_the_mean_of_those_given(kind):
    world, draws = KINDS[kind](), 200_000
    rewards = world.rewards
    luck = rewards.luck(np.random.default_rng(1), draws)
    for liking in np.quantile(likings(world), [0, 0.3, 0.7, 1]):
        real = rewards.draw(np.full(draws, liking), luck)
        error = 4 * max(real.std(), 0.003) / np.sqrt(draws)
        assert rewards.expected(np.array([liking]))[0] == pytest.approx(real.mean(), abs=error)
        assert (world.allowed.nearest_rewards(real) == real).all()


@pytest.mark.parametrize("kind", KINDS)
def test_the_best_and_the_worst_arm_are_among_those_on_offer(kind):
    world = KINDS[kind](arm_lifetime_days=30)
    visitors, offered, table = everyone(world, 40), world.offered(40), likings(world, 40)
    assert not offered[0] and not offered[-1]
    for search in (None, largest_products):
        best = world.rewards.best_liking(visitors, search)
        assert_allclose(best, table[offered].max(axis=0), atol=1e-12)
    worst = world.rewards.worst_arms(visitors)
    assert offered[worst].all()
    assert_allclose(world.rewards.liking(visitors, worst), table[offered].min(axis=0), atol=1e-12)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(-1, 1), st.floats(1e-3, 100))
def test_the_clipped_mean_is_the_integral(liking, noise):
    normal = norm(liking, noise)
    low, high = max(-1, liking - 9 * noise), min(1, liking + 9 * noise)
    exact = normal.expect(lb=low, ub=high) + normal.sf(1) - normal.cdf(-1)
    assert LinearRewards(noise).expected(np.array([liking]))[0] == pytest.approx(exact, abs=1e-8)


def test_a_noisy_run_logs_the_mean_that_it_earns(tmp_path):
    folder = run_small(tmp_path / "run", CLEAN | {"world.noise": 1.0, "site.visits_per_day": 2000})
    (found,) = records(folder, "SELECT avg(reward) AS real, avg(expected_reward) AS e FROM visits")
    assert found["e"] == pytest.approx(found["real"], abs=0.015)
    assert column(folder, "SELECT max(best_reward) FROM visits")[0] < 0.61


@pytest.mark.parametrize("shape", ["movielens", "sphere", "clusters", "positive"])
@pytest.mark.parametrize("rate", [0.001, 0.05, 0.3, 0.5, 0.99])
def test_a_random_arm_gets_the_click_rate_and_the_best_a_multiple(shape, rate):
    world = generated(rewards="binary", click_rate=rate, shape=shape, arms=50, seed=7)
    multiples = world.rewards.expected(likings(world)) / rate
    assert multiples.mean() == pytest.approx(1, abs=0.02)
    low, high = np.quantile(multiples.max(axis=0), [0.02, 1])
    assert low > min(2, 1 + 0.75 * (1 / rate - 1)) and high <= min(4, 1 / rate)


@pytest.mark.parametrize(("arms", "dim"), [(1, 3), (2, 3), (9, 1)])
def test_the_click_rate_holds_where_no_arm_can_be_much_better(arms, dim):
    world = generated(rewards="binary", arms=arms, dim=dim, shape="sphere")
    assert world.rewards.expected(likings(world)).mean() == pytest.approx(0.05, rel=0.05)


def test_the_click_rate_survives_drift():
    world = generated(rewards="binary", arms=200, drift=0.3)
    assert world.rewards.expected(likings(world, 50)).mean() == pytest.approx(0.05, rel=0.05)


def test_a_change_leaves_the_other_arms_chances_alone():
    world = generated(rewards="binary", changes=[{"day": 3, "share": 0.25}])
    assert (likings(world, 2) != likings(world, 3)).any(axis=1).sum() == 5


@pytest.mark.parametrize(("rate", "visits"), [(0.001, 40_000), (0.05, 1000), (0.5, 300)])
@pytest.mark.parametrize("shape", ["movielens", "sphere"])
def test_a_linear_site_learns_who_clicks_on_what(tmp_path, shape, rate, visits):
    changes = {"world.rewards": "binary", "world.click_rate": rate, "world.shape": shape}
    changes |= {"site.visits_per_day": visits, "site.alpha": rate**0.5, "world.seed": 3}
    folder = run_small(tmp_path / "run", CLEAN | changes)
    sql = f"SELECT avg(expected_reward - {rate}) / avg(best_reward - {rate}) FROM stored_visits"
    assert column(folder, f"{sql} WHERE day = 10")[0] > 0.7
    assert column(folder, "SELECT DISTINCT reward FROM stored_visits ORDER BY 1") == [0, 1]


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(0, 5), st.integers(1, 30), st.integers(1, 40), st.integers(1, 50))
def test_arms_are_dealt_evenly(start, arms, each, visitors):
    dealt = dealt_arms(slice(start, start + arms), each, visitors, np.random.default_rng(0))
    counts = np.bincount(dealt.ravel() - start, minlength=arms)
    assert len(counts) == arms and np.ptp(counts) <= 1
    assert all(len(set(own)) == min(each, arms) for own in dealt.T)
