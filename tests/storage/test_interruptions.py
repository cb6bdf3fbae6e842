import signal
import sys
import threading
import time
from contextlib import suppress
from itertools import count

import pytest

import sim
from sim.cli.interrupts import remembered
from storage.query import VIEWS
from storage.writer import RunWriter
from tests.benchmarks.kills import kill_many, whole_days
from tests.small import column, invoke, records, small_arguments, start
from tests.storage.support import NO_SITE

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


def interrupt_a_days_end(folder, moment, passed):
    """Python raises Ctrl-C as a function starts or a built-in returns: here, at one of those."""

    def watch(frame, event, _):
        if event in ("call", "c_return"):
            passed.append(event)
            if len(passed) > moment:
                raise KeyboardInterrupt

    with suppress(KeyboardInterrupt), RunWriter(folder, {}) as writer:
        writer.add("days", day=1, visits=3)
        sys.setprofile(watch)
        writer.end_day(1)
        sys.setprofile(None)


def test_ctrl_c_at_any_moment_of_a_days_end_closes_the_folder(tmp_path):
    for moment in count():
        folder, passed = tmp_path / str(moment), []
        arguments = (folder, moment, passed)
        thread = threading.Thread(target=interrupt_a_days_end, args=arguments, daemon=True)
        thread.start()
        thread.join(30)
        assert not thread.is_alive(), f"hangs at moment {moment}"
        if len(passed) <= moment:
            break
        [run] = records(folder, "SELECT status, last_day, (SELECT count(*) FROM daily) n FROM runs")
        assert run["status"] == "interrupted" and run["last_day"] == run["n"]
    assert moment > 3


DROPPER = """
import signal

class Dropper:
    def weigh(self, rows, update):
        if update.time == 2:
            SWALLOW()
        return rows.weight

def careless():
    try:
        signal.raise_signal(signal.SIGINT)
    except BaseException:
        pass

class Finaliser:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
"""


@pytest.mark.parametrize("swallow", ["Finaliser", "careless"])
def test_a_swallowed_ctrl_c_still_stops_the_run(tmp_path, swallow):
    (tmp_path / "dropper.py").write_text(DROPPER.replace("SWALLOW", swallow))
    defenses = f"[{{kind = '{tmp_path / 'dropper.py'}:Dropper'}}]"
    result = invoke(*small_arguments(tmp_path / "run", ENDLESS | {"defenses": defenses}))
    assert result.exit_code == 130 and "Traceback" not in result.stderr
    assert column(tmp_path / "run", "SELECT status || last_day FROM runs") == ["interrupted2"]


@pytest.mark.parametrize(("presses", "finished"), [(1, True), (2, False)])
def test_only_a_second_ctrl_c_breaks_into_the_compiler(presses, finished):
    compiler = {"__name__": "numba.core", "signal": signal, "finished": False}
    with pytest.raises(KeyboardInterrupt), remembered():
        exec("signal.raise_signal(signal.SIGINT);" * presses + "finished = True", compiler)
    assert compiler["finished"] is finished


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_three_kills_at_random_moments(tmp_path, command):
    assert kill_many(tmp_path, command, 3).total() == 3


def test_a_run_stopped_before_its_first_day_is_empty_and_says_so(tmp_path):
    with pytest.raises(KeyboardInterrupt), RunWriter(tmp_path, NO_SITE) as writer:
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
