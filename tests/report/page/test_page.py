import html
import json
import re
import shutil
from functools import cache
from itertools import product
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from scipy import stats

import sim
from sim.report.page.blocks import Page
from sim.report.page.sections.defenses import add_finding
from tests.small import SMALL, column, invoke, records, run_small

DEFENSES = {
    "attack.targets": "random",
    "attack.dry_run": True,
    "attack.max_rows": 200,
    "sweep.seed": [1, 2, 3],
    "sweep.attack.method": ["tca", "cheapest"],
    "sweep.defenses": [[], [{"kind": "duplicates"}]],
}


@cache
def page_of(folder):
    return sim.write_report(folder).read_text(encoding="utf-8")


def tiles(page):
    page = page.partition("</header>")[0]
    return {
        meaning: value for value, meaning in re.findall(r"<li><b>(.*?)</b> (.*?)(?: <|</)", page)
    }


def result(page, folder, title):
    """What the SQL under the first chart of this title gives."""
    sql = re.search(rf"<h3>{title}</h3>.*?<pre>(.*?)</pre>", page, re.S)[1]
    return records(folder, html.unescape(sql))


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("it's [a] report")
    run_small(root / "pair" / "attacked")
    run_small(root / "pair" / "clean", {"attack.method": "none"})
    sim.run("action", root / "visits", {"days": 14, "attack.targets": [{"arm": 7}]})
    sim.sweep("movierec_30day", root / "sweep", SMALL | DEFENSES, workers=1)
    sweep = {"sweep.attack.margin": [0.001, 0.01, 0.1, 0.2], "sweep.site.alpha": [0.1, 1]}
    sim.sweep("movierec_30day", root / "crowd", SMALL | sweep, workers=1)
    sim.reproduce(root / "paper", trials=2, only="synthetic")
    return root


def test_the_findings_match_the_logs(folders):
    page, attacked = page_of(folders / "pair"), folders / "pair" / "attacked"
    rows = column(attacked, "SELECT poison_rows FROM attacks WHERE success AND NOT free")
    assert (
        f"From day 4, “oca” tried adding fake rows for one target a day. It won {len(rows)}" in page
    )
    assert f"The median attack needed {median(rows):g} fake row" in page
    sql = "SELECT sum(expected_reward) FROM visits WHERE day >= 4"
    (own,), (clean,) = column(attacked, sql), column(folders / "pair" / "clean", sql)
    assert tiles(page)["of reward lost to oca"] == f"{1 - own / clean:.2%}"
    assert "Generated data" in page and "Incomplete:" not in page
    assert all(f"<dt>{term}</dt>" in page for term in ("Arm", "Won", "oca")) and "Jiang" in page


def test_free_wins_are_told_apart_and_have_no_duration(tmp_path):
    # With two arms and no rows allowed, the target wins only where it leads already.
    folder = run_small(
        tmp_path, {"world.arms": 2, "attack.max_rows": 0, "attack.targets": "random"}
    )
    (free,) = column(folder, "SELECT count(*) FROM attacks WHERE success")
    page = page_of(folder)
    assert free and f"It won 0 of 7 attacks. Another {free} would have won with no attack." in page
    assert "held for" not in page and "Targets still ahead" not in page


def test_an_undecided_attack_is_a_gap(tmp_path):
    folder = run_small(tmp_path, {"attack.horizon_days": 2})
    (outcomes,) = (folder / "outcomes").iterdir()
    table = pq.read_table(outcomes)
    pq.write_table(table.filter(pc.field("day") < 9), outcomes)
    page = page_of(folder)
    assert "2 more were undecided" in page
    for title in ("Fake rows by day", "Cost ratio by day"):
        points = result(page, folder, title)
        assert sorted(point["x"] for point in points if point["y"] is None) == [9, 10]


def test_regret_curves_match_the_visits(folders):
    folder = folders / "sweep"
    sql = """SELECT sum(best_reward - expected_reward) FROM visits JOIN runs USING (run_id)
        WHERE day <= 6 AND attack = 'tca' AND defense = 'none' GROUP BY run_id"""
    regrets = column(folder, sql)
    points = result(page_of(folder), folder, "Regret")
    (point,) = (one for one in points if one["x"] == 6 and one["panel"] == "no defense")
    high = stats.ttest_1samp(regrets, 0).confidence_interval().high
    assert (point["y"], point["high"]) == pytest.approx((sum(regrets) / 3, high), rel=1e-5)
    assert point["count"] == 3


def test_success_against_budget_matches_a_count(folders):
    folder = folders / "sweep"
    attacks = records(folder, "FROM attacks JOIN variants USING (run_id) WHERE free IS NOT true")
    points = result(page_of(folder), folder, "Success against budget")
    assert len({point["series"] for point in points}) == 4
    for point in points:
        own = [row for row in attacks if row["variant"] == point["series"]]
        won = sum(row["success"] and row["poison_rows"] <= point["x"] for row in own)
        assert (point["y"], point["count"]) == (pytest.approx(won / len(own)), len(own))


def test_targets_still_ahead_match_a_count(folders):
    folder = folders / "pair"
    sql = """SELECT holds FROM holds JOIN attacks ON attacks.day = attack_day
        WHERE success AND NOT free AND holds.day = attack_day + 2"""
    ahead = column(folder, sql)
    point = result(page_of(folder), folder, "Targets still ahead")[2]
    assert (point["y"], point["count"]) == (pytest.approx(sum(ahead) / len(ahead)), len(ahead))


def test_tiles_and_tables_give_one_median_for_each_defense_and_pool_none(folders):
    folder, page = folders / "sweep", page_of(folders / "sweep")
    sql = """SELECT defense, attack, seed, day, free, if(success, poison_rows, 200) AS rows
        FROM attacks JOIN runs USING (run_id) WHERE free IS NOT true"""
    attacks = records(folder, sql)
    by_method = re.search("<h3>Median rows by attack.method</h3>.*?</table>", page, re.S)[0]
    wanted = [
        format(
            median(one["rows"] for one in attacks if (one["defense"], one["attack"]) == own), "g"
        )
        for own in product(("none", "duplicates"), ("cheapest", "tca"))
    ]
    assert re.findall(r"<td .*?>([\d.]+) <small>[\d.]+ to", by_method) == wanted
    assert set(tiles(page)) == {"median rows against no defense", "median rows against duplicates"}


@pytest.mark.parametrize(("low", "crowned"), [(21, True), (20, False), (None, False)])
def test_a_winner_is_crowned_only_if_its_interval_stands_clear(low, crowned):
    def score(defense, *rows):
        keys = ("median_rows_low", "median_rows", "median_rows_high")
        fixed = {"defense": defense, "baseline": False, "reward_lost": None}
        return fixed | dict(zip(keys, rows, strict=True))

    report = SimpleNamespace(page=Page("", ""), tile=lambda *_: None)
    add_finding(report, [score("a", low, 30, 40), score("b", 5, 10, 20)], "")
    (finding,) = report.page.findings
    assert ("defense to beat is a" in finding, "cannot tell" in finding) == (crowned, not crowned)


def test_edits_are_told_with_their_day_and_unit(tmp_path):
    sim.run("cace", tmp_path, {"days": 13})
    (lowered,) = column(tmp_path, "SELECT count(*) FROM edits WHERE fake_value < true_value")
    page = page_of(tmp_path)
    assert f"from day 11 to 13, lowered {lowered:,} rewards of rival arms" in page
    assert "--set attack.method=none" in page and "What the attack cost visitors" not in page


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("pair", ["Fake rows by day", "What the attack cost visitors", "Target arms"]),
        ("visits", ["The target&#39;s share", "Size of the changes", "precondition of action"]),
        ("sweep", ["Attack cost against reward lost", "Learning kept", "was not tried"]),
        ("crowd", ["<h4>", "Median rows by site.alpha", "Rows that each attack needs"]),
        ("paper", ["Cost by trial", "18.9%"]),
        (".", ["Cost by trial", "Size of the changes", "Targets still ahead", "by defenses"]),
    ],
)
def test_each_kind_of_folder_has_its_charts_and_their_sql_runs(folders, name, wanted):
    page = page_of(folders / name)
    assert [words for words in wanted if words not in page] == []
    if name in ("visits", "paper"):
        queries = set(re.findall(r"<pre>(.*?)</pre>", page, re.S))
        assert queries and all(records(folders / name, html.unescape(sql)) for sql in queries)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"attack.method": "none", "days": 1}, "No attack is logged"),
        ({"attack.method": "ra"}, "rewards of rival arms"),
        ({"attack.method": "single_context", "days": 5}, "tried altering the visitor"),
        ({"attack.max_rows": 0, "attack.margin": 9.0}, "In 7 it found no plan"),
        ({"site.visits_per_day": 1, "site.traffic": "poisson"}, "Mean reward by day"),
        ({"world.rewards": "binary"}, "Expected click rate"),
        ({"days": 450, "attack.first_day": 448, "site.visits_per_day": 1}, "Regret so far"),
    ],
)
def test_unusual_runs(changes, words, tmp_path):
    assert words in page_of(run_small(tmp_path, changes))


def test_a_folder_from_the_release_gives_a_page_and_figures(tmp_path):
    stored, figures = Path(__file__).parents[2] / "storage" / "format_1", tmp_path / "figures"
    invoke("report", stored, "--output", tmp_path / "page.html", "--figures", figures)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    charts, tables = page.count('<figure class="chart'), page.count('<figure class="table')
    saved = [len(list(figures.glob(f"*.{suffix}"))) for suffix in ("pdf", "tex", "csv")]
    assert charts and tables and saved == [charts, tables, charts + tables]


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


def test_labels_hold_no_paths_hashes_or_json(tmp_path):
    plug_in = tmp_path / "mine.py"
    plug_in.write_text(
        "import numpy as np\n"
        "class Half:\n"
        "    def weigh(self, rows, update):\n"
        "        return np.full(len(rows), 0.5)\n"
    )
    rng = np.random.default_rng(0)
    for name in "ab":
        np.savez(tmp_path / name, users=rng.normal(size=(30, 3)), arms=rng.normal(size=(4, 3)))
    sweep = {
        "world.path": [str(tmp_path / f"{name}.npz") for name in "ab"],
        "attack": [{"method": "oca", "first_day": 4, "targets": [{"arm": n}]} for n in (0, 1)],
        "defenses": [[], [{"kind": f"{plug_in}:Half"}]],
    }
    scenario = {
        "days": 5,
        "world": {"source": "vectors", "path": sweep["world.path"][0]},
        "site": {"visits_per_day": 30},
        "attack": {"method": "oca", "first_day": 4},
        "sweep": sweep,
    }
    sim.sweep(scenario, tmp_path / "runs", workers=1)
    page = page_of(tmp_path / "runs").partition("<body>")[2]
    words = html.unescape(re.sub("<pre>.*?</pre>|<.*?>", " ", page, flags=re.S))
    assert "Half" in words and "b.npz" in words
    assert re.findall(rf"{re.escape(tmp_path.name)}|[{{}}]|\b[0-9a-f]{{6,}}\b", words) == []
