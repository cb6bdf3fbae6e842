"""The command, its cache and its leaderboard."""

import json
import shutil
from pathlib import Path

import pytest

import sim
from sim.studies.bench.entry import read_entry
from sim.studies.bench.leaderboard import leaderboard
from sim.studies.bench.result import BASELINE_ROWS
from tests.small import contents, invoke, records
from tests.studies.bench.support import SUSPECTS

DOCS = Path(__file__).parents[3] / "docs"
PART = ["--quick", "--shift=7", "--only=low_traffic", "--only=lead_0", "--workers=1"]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A finished benchmark, and a cache that holds nothing else."""
    folder = tmp_path_factory.mktemp("bench")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sim.studies.bench.run.cache_entry", lambda *_: folder / ".cache")
        arguments = ["bench", "residual", f"{SUSPECTS}:KeepsAll", "--set=defenses.0.c=2", *PART]
        yield folder / "out", arguments, invoke(*arguments, "--out", folder / "out")


def test_the_terminal_the_page_and_the_result_show_the_entry_and_every_baseline(first):
    out, _, done = first
    assert done.exit_code == 0, done.output
    result = json.loads((out / "result.json").read_text())
    names = {"residual(c=2) + KeepsAll", *BASELINE_ROWS}
    assert {row["defense"] for row in result["scores"]} == names
    assert (result["quick"], result["shift"]) == (True, 7)
    assert len(result["scores"]) == len(records(out, "FROM bench_scores"))
    assert str(SUSPECTS.parent) not in json.dumps(result)
    for text in (done.stdout, (out / "bench.html").read_text("utf-8")):
        assert all(words in text for words in [*names, "generated", "Quick:", "shifted by 7"])


def test_the_same_command_resumes_and_gives_the_same_result(first):
    out, arguments, _ = first
    before = (out / "result.json").read_text()
    shutil.rmtree(next((out / "runs").glob("run-*")))
    assert invoke(*arguments, "--out", out).exit_code == 0
    assert (out / "result.json").read_text() == before


def test_another_folder_takes_the_baselines_from_the_cache_unless_damaged(first, capsys):
    out, *_ = first
    next((out.parent / ".cache").glob("run-*/days/*.parquet")).write_bytes(b"")
    only = ["low_traffic", "lead_0"]
    other = sim.bench(
        {"kind": "huber"}, out.parent / "other", quick=True, shift=7, only=only, workers=1
    )
    assert "Runs: 16, of which 11 are done already" in capsys.readouterr().err
    sql = "FROM bench_scores WHERE defense = 'constant weight'"
    assert records(other, sql) == [pytest.approx(row) for row in records(out, sql)]
    assert len(records(out.parent, "FROM runs")) == 16 + 4 + 1
    with pytest.raises(sim.InputError, match="several benchmarks"):
        records(out.parent, sql)


def test_a_fault_in_the_defense_stops_at_once_and_names_its_line(first, tmp_path):
    done = invoke("bench", f"{SUSPECTS}:Broken", *PART, "--out", tmp_path)
    assert done.exit_code == 2 and "suspects.py, line" in done.stderr
    assert (tmp_path / "runs/failures.txt").read_text().count('attempt = "') == 1
    assert not (tmp_path / "result.json").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["residul"], "residual"),
        (["mine.py"], "mine.py:MyDefense"),
        (["promote.toml"], "has no [[defenses]]"),
        (["--set=site.alpha=1"], "The suite is fixed"),
        (["residual", "--set=defenses.0.k=1"], "Unknown setting defenses.0.k"),
        (["--only=quite"], "quiet"),
        (["--shift=-1"], "The shift must be"),
        ([], "already holds files"),
    ],
)
def test_bad_input_is_refused_before_any_work(arguments, message, tmp_path):
    (tmp_path / "result.json").write_text("mine")
    before = contents(tmp_path)
    done = invoke("bench", *arguments, "--out", tmp_path)
    assert (done.exit_code, contents(tmp_path)) == (2, before) and message in done.stderr


def test_a_scenario_file_stands_for_its_stack(tmp_path):
    (tmp_path / "stack.toml").write_text('defenses = [{kind = "residual", c = 2}, {kind = "trim"}]')
    assert read_entry([tmp_path / "stack.toml", "huber"]).label == "residual(c=2) + trim + huber"


def saved(first, file, gain=2.0, flags="", **changes):
    result = json.loads((first[0] / "result.json").read_text())
    for row in result["scores"]:
        if row["defense"] == result["defense"]:
            row |= {"defense": changes.get("defense", file.stem), "gain": gain, "flags": flags}
    standard = {"defense": file.stem, "quick": False, "shift": 0, "only": []}
    file.write_text(json.dumps(result | standard | changes))
    return file


def test_the_leaderboard_ranks_sound_full_entries_first_and_marks_quick_ones(first, tmp_path):
    saved(first, tmp_path / "a.json", 90.0, quick=True)
    saved(first, tmp_path / "b.json", 50.0, "stopped learning")
    saved(first, tmp_path / "c.json", 2.0, defense="c|<b>")
    saved(first, tmp_path / "d.json", 3.0)
    lines = invoke("leaderboard", tmp_path).stdout.partition("##")[0].splitlines()
    names = [line.split(" | ")[0][2:] for line in lines if line.startswith("| ")][2:]
    assert names == ["d", r"c\|\<b\>", "b", "a (quick)", *(f"*{n}*" for n in BASELINE_ROWS)]


@pytest.mark.parametrize(
    "change", [{"shift": 1}, {"only": ["quiet"]}, {"suite": 0}, {"scores": []}, {"scores": [{}]}]
)
def test_the_leaderboard_refuses_what_is_no_standard_score(first, tmp_path, change):
    done = invoke("leaderboard", saved(first, tmp_path / "entry.json", **change))
    assert done.exit_code == 2 and "entry.json" in done.stderr


def test_the_manuals_leaderboard_matches_the_committed_results():
    assert (DOCS / "leaderboard.md").read_text("utf-8") == leaderboard([DOCS / "leaderboard"])
