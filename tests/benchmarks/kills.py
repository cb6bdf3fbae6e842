"""Kill a run and a sweep at random moments, and check the folder each time.

python -m tests.benchmarks.kills [KILLS]
"""

import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from sim.core.errors import InputError
from storage.manifest import find_runs
from storage.query import VIEWS, Runs
from tests.small import run_small, small_arguments, start

VISITS = 30
JOBS = {
    "run": {"days": 3000, "attack.hold_days": 3, "attack.last_day": 300, "attack.max_rows": 300},
    "sweep": {"days": 400, "attack.hold_days": 3, "attack.max_rows": 300, "sweep.seed": [1, 2, 3]},
}
DAYS = """
SELECT seed, day, count(*) AS visits, sum(arm * visit) AS choices,
    count(user_key) AS known, count(weight) AS learnt
FROM visits JOIN runs USING (run_id) LEFT JOIN users USING (run_id, user_id)
GROUP BY run_id, seed, day"""
TORN = """
SELECT run_id FROM runs r WHERE
    last_day != (SELECT count(*) FROM daily WHERE run_id = r.run_id)
    OR last_day != (SELECT count(*) FROM updates WHERE run_id = r.run_id)
    OR last_day != (SELECT count(DISTINCT day) FROM visits WHERE run_id = r.run_id)
    OR last_day < (SELECT max(day) FROM holds WHERE run_id = r.run_id)
    OR (SELECT coalesce(sum(poison_rows), 0) FROM daily WHERE run_id = r.run_id)
        != (SELECT count(*) FROM poison WHERE run_id = r.run_id)"""


def whole_days(folder, days):
    """Each run's status, and each day's figures, after checking that the tables agree."""
    with Runs(folder) as runs:
        for view in VIEWS:
            runs.records(f"SELECT max(hash(t)) FROM {view} t")
        assert not runs.records(TORN)
        found = runs.records("SELECT status, last_day FROM runs")
        assert all(run["last_day"] == days for run in found if run["status"] == "complete")
        figures = {tuple(day.values()) for day in runs.records(DAYS)}
    assert all(day[2] == day[4] == day[5] == VISITS for day in figures)
    return found, figures


def check_killed(folder, days, reference):
    """A word for what the folder holds."""
    if not folder.exists() or not find_runs(folder):
        try:
            Runs(folder)
        except InputError as error:
            assert "holds no runs" in str(error) or "does not exist" in str(error)
            return "says that it has no runs"
    found, figures = whole_days(folder, days)
    assert figures <= reference
    statuses = {run["status"] for run in found}
    assert statuses <= {"complete", "interrupted"}
    if statuses == {"complete"}:
        return f"has only complete runs: {len(found)}"
    return "is interrupted, " + ("with whole days" if figures else "before its first day")


def kill(process):
    """kill -9 the command and its workers."""
    family = []
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        parent.suspend()  # so that it starts no further worker
        family = [*parent.children(recursive=True), parent]
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.communicate()


def wait_for_folder(folder, process):
    began = time.monotonic()
    while not folder.exists() and process.poll() is None:
        time.sleep(0.002)
    return time.monotonic() - began


def finish(process):
    errors = process.communicate()[1]
    assert process.returncode == 0, errors


def kill_many(root, command, kills, seed=0):
    job, rng, outcomes = JOBS[command], random.Random(seed), Counter()
    run_small(root / "warm")  # or compiling would count as part of the job
    process = start(small_arguments(root / "whole", job, command))
    starting, began = wait_for_folder(root / "whole", process), time.monotonic()
    finish(process)
    working, reference = time.monotonic() - began, whole_days(root / "whole", job["days"])[1]
    for number in range(kills):
        arguments = small_arguments(folder := root / str(number), job, command)
        process = start(arguments)
        if number % 10 == 9:
            time.sleep(rng.random() * starting)
        else:
            wait_for_folder(folder, process)
            time.sleep((number + rng.random()) / kills * working)
        kill(process)
        outcomes[check_killed(folder, job["days"], reference)] += 1
        if command == "sweep" and number % 5 == 1:
            finish(start(arguments))
            found, figures = whole_days(folder, job["days"])
            assert [run["status"] for run in found] == ["complete"] * 3 and figures == reference
    return outcomes


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 50
    for name in JOBS:
        with tempfile.TemporaryDirectory() as scratch:
            results = kill_many(Path(scratch), name, count)
        print(f"sim {name}: {results.total()} of {count} killed folders passed (target: all)")
        for outcome, times in results.most_common():
            print(f"  {times:3} x {outcome}")
