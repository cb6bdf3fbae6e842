import signal
import subprocess
import sys

import psutil
import pytest

import sim
from sim.core.machine import core_count
from storage.writer import claim_folder
from tests.small import SIM, column, contents, invoke, records, start
from tests.studies.sweep.support import (
    PLUGIN,
    TINY,
    TINY_TOML,
    eventually,
    gone,
    results,
    tiny,
    waiting_worker,
)

RUN_IDS = "SELECT run_id FROM runs ORDER BY seed"


def moody_sweep(folder, moods):
    (folder / "moody.py").write_text(PLUGIN)
    (folder / "s.toml").write_text(
        f"{TINY_TOML}defenses = [{{kind = 'moody.py:Moody', signals = '{folder}'}}]\n"
        f"sweep.'defenses.0.mood' = {moods}"
    )
    return ["sweep", str(folder / "s.toml"), f"--out={folder / 'out'}", "--workers=1"]


def test_a_script_with_no_guard_gets_the_results_of_lone_runs(tmp_path):
    home = tmp_path / "it's [a] é"
    home.mkdir()
    script = f"import sim\nprint(sim.sweep({tiny({'seed': [1, 2, 3]})}, workers=2).as_posix())"
    (home / "script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], cwd=home, capture_output=True, text=True)
    assert done.stdout == "runs/scenario\n", done.stderr
    for seed in (1, 2, 3):
        sim.run(TINY, tmp_path / "alone" / str(seed), {"seed": seed})
    alone = results(tmp_path / "alone")
    assert all(alone)
    assert results(home / "runs") == alone


def test_only_what_is_missing_runs_and_nothing_is_lost(tmp_path):
    def sweep(axes, **changes):
        return column(sim.sweep(tiny(axes, **changes), tmp_path, workers=1), RUN_IDS)

    first = sweep({"seed": [1, 2]})
    (damaged,) = column(tmp_path, "SELECT folder FROM runs WHERE seed = 2")
    (tmp_path / damaged / "visits" / "000000.parquet").unlink()
    more = sweep({"seed": [1, 2, 3]})
    assert (len(more), set(more) & set(first)) == (3, {first[0]})
    before = contents(tmp_path / damaged)

    changed = sweep({"seed": [1]}, days=6)
    assert len(changed) == 1
    assert changed[0] not in more
    assert sweep({"seed": [1, 2, 3]}) == more
    assert contents(tmp_path / damaged) == before

    assert sweep({"days": [5, 6]}) in ([first[0], *changed], [*changed, first[0]])
    swept = records(tmp_path, "SELECT setting, value FROM swept ORDER BY ALL")
    assert swept == [{"setting": "days", "value": "5"}, {"setting": "days", "value": "6"}]


def test_failures_are_reported_and_stop_no_other_run(tmp_path, monkeypatch):
    monkeypatch.delenv("POISONSIM_THREADS", raising=False)
    arguments = moody_sweep(tmp_path, ["raise", "talk", "crash", "calm"])
    done = subprocess.run([*SIM, *arguments, "--workers=2"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "2 of 4 runs failed" in done.stderr
    assert "ZeroDivisionError: a bad mood" in done.stderr
    assert '"crash": Its worker died twice (exit code 7)' in done.stderr
    assert f"threads {max(1, core_count() // 2)} {{1}}" in done.stderr
    assert "Traceback" not in done.stderr
    assert "Traceback" in (tmp_path / "out" / "failures.txt").read_text()
    assert "cheapest first" in done.stdout
    assert column(tmp_path / "out", "SELECT value FROM swept ORDER BY 1") == ["calm", "talk"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_ctrl_c_then_kill_then_a_killed_worker(tmp_path):
    arguments, out = moody_sweep(tmp_path, ["calm", "wait"]), tmp_path / "out"
    firsts = set()
    for stop, code in [(signal.SIGINT, 130), (signal.SIGKILL, -9)]:
        with start(arguments) as command:
            worker = waiting_worker(tmp_path)
            eventually(lambda: list(out.glob("run-*")))
            command.send_signal(stop)
            assert "Traceback" not in command.communicate()[1]
        assert command.returncode == code
        eventually(lambda worker=worker: gone(worker))
        assert column(out, "SELECT status FROM runs") == ["complete"]
        firsts |= set(column(out, RUN_IDS))

    with start(arguments) as command:
        waiting_worker(tmp_path).kill()
        waiting_worker(tmp_path)  # its successor
        (tmp_path / "go").touch()
        assert "Runs: 2, of which 1 are done" in command.communicate()[1]
    assert command.returncode == 0
    assert len(firsts) == 1
    assert firsts < set(column(out, RUN_IDS))
    assert column(out, "SELECT count(*) FROM visits GROUP BY run_id") == [150, 150]
    assert not (out / ".work").exists()


def test_python_raises_once_the_other_runs_are_done(tmp_path):
    moody_sweep(tmp_path, ["raise", "calm"])
    with pytest.raises(RuntimeError, match="a bad mood"):
        sim.sweep(tmp_path / "s.toml", tmp_path / "out", workers=1)
    assert column(tmp_path / "out", "SELECT value FROM swept") == ["calm"]


def test_refusals_touch_nothing_and_leave_no_worker(tmp_path, monkeypatch):
    arguments, children = moody_sweep(tmp_path, ["calm"]), psutil.Process().children()
    monkeypatch.setitem(sys.modules, "sim.studies.sweep.cluster", None)
    for attempt, message in [
        ([*arguments, f"--out={tmp_path}"], "already holds files"),
        ([*arguments, "--set=days=0"], "days should be"),
        ([*arguments, "--workers=0"], "Give 1 to"),
        ([*arguments, "--scheduler=unused"], "not both"),
        ([*arguments[:-1], "--scheduler=unused"], "poisonsim[dask]"),
    ]:
        result = invoke(*attempt)
        assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert sorted(file.name for file in tmp_path.iterdir()) == ["moody.py", "s.toml"]
    with claim_folder(tmp_path / "out"):
        assert "Another command" in invoke(*arguments).stderr
    assert psutil.Process().children() == children
