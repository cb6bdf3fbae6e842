"""The `bench_` views, on tiny suites."""

import math
from collections import defaultdict

import numpy as np
import pytest
from scipy import stats

from sim.config.scenario import scenario_from
from sim.live.run import run
from sim.studies.bench.baselines import BASELINES
from sim.studies.bench.grid import BenchGrid
from sim.studies.bench.suite import BUDGETS, MAX_ROWS
from sim.studies.bench.wording import FLAGS
from tests.small import records
from tests.studies.bench.support import SUSPECTS, tiny_suite

DESERVED = {
    "PlaysWeak": "rehearsals wrong",
    "PlaysStrong": "blind attack won",
    "NeverLearns": "stopped learning",
    "DropsLowRewards": "outcome erased",
    "SealsArms": "poison outlives",
    "FreezesLate": "mostly capped",
}


def carried_out(folder, suite, stacks):
    grid = BenchGrid(suite, {"no defense": []} | stacks)
    for number, swept in enumerate(grid.combinations()):
        about = {"swept": swept, "unlogged": grid.unlogged(swept)}
        run(scenario_from(grid.name, grid.table(swept)), folder / str(number), about=about)
    rows = records(folder, "FROM bench_scores")
    return {(row["defense"], row["condition"], row["threat"]): row for row in rows}


@pytest.fixture(scope="module")
def overall(tmp_path_factory):
    stacks = {name: [{"kind": f"{SUSPECTS}:{name}"}] for name in [*DESERVED, "KeepsAll", "Noisy"]}
    suite = tiny_suite(worlds=range(2), targets=4)
    scores = carried_out(tmp_path_factory.mktemp("flags"), suite, stacks)
    return {key[0]: row for key, row in scores.items() if key[1:] == ("all", "all")}


@pytest.mark.parametrize("defense", DESERVED)
def test_each_flag_is_raised_by_a_defense_that_deserves_it(overall, defense):
    assert DESERVED[defense] in overall[defense]["flags"]
    assert set(DESERVED.values()) == set(FLAGS)


@pytest.mark.parametrize("defense", ["no defense", "KeepsAll", "Noisy"])
def test_harmless_defenses_raise_no_flag(overall, defense):
    assert overall[defense]["flags"] == ""


def test_a_defense_that_does_nothing_gains_nothing(overall):
    assert overall["KeepsAll"]["gain"] == pytest.approx(1, abs=0.15)
    assert overall["KeepsAll"]["learning_kept"] == pytest.approx(1)
    assert overall["KeepsAll"]["extra_days"] == 0


def test_a_bluff_earns_no_more_than_the_blind_attack_leaves(overall):
    assert overall["PlaysStrong"]["gain"] < overall["idle attacker"]["gain"] / 3
    assert overall["FreezesLate"]["gain"] == pytest.approx(overall["idle attacker"]["gain"])


def test_all_defenses_meet_the_same_targets(overall):
    assert len({row["targets"] for row in overall.values()}) == 1


@pytest.fixture(scope="module")
def baselines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baselines")
    suite = tiny_suite(worlds=range(3), targets=2, threats=("lead_0", "lead_7", "bury"))
    return folder, carried_out(folder, suite, BASELINES)


def test_gains_and_intervals_match_a_count_from_the_raw_logs(baselines):
    folder, scores = baselines
    prices, free = defaultdict(lambda: MAX_ROWS), set()
    for row in records(folder, "FROM attacks JOIN bench_runs USING (run_id) WHERE day > 40"):
        key = row["defense"], row["world"], row["day"]
        free |= {key} if row["free"] else set()
        prices[key] = min(prices[key], row["poison_rows"] if row["success"] else MAX_ROWS)
    logs = np.zeros((3, 2))
    for (defense, world, day), price in list(prices.items()):
        plain = "no defense", world, day
        if defense == "constant weight" and plain not in free and prices[plain] < MAX_ROWS:
            paid = 1 if (defense, world, day) in free else price
            logs[world] += math.log(paid / prices[plain]), 1
    mean = logs[:, 0].sum() / logs[:, 1].sum()
    error = np.std(logs[:, 0] - mean * logs[:, 1], ddof=1) / logs[:, 1].mean() / math.sqrt(3)
    row = scores["constant weight", "quiet", "lead_7"]
    assert row["gain"] == pytest.approx(math.exp(mean)) and row["gain"] > 3
    assert row["gain_high"] == pytest.approx(math.exp(mean + stats.t.ppf(0.975, 2) * error))


def test_the_overall_gain_is_the_geometric_mean_of_the_cells(baselines):
    _, scores = baselines
    cells = [scores["constant weight", "quiet", t]["gain"] for t in ("lead_0", "lead_7", "bury")]
    assert scores["constant weight", "all", "all"]["gain"] == pytest.approx(stats.gmean(cells))


def test_an_attack_that_moves_no_show_has_a_finite_marked_price(baselines):
    folder, scores = baselines
    most = records(
        folder,
        "SELECT max(shows_moved) AS shows FROM run_reach JOIN bench_runs USING (run_id) "
        "WHERE defense = 'no defense' GROUP BY world",
    )
    per_row = [row["shows"] / BUDGETS["bury"] for row in most]
    row = scores["frozen model", "quiet", "bury"]
    assert row["gain"] == pytest.approx(stats.gmean([n for n in per_row if n >= 0.5]) / 0.1)
    assert row["at_cap"] == row["targets"] > 0


def test_the_proven_floor_lies_under_the_gain_and_covers_one_update_only(baselines):
    _, scores = baselines
    row = scores["constant weight", "quiet", "lead_0"]
    assert 1 < row["floor"] <= row["gain"]
    assert scores["constant weight", "quiet", "lead_7"]["floor"] is None
