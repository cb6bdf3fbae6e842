import errno
import json
import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.benchmarks.kills import whole_days
from tests.small import column, contents, invoke, run_small, small_arguments

NOBODY = 65534


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return run_small(tmp_path_factory.mktemp("original"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def refusal(*arguments):
    result = invoke(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


@pytest.mark.parametrize("manifest_too", [False, True])
def test_a_full_disk_keeps_the_days_written(tmp_path, monkeypatch, manifest_too):
    real_table, real_text, written = pq.write_table, Path.write_text, []

    def full(file):
        file.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "a library's own words")

    def write_table(table, file, **options):
        written.append(file)
        return full(file) if len(written) > 12 else real_table(table, file, **options)

    def write_text(file, *text, **options):
        is_full = manifest_too and len(written) > 12
        return full(file) if is_full else real_text(file, *text, **options)

    monkeypatch.setattr("storage.writer.WAITING_BYTES", 1)  # a file a day
    monkeypatch.setattr(pq, "write_table", write_table)
    monkeypatch.setattr(Path, "write_text", write_text)
    result = invoke(*small_arguments(tmp_path))
    assert result.exit_code == 1
    assert f"Cannot write to {tmp_path}: {os.strerror(errno.ENOSPC)}." in result.stderr
    [run], _ = whole_days(tmp_path, 10)
    assert run["status"] == ("interrupted" if manifest_too else "failed")
    assert 0 < run["last_day"] < 10


@contextmanager
def read_only(folder):
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o555)
    user = os.geteuid()
    os.seteuid(user or NOBODY)  # no permission stops root
    try:
        with pytest.raises(PermissionError):
            (folder / "proof").touch()
        yield
    finally:
        os.seteuid(user)


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX permissions")
def test_a_read_only_folder_is_queried_and_never_written(original, monkeypatch):
    with tempfile.TemporaryDirectory() as name:  # tmp_path is closed to other users
        root = Path(name)
        monkeypatch.chdir(root)
        shutil.copytree(original, root / "run")
        manifest = root / "run" / "manifest.json"  # made to look as a killed run leaves it
        manifest.write_text(manifest.read_text().replace('"complete"', '"running"'))
        (root / "run" / ".lock").touch()
        (root / "empty").mkdir()
        count = ["query", root, "SELECT count(*) FROM visits"]
        # The other user may not be able to read Python's own files, so import them all now.
        invoke(*small_arguments(root / ".first"))
        invoke(*count)
        before = contents(root)
        with read_only(root):
            for out in ("new", "empty"):
                assert f"Cannot write to {out}: Permission denied" in refusal(*small_arguments(out))
            unnamed = [word for word in small_arguments("") if word != "--out="]
            assert "Cannot write to runs" in refusal(*unnamed)
            assert "Cannot write x.csv" in refusal(*count, "--output=x.csv")
            assert invoke(*count).stdout.split()[-1] == "300"
            assert (
                invoke("query", root, "SELECT status FROM runs").stdout.split()[-1] == "interrupted"
            )
        assert contents(root) == before


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-200], lambda data: data[:4] + bytes(3000) + data[3004:]],
)
def test_a_damaged_parquet_file_is_named(folder, damage):
    file = folder / "visits" / "000000.parquet"
    file.write_bytes(damage(file.read_bytes()))
    assert f"{file.as_posix()} is damaged or missing" in refusal("query", folder, "FROM visits")
    assert column(folder, "SELECT count(*) FROM attacks") == [7]


def test_a_missing_file_is_named_and_a_stray_one_is_ignored(folder):
    (folder / "visits" / "000099.parquet").write_bytes(b"half")
    assert column(folder, "SELECT count(*) FROM visits") == [300]
    (folder / "poison" / "000000.parquet").unlink()
    assert "poison/000000.parquet is damaged or missing" in refusal("query", folder, "FROM poison")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (b"", "manifest.json is damaged"),
        (b"\xff\x00[", "manifest.json is damaged"),
        (b"[]", "manifest.json is damaged"),
        ({"files": {"visits": "1"}}, "manifest.json is damaged"),
        ({"files": {"visits": -1}}, "manifest.json is damaged"),
        ({"status": "fine"}, "manifest.json is damaged"),
        ({"last_day": None}, "manifest.json is damaged"),
        ({"format_version": 2, "files": None}, "format version 2, and this release reads up to 1"),
    ],
)
def test_a_damaged_or_newer_manifest_is_named(folder, change, message):
    file = folder / "manifest.json"
    if isinstance(change, dict):
        change = json.dumps(json.loads(file.read_bytes()) | change).encode()
    file.write_bytes(change)
    before = contents(folder)
    assert message in refusal("query", folder.parent, "FROM runs")
    assert contents(folder) == before


def test_a_copied_run_does_not_count_twice(folder):
    shutil.copytree(folder, folder.with_name("second"))
    assert "would count twice" in refusal("query", folder.parent, "FROM runs")


def test_another_programs_manifest_is_ignored(folder):
    (folder.parent / "manifest.json").write_text('{"name": "a web app"}')
    assert column(folder.parent, "SELECT folder FROM runs") == ["run"]


def test_results_and_other_files_are_never_overwritten(folder):
    before = contents(folder.parent)
    for out in (folder, folder.parent):
        assert "already holds files" in refusal(*small_arguments(out))
    assert "Cannot write to" in refusal(*small_arguments(folder / "log.jsonl"))
    assert contents(folder.parent) == before
