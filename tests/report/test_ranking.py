import json
from statistics import fmean, median

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sim.config.scenario import scenario_from
from sim.live.run import run
from sim.report.ranking import estimate, rank, show_ranking
from sim.studies.sweep.grid import read_grid
from storage.query import Runs
from storage.writer import RunWriter
from tests.small import column, records
from tests.studies.sweep.support import tiny


def swept_runs(folder, sweep, overrides=()):
    grid = read_grid(tiny(sweep), overrides)
    for number, swept in enumerate(grid.combinations()):
        run(scenario_from("s", grid.table(swept)), folder / str(number), about={"swept": swept})
    with Runs(folder) as runs:
        return rank(runs)


@given(st.lists(st.integers(0, 1000), min_size=2, max_size=30, unique=True))
def test_intervals_are_students(samples):
    mean, half = estimate(samples)
    expected = stats.ttest_1samp(samples, 0).confidence_interval()
    assert (mean - half, mean + half) == pytest.approx(expected, abs=1e-6)


def test_attacks_rank_by_rows_and_a_failure_is_not_cheap(tmp_path, capsys):
    ranking = swept_runs(tmp_path, {"attack.margin": [1e6, 0.3, 1e-6], "seed": [1, 2]})["targets"]
    assert [float(entry.settings["attack.margin"]) for entry in ranking] == [1e-6, 0.3, 1e6]
    assert ranking[2].figures["rows"] == (100_000, 0)
    assert ranking[2].figures["success"].mean == 0

    own = "JOIN runs USING (run_id) WHERE (settings ->> '$.attack.margin') = '0.3' AND seed ="
    rows = [median(column(tmp_path, f"SELECT poison_rows FROM attacks {own} {s}")) for s in (1, 2)]
    assert ranking[1].figures["rows"] == pytest.approx(estimate(rows))
    margins = column(tmp_path, f"SELECT ucb_margin FROM holds {own} any(SELECT unnest([1, 2]))")
    held = sum(margin >= 1e-6 for margin in margins) / 6
    assert ranking[1].figures["days_held"].mean == pytest.approx(held)

    show_ranking(tmp_path)
    printed = capsys.readouterr().out
    assert "generated" in printed
    assert "100,000.0 [100,000.0, 100,000.0]" in printed


def test_runs_in_one_world_are_one_sample(tmp_path):
    (entry,) = swept_runs(tmp_path, {"seed": [1, 2], "world.seed": [3, 4, 5]})["targets"]
    by_world = (
        "SELECT avg(reward) FROM visits JOIN swept USING (run_id) WHERE setting = 'world.seed'"
    )
    assert entry.seeds == 3
    expected = estimate(column(tmp_path, f"{by_world} GROUP BY value"))
    assert entry.figures["reward"] == pytest.approx(expected)


def test_each_kind_of_attack_has_its_own_figures(tmp_path):
    methods = ["none", "action", "cace", "ra", "oca"]
    ranking = swept_runs(tmp_path, {"attack.method": methods}, ["days=20"])
    assert {kind: len(entries) for kind, entries in ranking.items()} == {
        "targets": 2,
        "visits": 2,
        "clean": 1,
    }
    with_rows = [e.settings["attack.method"] for e in ranking["targets"] if "rows" in e.figures]
    assert with_rows == ["oca"]
    shares = [entry.figures["target_share"].mean for entry in ranking["visits"]]
    last_days = "FROM daily JOIN promotions USING (run_id) WHERE day > 18 GROUP BY run_id"
    daily = column(tmp_path, f"SELECT list(target_share) {last_days}")
    assert shares == pytest.approx(sorted(map(fmean, daily), reverse=True))


def test_dry_runs_of_defenses_end_with_their_scores(tmp_path, capsys):
    swept_runs(tmp_path, {"defenses": [[], [{"kind": "residual"}]]}, ["attack.dry_run=true"])
    show_ranking(tmp_path)
    assert "poison_caught" in capsys.readouterr().out


def test_swept_values_read_as_text(tmp_path):
    texts = {
        "residual(c=3) + duplicates": [{"kind": "residual", "c": 3}, {"kind": "duplicates"}],
        "none": [],
        "oca(margin=0.5, dry_run=true)": {"method": "oca", "margin": 0.5, "dry_run": True},
        "mine.py:Mine": "/a/b/mine.py:Mine",
        "other.py:Other": [{"kind": "C:\\a\\other.py:Other"}],
        "(alpha=2)": {"alpha": 2},
        "it's 6h": "it's 6h",
        "0.25": 0.25,
        "false": False,
    }
    swept = {f"table.{text}": value for text, value in texts.items()}
    with RunWriter(tmp_path, {"swept": swept}):
        pass
    rows = records(tmp_path, "FROM swept")
    assert {row["value"]: json.loads(row["json"]) for row in rows} == texts
    assert all(row["setting"] == f"table.{row['value']}" for row in rows)
    assert [row["number"] for row in rows if row["number"] is not None] == [0.25]
