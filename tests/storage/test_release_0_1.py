"""release_0_1/ holds generated folders as release 0.1.0 wrote them: a sweep of its tiny.toml,
runs of three other attacks, and a reproduction."""

import shutil
from pathlib import Path

import pytest

import sim
from sim.report.page.write import write_report
from sim.report.ranking import show_ranking
from storage.query import VIEWS, Runs
from tests.small import column, records

OLD = Path(__file__).with_name("release_0_1")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """The old folders, beside new runs of the sweep's scenario."""
    folder = shutil.copytree(OLD, tmp_path_factory.mktemp("mixed") / "all")
    with pytest.warns(UserWarning, match="sweep"):
        for name, changes in {"again": {}, "seed": {"seed": 2}, "ridge": {"site.ridge": 2}}.items():
            sim.run(OLD / "tiny.toml", folder / "new" / name, changes)
    return folder


@pytest.mark.parametrize("part", ["reproduction", "sweep", "."])
def test_every_view_and_the_report_open(mixed, part, tmp_path):
    with Runs(mixed / part) as runs:
        filled = {view for view in VIEWS if len(runs.table(f"FROM {view}"))}
    assert ("trials" in filled) == (part != "sweep")
    assert ("defense_scores" in filled) == (part != "reproduction")
    assert "generated" in write_report(mixed / part, tmp_path / "report.html").read_text("utf-8")


def test_an_old_sweep_is_ranked(capsys):
    show_ranking(OLD / "sweep")
    assert "duplicates" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("view", "name"),
    [
        ("attacks", "touches"),
        ("attacks", "free"),
        ("poison", "account"),
        ("daily", "random_reward"),
    ],
)
def test_only_old_runs_lack_the_new_columns(mixed, view, name):
    sql = f"SELECT DISTINCT folder LIKE 'new/%' AS new, {name} IS NOT NULL AS known FROM {view}"
    found = records(mixed, f"{sql} JOIN runs USING (run_id) ORDER BY ALL")
    assert found == [{"new": False, "known": False}, {"new": True, "known": True}]


def test_an_old_run_pools_with_new_ones_at_the_defaults_that_it_lacks(mixed):
    sql = """SELECT list(split_part(folder, '/', if(folder LIKE 'new/%', 2, 1)) ORDER BY folder)
        FROM variants JOIN runs USING (run_id) WHERE variant LIKE 'oca, no defense%'
        GROUP BY variant ORDER BY ALL"""
    assert column(mixed, sql) == [["again", "seed", "sweep"], ["ridge"]]
    sql = "SELECT runs FROM variant_scores WHERE variant LIKE 'oca, no defense%' ORDER BY ALL"
    assert column(mixed, sql) == [1, 2]  # the same seed counts once


def test_what_old_attacks_touched_is_worked_out():
    sql = "SELECT DISTINCT attack, touches FROM attack_scores JOIN variants USING (run_id)"
    found = {row["attack"]: row["touches"] for row in records(OLD, sql)}
    assert found == {"oca": "rows", "ra": "rewards", "single_context": "context"}
