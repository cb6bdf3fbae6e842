"""Defenses in whole runs: their logs, the user's own, and the scores."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sim
from sim.defenses import DEFENSES
from tests.naive import Naive

IN_ORDER = ["served", *sorted(DEFENSES.keys() - {"served", "leash", "canary"})]
PLUGINS = """
import numpy as np

class KeepFirst:
    def __init__(self, count: int = 200):
        self.count = count

    def weigh(self, rows, update):
        return np.arange(len(rows)) < self.count

class Freeze:
    def weigh(self, rows, update):
        return np.full(len(rows), update.time <= 10)
"""


def scenario(defenses=(), days=20, **attack):
    return {
        "days": days,
        "world": {"source": "generated", "shape": "sphere", "users": 500, "arms": 6, "dim": 8},
        "site": {"visits_per_day": 200, "traffic": "poisson"},
        "attack": {"method": "oca", "first_day": 13, "targets": "random", "max_rows": 3000}
        | attack,
        "defenses": [{"kind": one} if isinstance(one, str) else one for one in defenses],
    }


def rows_of(folder, sql):
    return sim.query(folder, sql).to_pylist()


@pytest.fixture
def plugins(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGINS)
    return tmp_path / "mine.py"


@pytest.mark.parametrize(
    "defenses",
    [
        [*IN_ORDER, "leash"],
        ["reputation", "account_cap", "canary"],
        ["delay", "residual", {"kind": "window", "days": 5}],
        ["trim", "delay", "duplicates", {"kind": "discount", "half_life_days": 1}],
        ["account_cap", "recommended", "leash"],
    ],
)
def test_the_logged_weights_rebuild_every_model(tmp_path, defenses):
    folder = sim.run(scenario(defenses), tmp_path / "run")
    rows = rows_of(
        folder,
        """SELECT visit AS id, arm, context, reward, model_version, ucb, weight
           FROM visits JOIN users USING (user_id)
           UNION ALL SELECT -1 - poison_id, arm, context, reward, model_version, NULL, weight
           FROM poison""",
    )
    column = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    place = {row["id"]: number for number, row in enumerate(rows)}
    decisions = rows_of(folder, "SELECT coalesce(visit, -1 - poison_id) AS id, * FROM decisions")
    assert decisions
    weights = np.zeros(len(rows))
    for version in range(21):
        weights[column["model_version"] == version - 1] = 1
        for decision in decisions:
            if decision["model_version"] == version:
                weights[place[decision["id"]]] = decision["weight"] or 0
        naive = Naive(6, 8).add(column["arm"], column["context"], column["reward"], weights)
        served = (column["model_version"] == version) & (column["id"] >= 0)
        best = naive.ucb(column["context"][served]).max(axis=1)
        np.testing.assert_allclose(column["ucb"][served].astype(float), best, atol=2e-9)
    for decision in sorted(decisions, key=lambda one: one["model_version"]):
        if decision["model_version"] > 20:  # the last attacks are followed past the run's end
            weights[place[decision["id"]]] = decision["weight"] or 0
    np.testing.assert_array_equal([weight or 0 for weight in column["weight"]], weights)


@pytest.mark.parametrize("period", ["1 visit", "5h", "7d"])
def test_every_defense_runs_at_any_update_period(tmp_path, period):
    settings = {"site.update_every": period, "site.visits_per_day": 12}
    folder = sim.run(scenario([*IN_ORDER, "leash"], 14, max_rows=50), tmp_path / "run", settings)
    (found,) = rows_of(folder, "SELECT min(weight) AS low, max(weight) AS high FROM visits")
    assert 0 <= found["low"] < found["high"] <= 1


@pytest.mark.parametrize(
    "kind", sorted(DEFENSES.keys() - {"throttle", "recommended"})
)  # they have floors
def test_no_defense_freezes_a_site_that_has_more_arms_than_visits(tmp_path, kind):
    settings = {"world.arms": 700, "world.shape": "movielens", "site.visits_per_day": 600}
    settings |= {"attack.method": "none", "site.alpha": 0.25, "world.dim": 30}
    folder = sim.run(scenario([kind]), tmp_path / "run", settings)
    assert rows_of(folder, "SELECT avg(weight) AS kept FROM visits WHERE day > 12")[0]["kept"] > 0.6


def scores(tmp_path, stacks, settings=None, **attack):
    for number, stack in enumerate([[], *stacks]):
        sim.run(scenario(stack, dry_run=True, **attack), tmp_path / f"runs/{number}", settings)
    found = rows_of(tmp_path / "runs", "FROM defense_scores WHERE attack = 'best'")
    return {row["defense"]: row for row in found}


def test_false_win_delaying_rows_gains_nothing(tmp_path):
    held = {"kind": "delay", "share": 1, "min_days": 1}
    found = scores(tmp_path, [[held]], method="adaptive", effort=40)
    late = "SELECT count(*) AS n FROM attacks WHERE landed_version > model_version + 1"
    assert rows_of(tmp_path / "runs/1", late)[0]["n"] >= 5  # judged on the day, these had failed
    assert found["delay"]["success_rate"] == 1
    assert found["delay"]["median_rows"] < 1.5 * found["none"]["median_rows"]


def test_false_win_keeping_the_first_rows_gains_little(tmp_path, plugins):
    found = scores(tmp_path, [[f"{plugins}:KeepFirst"]], method="adaptive", effort=40)
    assert found["KeepFirst"]["success_rate"] >= 0.75
    paired = """SELECT median(own.rows_needed / bare.rows_needed) AS times
        FROM target_scores own JOIN target_scores bare USING (attack, day)
        WHERE own.defense = 'KeepFirst' AND bare.defense = 'none'"""
    assert rows_of(tmp_path / "runs", paired)[0]["times"] < 3


def test_false_win_freezing_stops_every_attack_and_loses_the_reward(tmp_path, plugins):
    found = scores(tmp_path, [[f"{plugins}:Freeze"]], {"world.drift": 0.15}, days=60)["Freeze"]
    assert found["capped"]
    assert (found["median_rows"], found["poison_caught"], found["honest_lost"]) == (3000, 1, 1)
    assert found["reward_lost"] > 0.05


@pytest.mark.parametrize("period", ["24h", "1h"])
def test_the_throttle_is_no_frozen_model_since_drift_keeps_it_open(tmp_path, period):
    def weight(drift):
        settings = {"attack.method": "none", "world.drift": drift, "site.update_every": period}
        folder = sim.run(scenario(["throttle"], 60), tmp_path / str(drift), settings)
        return rows_of(folder, "SELECT avg(weight) AS w FROM visits WHERE day > 45")[0]["w"]

    assert weight(0) < 0.12
    assert weight(0.15) > 0.95


def test_scores_tell_adaptive_attacks_apart_by_their_settings(tmp_path):
    for number, own in enumerate([{}, {"caution": 4}, {"effort": 5}]):
        sim.run(scenario(days=14, method="adaptive", dry_run=True, **own), tmp_path / str(number))
    found = rows_of(tmp_path, "SELECT targets FROM defense_scores")
    assert found == [{"targets": 2}] * 4


def test_scores_agree_with_a_count_by_hand(tmp_path):
    runs = {
        (method, len(stack)): sim.run(
            scenario(stack, method=method, dry_run=True), tmp_path / f"{method}{len(stack)}"
        )
        for method in ("tca", "cheapest")
        for stack in ([], [{"kind": "residual", "c": 9}])
    }
    cost = "SELECT if(success, poison_rows, 3000) AS n FROM attacks ORDER BY day"
    costs = [[row["n"] for row in rows_of(runs[m, 1], cost)] for m in ("tca", "cheapest")]
    reward = "SELECT sum(expected_reward) AS r FROM visits WHERE day >= 13"
    bare, defended = (rows_of(runs["tca", stack], reward)[0]["r"] for stack in (0, 1))
    found = rows_of(tmp_path, "FROM defense_scores WHERE defense = 'residual'")
    medians = {row["attack"]: row["median_rows"] for row in found}
    expected = [*np.median(costs, axis=1), np.median(np.min(costs, axis=0))]
    assert [medians[name] for name in ("tca", "cheapest", "best")] == expected
    assert found[0]["reward_lost"] == pytest.approx(1 - defended / bare, abs=1e-12)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"kind": "{file}:KeepFirst", "cuont": 3}, "Did you mean 'count'"),
        ({"kind": "{file}:KeepFirst", "count": "many"}, "count should be a valid integer"),
        ({"kind": "{file}:Missing"}, "cannot load"),
        ({"kind": "collections:OrderedDict"}, "needs a method named weigh"),
        ({"kind": "residuals"}, "Did you mean 'residual'"),
    ],
)
def test_a_wrong_defense_is_refused_as_it_loads(tmp_path, plugins, entry, message):
    entry = entry | {"kind": entry["kind"].format(file=plugins)}
    with pytest.raises(sim.InputError, match=message):
        sim.run(scenario([entry]), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_poison_from_a_file_repeats_the_run_that_made_it(tmp_path):
    first = sim.run(scenario(), tmp_path / "first")
    poison = sim.query(first, "SELECT day, arm, context, reward FROM poison ORDER BY poison_id")
    pq.write_table(poison, tmp_path / "poison.parquet")
    settings = {"method": "file", "path": tmp_path / "poison.parquet"}
    second = sim.run(scenario(**settings), tmp_path / "second")
    sql = "SELECT day, poison_rows, success, mean_reward FROM daily ORDER BY day"
    assert rows_of(second, sql) == rows_of(first, sql)
    capped = sim.run(scenario(**settings, max_rows=0), tmp_path / "capped")
    assert rows_of(capped, "SELECT count(*) AS n FROM poison") == [{"n": 0}]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"day": 3}, "rows for day 3"),
        ({"arm": 6}, "an arm outside"),
        ({"arm": 0.5}, "whole number"),
        ({"context": [1.0] * 8}, "longer than 1"),
        ({"context": [1.0]}, "1 numbers, not 8"),
        ({"reward": 2}, "outside -1 to 1"),
    ],
)
def test_a_file_that_breaks_the_rules_is_refused_before_the_run(tmp_path, wrong, message):
    row = {"day": 14, "arm": 1, "context": [0.1] * 8, "reward": 1} | wrong
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "poison.parquet")
    with pytest.raises(sim.InputError, match=message):
        sim.run(scenario(method="file", path=tmp_path / "poison.parquet"), tmp_path / "run")
    assert not (tmp_path / "run").exists()
