import json
from statistics import fmean, median

import pytest
from scipy import stats

from sim.config.scenario import scenario_from
from sim.live.run import run
from sim.report.ranking import rank, show_ranking
from sim.report.wording import clear_winner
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


def test_attacks_rank_by_rows_and_a_failure_is_not_cheap(tmp_path, capsys):
    ranking = swept_runs(tmp_path, {"attack.margin": [1e6, 0.3, 1e-6], "seed": [1, 2]})["targets"]
    assert [row["setting"] for row in ranking] == ["margin=1e-06", "margin=0.3", "margin=1000000"]
    assert (ranking[2]["median_rows"], ranking[2]["success_rate"]) == (100_000, 0)

    own = "JOIN runs USING (run_id) WHERE (settings ->> '$.attack.margin') = '0.3' AND NOT free"
    rows = column(tmp_path, f"SELECT poison_rows FROM attacks {own}")
    assert ranking[1]["median_rows"] == median(rows)
    evenings = "SELECT run_id, attack_day AS day, ucb_margin >= 1e-6 AS ahead FROM holds"
    held = f"SELECT sum(ahead::INT) FROM ({evenings}) JOIN attacks USING (run_id, day) {own}"
    assert ranking[1]["days_held"] == median(column(tmp_path, f"{held} GROUP BY run_id, day"))

    show_ranking(tmp_path)
    printed = capsys.readouterr().out
    assert "generated" in printed and "no clear winner" in printed
    assert ">= 100,000.0 [100,000.0, 100,000.0]" in printed


@pytest.mark.parametrize(
    ("second", "clear"), [((1, 4), True), ((10, 12), True), ((1, 5), False), ((None, None), False)]
)
def test_a_winner_is_clear_only_if_the_intervals_lie_apart(second, clear):
    rows = [{"rows_low": low, "rows_high": high} for low, high in [(5, 9), second]]
    assert clear_winner(rows, "rows") == clear


def test_runs_in_one_world_are_one_sample(tmp_path):
    (row,) = swept_runs(tmp_path, {"seed": [1, 2], "world.seed": [3, 4, 5]})["targets"]
    by_world = (
        "SELECT avg(reward) FROM visits JOIN swept USING (run_id) WHERE setting = 'world.seed'"
    )
    assert row["samples"] == 3
    expected = stats.ttest_1samp(column(tmp_path, f"{by_world} GROUP BY value"), 0)
    assert (row["reward_low"], row["reward_high"]) == pytest.approx(expected.confidence_interval())


def test_each_kind_of_attack_has_its_own_figures(tmp_path):
    methods = ["none", "action", "cace", "ra", "oca"]
    ranking = swept_runs(tmp_path, {"attack.method": methods}, ["days=20"])
    assert {kind: len(entries) for kind, entries in ranking.items()} == {
        "targets": 2,
        "audience": 2,
        "clean": 1,
    }
    with_rows = [row["attack"] for row in ranking["targets"] if row["median_rows"]]
    assert with_rows == ["oca"]
    shares = [row["target_share"] for row in ranking["audience"]]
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
