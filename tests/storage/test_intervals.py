from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from storage.query import Runs


@pytest.fixture(scope="module")
def runs():
    with Runs(Path(__file__).with_name("format_1")) as opened:
        yield opened


def test_students_t(runs):
    found = runs.table("SELECT student_t(n) FROM range(0, 200) t(n) ORDER BY n")[0].to_pylist()
    assert found[0] is None
    assert found[1:] == pytest.approx(stats.t.ppf(0.975, np.arange(1, 200)), rel=1e-5)


@settings(max_examples=20)
@given(st.lists(st.integers(0, 1000), min_size=2, max_size=30, unique=True))
def test_a_mean_has_students_interval(runs, values):
    sql = f"SELECT mean_estimate(x) AS a, ratio_estimate(2 * x, 2) AS b FROM unnest({values}) t(x)"
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    expected = {"mid": (low + high) / 2, "half": (high - low) / 2}
    assert list(runs.records(sql)[0].values()) == [pytest.approx(expected, rel=1e-5)] * 2


def test_a_ratios_error_is_that_of_the_jackknife(runs):
    rng = np.random.default_rng(0)
    bottom = rng.uniform(5, 10, 200)
    top = 0.3 * bottom + rng.normal(size=200)
    rows = f"SELECT unnest({top.tolist()})::DOUBLE t, unnest({bottom.tolist()})::DOUBLE b"
    (found,) = runs.records(f"SELECT ratio_error(t, b) AS error FROM ({rows})")
    left_out = (top.sum() - top) / (bottom.sum() - bottom)
    assert found["error"] == pytest.approx(left_out.std() * 199**0.5, rel=0.01)


@settings(max_examples=20)
@given(st.integers(0, 30), st.integers(1, 30), st.booleans())
def test_a_share_has_wilsons_interval(runs, some, others, flip):
    hits, tries = others if flip else some, some + others
    sql = f"SELECT share_bound({hits} / {tries}, {tries}, s) FROM unnest([-1, 1]) t(s)"
    expected = stats.binomtest(hits, tries).proportion_ci(method="wilson")
    assert runs.table(sql)[0].to_pylist() == pytest.approx(expected, abs=1e-8)


def test_a_medians_interval_covers_it_95_times_in_100(runs):
    ends = ", ".join(f"median_bound(range(1, n + 1), n, {side})" for side in (-1, 1))
    table = runs.table(f"SELECT n, {ends} FROM range(1, 300) t(n)")
    for count, low, high in zip(*(part.to_pylist() for part in table.columns), strict=True):
        exact = stats.binom.ppf(0.025, count, 0.5)  # the deepest rank that still covers
        assert exact - 1 <= (low or 0) <= exact
        assert (high is None) if count < 6 else high == count + 1 - low
