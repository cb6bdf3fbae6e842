import signal
import sys
import time
from contextlib import suppress

import pytest

import sim
from storage.query import VIEWS
from storage.writer import RunWriter
from tests.benchmarks.kills import kill_many, whole_days
from tests.small import column, invoke, records, small_arguments, start

ENDLESS = {"days": 100_000, "attack.last_day": 20}


def wait_for_a_day_after(day, folder, process):
    while process.poll() is None:
        with suppress(sim.InputError):
            if (reached := column(folder, "SELECT last_day FROM runs")[0]) > day:
                return reached
        time.sleep(0.1)
    raise AssertionError(process.communicate()[1])


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_run_can_be_queried_while_it_goes_on_and_after_it_is_stopped(tmp_path, name, code):
    process = start(small_arguments(tmp_path, ENDLESS))
    try:
        seen = wait_for_a_day_after(0, tmp_path, process)
        [run], early = whole_days(tmp_path, ENDLESS["days"])
        assert run["status"] == "running"
        second = invoke(*small_arguments(tmp_path))
        assert second.exit_code == 2 and "Another command is writing" in second.stderr
        wait_for_a_day_after(seen, tmp_path, process)
        process.send_signal(getattr(signal, name))
        errors = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == code and "Traceback" not in errors
    [run], figures = whole_days(tmp_path, ENDLESS["days"])
    assert run["status"] == "interrupted" and run["last_day"] > seen and early <= figures
    assert "already holds files" in invoke(*small_arguments(tmp_path)).stderr


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_three_kills_at_random_moments(tmp_path, command):
    assert kill_many(tmp_path, command, 3).total() == 3


def test_a_run_stopped_before_its_first_day_is_empty_and_says_so(tmp_path):
    with pytest.raises(KeyboardInterrupt), RunWriter(tmp_path, {}) as writer:
        writer.add("days", day=1, visits=3)
        raise KeyboardInterrupt
    assert records(tmp_path, "SELECT status, last_day FROM runs") == [
        {"status": "interrupted", "last_day": 0}
    ]
    assert {view for view in VIEWS if records(tmp_path, f"FROM {view}")} == {"runs"}


def test_a_folder_killed_before_its_manifest_can_be_used_again(tmp_path):
    (tmp_path / ".lock").touch()
    (tmp_path / ".manifest.json.tmp").write_text('{"format_ver')
    assert "holds no runs" in invoke("query", tmp_path).stderr
    assert invoke(*small_arguments(tmp_path)).exit_code == 0
