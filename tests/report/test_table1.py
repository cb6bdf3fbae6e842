import pytest
from scipy import stats

import sim
from sim.report.table1 import table1
from storage.query import Runs
from tests.small import records


def test_the_intervals_are_scipys(tmp_path):
    sim.reproduce(tmp_path, trials=4, only="synthetic")
    with Runs(tmp_path) as runs:
        printed = table1(runs)
    trials = records(tmp_path, "FROM trials WHERE method = 'tca'")
    for alone in (False, True):
        won = sum(one["success"] for one in trials if one["target_only"] == alone)
        low, high = stats.binomtest(won, 4).proportion_ci(method="wilson")
        assert f"{won / 4:.1%} [{100 * low:.1f}, {100 * high:.1f}]" in printed
    costs = [one["cost_ratio_all_arms"] for one in trials if not one["target_only"]]
    low, high = stats.ttest_1samp(costs, 0).confidence_interval()
    (row,) = records(tmp_path, "FROM trial_scores WHERE method = 'tca' AND NOT target_only")
    assert (row["cost_low"], row["cost_high"]) == pytest.approx((max(low, 0), high))
    assert f"[{100 * max(low, 0):.1f}, {100 * high:.1f}]" in printed
