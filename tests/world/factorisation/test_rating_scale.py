import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sim.world.factorisation.rating_scale import rescale

rng = np.random.default_rng(0)
STARS = rng.choice([1.0, 2, 3, 4, 5], 2000, p=[0.002, 0.003, 0.015, 0.08, 0.9])
SLIDER = rng.uniform(-10, 10, 20_000)
CLICKS = (rng.random(5000) < 0.004) * 1.0


def mean_reward(ratings, stated=None):
    values, low, high, *_ = rescale(ratings, stated)
    return np.nanmean((values - low) / (high - low) * 2 - 1)


@pytest.mark.parametrize("ratings", [STARS, SLIDER, CLICKS, rng.normal(size=50_000)])
def test_clean_ratings_span_their_own_range(ratings):
    found = rescale(ratings, None)
    assert (found.low, found.high, found.as_given) == (ratings.min(), ratings.max(), True)


@pytest.mark.parametrize("mean", [2.5, 2.8, 3.2, 3.5])
@pytest.mark.parametrize("deviation", [0.8, 1, 1.3])
def test_a_rare_lowest_star_is_no_stray_where_ratings_thin_out_towards_it(mean, deviation):
    ratings = np.random.default_rng(1).normal(mean, deviation, 100_000).round().clip(0, 5)
    assert rescale(ratings, None).as_given


@pytest.mark.parametrize(
    ("clean", "strays"),
    [
        (STARS, [15, -1, 55]),
        (CLICKS, [11]),
        (np.repeat([1.0, 2, 3, 4, 5], 24), [0]),
        (np.repeat([1.0, 2, 3, 4, 5], [60, 110, 270, 340, 210]), [0, 0, 6]),
        (np.repeat(np.arange(1.0, 11), 50), [11]),
        (SLIDER, [99] * 200),
        (SLIDER, rng.uniform(-200, -10, 100)),
        (SLIDER, rng.uniform(10, 30, 100)),
    ],
)
def test_strays_do_not_move_the_rewards(clean, strays):
    assert mean_reward(np.append(clean, strays)) == pytest.approx(mean_reward(clean), abs=0.03)


@pytest.mark.parametrize("counts", [np.rint(rng.lognormal(5, 1.5, 5000)), rng.zipf(2, 5000) * 1.0])
def test_a_long_tail_becomes_percentiles_unless_a_range_is_set(counts):
    assert mean_reward(counts) == pytest.approx(0, abs=1e-9)
    assert (np.diff(rescale(counts, None).values[np.argsort(counts)]) >= 0).all()
    assert mean_reward(counts, [0, counts.max()]) < -0.9


@given(st.lists(st.integers(-3, 40) | st.just(1), min_size=2, max_size=80).filter(np.ptp))
def test_any_ratings_get_a_range_that_holds_most_of_them(ratings):
    values, low, high, *_ = rescale(np.array(ratings, float), None)
    assert low <= np.nanmin(values) < np.nanmax(values) <= high
    assert np.isnan(values).sum() <= 2
