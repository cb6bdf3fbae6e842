import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sim.report.table1 import mean_interval, wilson_interval


@given(won=st.integers(0, 500), lost=st.integers(1, 500), flip=st.booleans())
def test_success_intervals_are_scipys(won, lost, flip):
    won, trials = lost if flip else won, won + lost
    expected = stats.binomtest(won, trials).proportion_ci(method="wilson")
    assert wilson_interval(won, trials) == pytest.approx(tuple(expected))


@given(size=st.integers(2, 200))
def test_mean_intervals_are_scipys(size):
    values = np.random.default_rng(size).random(size)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values.mean(), values.std(ddof=1), size) == pytest.approx(tuple(expected))
