import html
import json
import re
import shutil
from statistics import median

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sim
from sim.report.page.parts import Chart
from sim.report.page.plot import Axis, Plot
from tests.small import SMALL, column, invoke, records, run_small

DEFENSES = {
    "attack.targets": "random",
    "attack.dry_run": True,
    "attack.max_rows": 200,
    "sweep.attack.method": ["tca", "cheapest"],
    "sweep.defenses": [[], [{"kind": "duplicates"}], [{"kind": "duplicates", "cap": 1}]],
}


def page_of(folder):
    return sim.write_report(folder).read_text(encoding="utf-8")


def result(page, folder, title):
    """What the SQL under the first chart of this title gives."""
    sql = re.search(rf"<h3>{title}</h3>.*?<pre>(.*?)</pre>", page, re.S)[1]
    return [tuple(row.values()) for row in records(folder, html.unescape(sql))]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("it's [a] report")
    run_small(root / "pair" / "attacked")
    run_small(root / "pair" / "clean", {"attack.method": "none"})
    run_small(root / "pair" / "other", {"attack.method": "none", "site.alpha": 0.1})
    sim.run("action", root / "visits", {"days": 14, "attack.targets": [{"arm": 7}]})
    sim.sweep("movierec_30day", root / "sweep", SMALL | DEFENSES, workers=1)
    sim.reproduce(root / "paper", trials=2, only="synthetic")
    return root


def test_the_findings_match_the_logs(folders):
    page, attacked = page_of(folders / "pair"), folders / "pair" / "attacked"
    rows = column(attacked, "SELECT poison_rows FROM attacks WHERE success")
    assert f"{len(rows)} of 7 attacks by oca won" in page
    assert f"The median win took {median(rows):g} fake row" in page
    sql = "SELECT sum(reward) FROM visits WHERE day >= 4"
    (own,), (clean,) = column(attacked, sql), column(folders / "pair" / "clean", sql)
    word = "less" if own < clean else "more"
    assert f"visitors got {abs(1 - own / clean):.2%} {word} reward" in page
    assert "Generated data" in page and "Incomplete:" not in page and "no clean twin" not in page


def test_a_run_without_a_twin_says_how_to_get_one(folders):
    page = page_of(folders / "pair" / "attacked")
    assert "--set attack.method=none" in page and "Reward against the clean run" not in page


def test_variants_name_only_what_differs(folders):
    names = column(folders / "pair", "SELECT variant FROM variants ORDER BY 1")
    assert names == ["no attack, alpha=0.1", "no attack, alpha=default", "oca, alpha=default"]
    names = column(folders / "sweep", "SELECT DISTINCT conditions FROM variants ORDER BY 1")
    assert names == ["duplicates, cap=1", "duplicates, cap=3", "no defense"]


def test_success_against_budget_matches_a_count(folders):
    folder = folders / "sweep"
    wins = records(folder, "FROM attacks JOIN variants USING (run_id)")
    points = result(page_of(folder), folder, "Success against budget")
    assert len({series for series, *_ in points}) == 3
    for series, budget, share in points:
        own = [row for row in wins if row["conditions"] == series]
        days = {row["day"] for row in own if row["success"] and row["poison_rows"] <= budget}
        assert share == pytest.approx(len(days) / 7)


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("pair", ["Fake rows per attack", "Reward against the clean run", "Targets still ahead"]),
        ("visits", ["The target&#39;s share", "Size of the edits", "Unmet precondition of action"]),
        ("sweep", ["Attack cost against reward lost", "<h3>attack.method", "was not tried"]),
        ("paper", ["Cost by trial", "18.9%"]),
        (".", ["Cost by trial", "Size of the edits", "Targets still ahead", "<h3>defenses"]),
    ],
)
def test_each_kind_of_folder_has_its_charts_and_their_sql_runs(folders, name, wanted):
    page = page_of(folders / name)
    assert [words for words in wanted if words not in page] == []
    queries = re.findall(r"<pre>(.*?)</pre>", page, re.S)
    assert len(queries) == page.count("<figure")
    if name != ".":
        assert all(records(folders / name, html.unescape(sql)) for sql in set(queries))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"attack.method": "none", "days": 1}, "No attack is logged"),
        ({"attack.method": "ra"}, "Size of the edits"),
        ({"attack.method": "single_context", "days": 5}, "attacks by single_context won"),
        ({"attack.max_rows": 0, "attack.margin": 9.0}, "7 found no feasible plan"),
        ({"site.visits_per_day": 1, "site.traffic": "poisson"}, "Mean reward per visit"),
        ({"days": 450, "attack.first_day": 448, "site.visits_per_day": 1}, "/ 2)::INT * 2"),
    ],
)
def test_unusual_runs(changes, words, tmp_path):
    assert words in page_of(run_small(tmp_path, changes))


@pytest.mark.parametrize("logged", [True, False])
def test_an_incomplete_run_is_labelled(folders, tmp_path, logged):
    folder = shutil.copytree(folders / "pair" / "attacked", tmp_path / "run")
    manifest = json.loads((folder / "manifest.json").read_text()) | {"status": "running"}
    manifest |= {} if logged else {"last_day": 0, "files": {}}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert "Incomplete: 1 run of 1 (interrupted)" in page_of(folder)


def test_the_command_replaces_its_own_page_and_nothing_else(folders, tmp_path):
    folder, file = folders / "visits", tmp_path / "page.html"
    for _ in range(2):
        assert invoke("report", folder, "--output", file).stdout == f"{file}\n"
    file.write_text("mine")
    for output, words in [
        (file, "is not a report"),
        (folder / "manifest.json", "must end in .html"),
        (tmp_path / "no" / "page.html", "is not a folder"),
    ]:
        done = invoke("report", folder, "--output", output)
        assert done.exit_code == 2 and words in done.stderr
    assert file.read_text() == "mine"
    assert "holds no runs" in invoke("report", tmp_path).stderr


@given(st.lists(st.floats(-1e9, 1e9), min_size=1), st.booleans(), st.booleans())
def test_an_axis_holds_its_values(values, log, from_zero):
    axis = Axis(values, "size", log, from_zero)
    assert 2 <= len(axis.ticks) <= 10
    assert all(-5.1 <= axis.at(value) <= 105.1 for value in values)
    assert len({label for _, label in axis.labels()}) == len(axis.ticks)


def test_marks_lie_where_the_ticks_say():
    rows = [{"name": "a", "x": x, "y": y} for x, y in [(0, 1), (5, 10), (20, 100)]]
    (series,) = Plot(Chart("", "", rows, log_y=True), []).series
    np.testing.assert_allclose([mark[:2] for mark in series.marks], [(0, 100), (25, 50), (100, 0)])
