"""No command harms a file that it was not asked to write, or loses sight of a run."""

import json
import os
import shutil
import subprocess

import pytest

import sim
from storage.files import drafting
from tests.small import SIM, column, contents, invoke, run_small, small_arguments


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return run_small(tmp_path_factory.mktemp("original"))


@pytest.fixture
def run(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text("arm\n1\n")
    return shutil.copytree(original, tmp_path / "runs" / "a")


@pytest.mark.parametrize(
    "sql",
    [
        "COPY (SELECT 1) TO 'mine.csv'",
        "SELECT 'é字'; /* then */ copy visits TO 'runs' (PARTITION_BY day, OVERWRITE)",
        "\u00a0COPY (SELECT 1) TO 'mine.csv'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO 'mine.csv'",
        "WITH saved AS (COPY (SELECT 1) TO 'mine.csv') SELECT 1",
        "EXPORT DATABASE 'runs'",
        "ATTACH 'new.db'",
        "SET enable_profiling = 'json'; SET profiling_output = 'new.json'; SELECT 1",
        "FROM enable_logging(storage = 'file', storage_path = 'new')",
    ],
)
def test_queries_only_read(run, tmp_path, sql):
    before = contents(tmp_path)
    assert invoke("query", run, sql).exit_code == 2
    assert contents(tmp_path) == before


def test_queries_keep_duckdbs_ways_to_read(run):
    assert column(run, "SELECT arm FROM arms JOIN 'mine.csv' USING (arm)") == [1]
    assert column(run, """SELECT 'copy' AS "copy", 1 AS copy_of -- COPY""") == ["copy"]
    assert column(run, "CREATE TABLE t AS FROM arms; SELECT count(*) FROM t") == [8]
    assert column(run, "PIVOT (SELECT 1 AS a, 2 AS b) ON a USING max(b)") == [2]


def test_a_link_at_a_temporary_name_is_not_followed(run, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    for link in (run / ".report.html.tmp", tmp_path / ".x.csv.tmp", empty / ".manifest.json.tmp"):
        link.symlink_to(tmp_path / "mine.csv")
    assert invoke("report", run).exit_code == 0
    assert invoke("query", run, "SELECT 1", "--output=x.csv").exit_code == 0
    run_small(empty)
    assert (tmp_path / "mine.csv").read_text() == "arm\n1\n"


def test_a_failed_write_leaves_the_old_file_and_no_other(run, tmp_path):
    before = contents(tmp_path)
    with pytest.raises(ZeroDivisionError), drafting(tmp_path / "mine.csv") as draft:
        draft.write_text("half")
        raise ZeroDivisionError
    assert contents(tmp_path) == before


def test_a_tilde_is_the_home_folder_and_a_colon_is_no_uri(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for out in ("~/runs/x", "run-15:30"):
        assert invoke(*small_arguments(out)).exit_code == 0
        assert invoke("query", out, "FROM arms", f"--output={out}/a:b.parquet").exit_code == 0
    assert run_small("~/runs/y") == tmp_path / "home/runs/y"
    assert column("~/runs", "SELECT folder FROM runs ORDER BY 1") == ["x", "y"]
    assert not (tmp_path / "~").exists()


def test_linked_runs_count_once_and_a_broken_link_is_named(run, tmp_path, caplog):
    elsewhere = run_small(tmp_path / "elsewhere")
    run_small(tmp_path / "not linked")
    links = {"0": run, "b": elsewhere, "c": elsewhere, "up": tmp_path, "gone": tmp_path / "absent"}
    for name, target in links.items():
        (run.parent / name).symlink_to(target)
    assert column("runs", "SELECT folder FROM runs ORDER BY 1") == ["a", "b"]
    assert "gone" in caplog.text


@pytest.mark.parametrize("key", ["run_id", "world", "shape", "settings"])
def test_a_manifest_that_lacks_a_key_is_damaged(run, key):
    manifest = json.loads((run / "manifest.json").read_bytes())
    del manifest[key]
    (run / "manifest.json").write_text(json.dumps(manifest))
    result = invoke("audit", run)
    assert result.exit_code == 2 and "manifest.json is damaged" in result.stderr


def test_no_error_carries_a_terminal_escape(run):
    sql = "SELECT (chr(27) || ']0;title' || chr(7))::INT"
    assert "title" in (message := invoke("query", run, sql).stderr) and "\x1b" not in message
    with pytest.raises(sim.InputError, match=" ]0;title "):
        sim.query(run, sql)


def test_text_that_is_not_utf8_gives_no_traceback(run):
    command = [*SIM, "query", run, "SELECT chr(23383) AS label"]
    latin = os.environ | {"PYTHONIOENCODING": "latin-1"}
    assert b"\\u5b57" in subprocess.run(command, env=latin, capture_output=True).stdout
    for arguments in (small_arguments("caf\udce9"), ["query", run, "SELECT 'caf\udce9'"]):
        assert "not UTF-8" in invoke(*arguments).stderr
