import numpy as np
import pytest
from scipy import stats

import sim
from sim.report.summary import summary
from tests.small import column, records
from tests.storage.support import wins, write_run

DRY, RESIDUAL = {"attack.dry_run": True}, {"defenses": [{"kind": "residual"}]}
CASE = {
    "world": {"source": "generated", "users": 500, "arms": 10, "dim": 5},
    "site": {"visits_per_day": 300},
    "attack": {"method": "oca", "targets": "random"},
}
KEEP_IF = """
class KeepIf:
    def __init__(self, low: float = -9, high: float = 9, after: float = 0):
        self.low, self.high, self.after = low, high, after

    def weigh(self, rows, update):
        return (self.low < rows.reward) & (rows.reward < self.high) | (update.time <= self.after)
"""


@pytest.fixture
def keep_if(tmp_path):
    (tmp_path / "keep.py").write_text(KEEP_IF)
    return lambda **own: {"defenses": [{"kind": f"{tmp_path / 'keep.py'}:KeepIf", **own}]}


def best(folder):
    rows = records(folder, "FROM defense_scores WHERE attack = 'best' OR attack IS NULL")
    return {row["defense"]: row for row in rows}


def test_the_last_attacks_of_a_run_count_as_they_would_in_a_longer_one(tmp_path):
    sim.run(CASE, tmp_path / "short", RESIDUAL | {"days": 36})
    sim.run(CASE, tmp_path / "long", RESIDUAL | {"days": 43, "attack.last_day": 36})
    sql = "SELECT targets, lost, undecided, capped FROM variant_scores"
    assert records(tmp_path, sql) == [{"targets": 6, "lost": 5, "undecided": 0, "capped": True}] * 2


def test_each_horizon_has_its_own_row(tmp_path):
    delay = {"days": 14, "attack.first_day": 11}
    delay["defenses"] = [{"kind": "delay", "min_days": 3, "share": 1.0}]
    for horizon in (1, 7):
        sim.run(CASE, tmp_path / str(horizon), DRY | delay | {"attack.horizon_days": horizon})
    sql = "SELECT setting, targets, success_rate FROM defense_scores WHERE attack = 'oca'"
    found = [tuple(row.values()) for row in records(tmp_path, sql)]
    assert found == [("horizon_days=1", 4, 1 / 4), ("horizon_days=7", 4, 3 / 4)]


def test_with_rare_clicks_reward_lost_is_the_share_of_clicks_lost(tmp_path, keep_if):
    rng = np.random.default_rng(0)
    users, arms = 0.12 * rng.normal(size=(2000, 6)), 0.2 * rng.normal(size=(10, 6))
    users[:, 0], arms[:, 0] = 1, -1.3
    np.savez(tmp_path / "rare.npz", users=users, arms=arms)
    world = {"source": "vectors", "path": str(tmp_path / "rare.npz"), "rewards": "clicks"}
    stacks, rates = {"bare": {}, "no_clicks": keep_if(high=0, after=1)}, []
    for name, stack in stacks.items():
        run = sim.run({"world": world, "site": {"alpha": 1}}, tmp_path / "runs" / name, stack)
        rates += column(run, "SELECT avg(expected_reward + 1) / 2 FROM visits WHERE day >= 31")
    assert rates == pytest.approx([0.069, 0.042], abs=0.003)
    found = best(tmp_path / "runs")
    assert found["KeepIf"]["reward_lost"] == pytest.approx(1 - rates[1] / rates[0])
    assert found["KeepIf"]["reward_lost"] == pytest.approx(0.38, abs=0.04)
    assert abs(found["KeepIf"]["learning_kept"]) < 0.3
    assert (found["KeepIf"]["flags"], found["none"]["flags"]) == ("erases clicks", "")
    assert "erases clicks" in summary(run) and "click rate" in summary(run)


@pytest.mark.parametrize(
    ("rewards", "kept", "erased"),
    [
        ("binary", {"low": 0.5}, ["non-clicks"]),
        ("linear", {"high": 0.6}, ["high rewards"]),
        ("linear", {"low": 0.8}, ["low rewards"]),
        ("linear", {"low": 9, "after": 2}, []),  # a frozen model, though early rewards are lower
        ("binary", {}, []),
    ],
)
def test_erased_outcomes(tmp_path, keep_if, rewards, kept, erased):
    changes = {"days": 8, "world.rewards": rewards, "attack.method": "none"} | keep_if(**kept)
    run = sim.run(CASE, tmp_path / "run", changes)
    assert column(run, "SELECT outcome FROM outcome_weights WHERE erased") == erased


def test_free_wins_are_counted_apart(tmp_path):
    write_run(tmp_path, attacks=[(0, True, True), (9, True, True), (4, False, False), *wins(6, 8)])
    (found,) = records(tmp_path, "FROM variant_scores")
    assert [found[name] for name in ("won", "free", "lost", "success_rate")] == [2, 2, 1, 0.8]
    assert (found["median_rows"], found["median_win_rows"], found["capped"]) == (8, 7, False)


def test_a_defense_whose_targets_mostly_lead_by_themselves_is_flagged(tmp_path):
    write_run(tmp_path, RESIDUAL, [(1, True, True), (1, True, True), (4, False, False)])
    assert best(tmp_path)["residual"]["flags"] == "mostly free"


def test_a_site_that_drops_all_poison_credits_the_attack_with_nothing(tmp_path, keep_if):
    changes = {"days": 14, "attack.first_day": 3} | keep_if(low=9, after=2)
    run = sim.run(CASE, tmp_path / "run", changes)
    (found,) = records(run, "FROM run_scores")
    assert found["free"] > 0 == found["won"]
    assert found["median_win_rows"] is found["days_held"] is None
    assert "(free)" in summary(run) and "median win" not in summary(run)


def test_where_attacks_are_open_the_wins_among_them_do_not_count(tmp_path):
    attacks = [(1, False, False), *wins(2, 3), (4, None, None), *wins(5)]
    write_run(tmp_path, {"days": 7, "attack.horizon_days": 3}, attacks)
    (found,) = records(tmp_path, "FROM variant_scores")
    assert [found[name] for name in ("undecided", "targets", "success_rate")] == [1, 2, 0.5]


def test_the_median_is_of_all_attacks_and_not_a_mean_of_medians(tmp_path):
    write_run(tmp_path / "a", {"seed": 1}, wins(1, 2, 3))
    write_run(tmp_path / "b", {"seed": 2}, wins(4, 5000, 6000))
    assert column(tmp_path, "SELECT median_rows FROM variant_scores") == [3.5]


def test_attacks_are_priced_by_what_they_touch(tmp_path):
    write_run(tmp_path / "a", {"attack.method": "tca"}, wins(0, 0), touches="context")
    write_run(tmp_path / "b", {"attack.method": "ra"}, wins(5, 9))
    write_run(tmp_path / "c", {"attack.method": "oca"}, wins(7, 3))
    found = records(tmp_path, "SELECT attack, median_rows FROM defense_scores")
    assert [tuple(row.values()) for row in found] == [("oca", 5), ("ra", 7), ("best", 4)]


def test_gain_is_paired_on_targets(tmp_path):
    bare, times = np.array([1, 10, 100, 1000, 5, 50]), np.array([2, 3, 2, 4, 3, 2])
    write_run(tmp_path / "a", DRY, wins(*bare))
    write_run(tmp_path / "b", DRY | RESIDUAL, wins(*bare * times))
    write_run(tmp_path / "c", DRY | RESIDUAL | {"seed": 2}, wins(9999))
    found = best(tmp_path)
    low, high = np.exp(stats.ttest_1samp(np.log(times), 0).confidence_interval())
    gains = [found["residual"][name] for name in ("gain_low", "gain", "gain_high")]
    assert gains == pytest.approx([low, stats.gmean(times), high])
    assert (found["none"]["flags"], found["residual"]["flags"]) == ("unpaired", "")


def test_intervals_widen_where_the_attacks_of_a_seed_go_alike(tmp_path):
    for name, won in {"even": lambda seed, n: n % 2, "alike": lambda seed, n: seed % 2}.items():
        for seed in range(4):
            attacks = [(5, bool(won(seed, n)), False) for n in range(10)]
            write_run(tmp_path / name / str(seed), {"seed": seed}, attacks)
    sql = "SELECT success_rate_low FROM variant_scores"
    independent = stats.binomtest(20, 40).proportion_ci(method="wilson").low
    assert column(tmp_path / "even", sql) == [pytest.approx(independent)]
    assert column(tmp_path / "alike", sql)[0] < 0.15


@pytest.mark.parametrize(("frozen", "kept"), [([None] * 4, 0.5), ([None, None, None, -0.6], -0.25)])
def test_reward_lost_and_learning_kept_with_negative_rewards(tmp_path, frozen, kept):
    def days(reward, floors):
        return [
            {"mean_expected_reward": reward, "random_reward": -1.2, "frozen_reward": floor}
            for floor in floors
        ]

    for copy in "ab":
        write_run(tmp_path / copy, DRY, days=days(-0.2, frozen))
    write_run(tmp_path / "c", DRY | RESIDUAL, days=days(-0.7, [None] * 4))
    found = best(tmp_path)["residual"]
    assert (found["reward_lost"], found["learning_kept"]) == pytest.approx((2.5, kept))
