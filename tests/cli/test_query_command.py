import csv
import io
import json
import signal
import threading

import pyarrow.parquet as pq
import pytest

from storage.query import VIEWS
from storage.writer import RunWriter
from tests.small import invoke
from tests.storage.support import NO_SITE

LABELS = ["=1+1", "+A1", "-2", "@SUM(A1)", " =A1", 'a, "b"\nc', "\x1b[31mred", "é"]
SQL = "SELECT arm - 1 AS n, label, theta FROM arms ORDER BY arm"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with RunWriter(tmp_path_factory.mktemp("labels"), NO_SITE) as writer:
        for arm, label in enumerate(LABELS):
            writer.add("arms", arm=arm, label=label, theta=[1 / 3, 0.0])
        writer.end_day(1)
    return writer.folder


def test_labels_stay_text_in_csv_and_numbers_stay_numbers(folder):
    rows = list(csv.DictReader(io.StringIO(invoke("query", folder, SQL, "--format=csv").stdout)))
    assert [row["label"] for row in rows] == [
        *(f"'{label}" for label in LABELS[:5]),
        LABELS[5],
        " [31mred",
        "é",
    ]
    assert (rows[0]["n"], json.loads(rows[0]["theta"])) == ("-1", [1 / 3, 0])


def test_json_is_exact_and_valid(folder):
    rows = json.loads(invoke("query", folder, SQL, "--format=json").stdout)
    assert [row["label"] for row in rows] == LABELS
    odd = "SELECT sum(arm) AS a, 'inf'::DOUBLE AS a FROM arms"
    assert invoke("query", folder, odd, "--format=json").stdout == '[{"a": 28, "a_1": null}]\n'
    assert invoke("query", folder, "FROM visits", "--format=json").stdout == "[]\n"


def test_a_table_is_safe_for_a_terminal_and_says_when_it_is_cut(folder):
    table = invoke("query", folder, SQL).stdout
    assert "\x1b" not in table and len(table.splitlines()) == 2 + len(LABELS)
    assert "200 of 1,000 rows" in invoke("query", folder, "FROM range(1000)").stdout


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_output_is_saved_once(folder, tmp_path, suffix):
    file = tmp_path / f"é [x].{suffix}"
    assert invoke("query", folder, SQL, "--output", file).exit_code == 0
    if suffix == "parquet":
        assert pq.read_table(file)["label"].to_pylist() == LABELS
    else:
        saved = file.read_text("utf-8")
        assert saved.replace("\x1b", " ") == invoke("query", folder, SQL, "--format", suffix).stdout
        assert suffix == "json" or "\x1b[31mred" in saved
    again = invoke("query", folder, "SELECT 1", "--output", file)
    assert again.exit_code == 2 and "already exists" in again.stderr


def test_no_sql_lists_the_views(folder):
    listed = json.loads(invoke("query", folder, "--format=json").stdout)
    assert [row["view"] for row in listed] == list(VIEWS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["SELEC 1"], "syntax error"),
        (["FROM vists"], "The views are: "),
        (["SELECT lable FROM arms"], '"label"'),
        (["SELECT label::INT FROM arms"], "Could not convert"),
        ([" "], "The SQL is empty"),
        (["SELECT 1", "--output=x.xlsx"], "must end in .csv"),
        (["SELECT 1", "--output=absent/x.csv"], "absent is not a folder"),
    ],
)
def test_bad_queries_are_explained(folder, arguments, message):
    result = invoke("query", folder, *arguments)
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr


def test_ctrl_c_stops_a_long_query(folder):
    invoke("query", folder)  # so that no import is under way when the signal comes
    (timer := threading.Timer(0.7, signal.raise_signal, [signal.SIGINT])).start()
    try:
        result = invoke("query", folder, "SELECT count(*) FROM range(1_000_000_000_000)")
    finally:
        timer.cancel()
    assert (result.exit_code, result.stderr) == (130, "Error: Interrupted.\n")


def test_a_query_that_runs_out_of_memory_blames_no_file(folder):
    sql = "SET memory_limit = '20MB'; SELECT list(range) FROM range(10_000_000), arms"
    result = invoke("query", folder, sql)
    assert (result.exit_code, result.stderr) == (1, "Error: Out of memory.\n")
