"""Two workers against one, and a query and a report over 1,000 runs.

python -m tests.benchmarks.sweep [--small]

The world is Jester if POISONSIM_TEST_DATA is set, and otherwise generated at its size.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

import sim
from sim.world.sources.generated import Generated
from tests.small import SIM

SUMMARY = """
SELECT value AS method, count(DISTINCT run_id) AS runs, median(poison_rows), avg(success::INT)
FROM attacks JOIN swept USING (run_id) WHERE setting = 'attack.method' GROUP BY ALL"""


def seconds(*arguments, **environment):
    """One whole `sim` command, start-up included."""
    command, started = [*SIM, *map(str, arguments)], time.perf_counter()
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started


def jokerec(runs):
    """60 days of 1,000 visits at JokeRec's size, with an attack on each of the last 30."""
    data = os.environ.get("POISONSIM_TEST_DATA")
    world = data and f"{{source = 'jester', path = '{Path(data, 'jester').resolve()}'}}"
    return {
        **({"world": world} if world else {}),
        "attack.dry_run": "false",
        "attack.targets": "paper",
        "sweep.attack.method": ["tca", "oca"],
        "sweep.seed": list(range(runs // 2)),
    }


def sweep(out, runs, *options):
    sets = [f"--set={key}={value}" for key, value in jokerec(runs).items()]
    return seconds("sweep", "attacks", f"--out={out}", *sets, *options, POISONSIM_THREADS="1")


def compare_workers(folder, runs, repeats):
    times = {1: [], 2: []}
    for repeat in range(repeats):
        for workers, own in times.items():
            own.append(sweep(folder / f"{runs}-{workers}-{repeat}", runs, f"--workers={workers}"))
    one, two = map(median, times.values())
    print(f"{runs} runs, median of {repeats}: one worker {one:.1f} s, two workers {two:.1f} s")
    print(f"Two workers are {one / two:.2f} times faster (target at least 1.7, for 40 runs)")


def main(folder, small):
    few, many, repeats = (2, 4, 1) if small else (40, 1000, 5)
    with patch.object(Generated, "load", autospec=True, side_effect=Generated.load) as load:
        sim.sweep("attacks", folder / "warm", {"sweep.seed": [1, 2]})  # also compiles the kernels
    print(f"Worlds prepared for a sweep of 6 runs: {load.call_count} (target 1)")

    compare_workers(folder, few, repeats)
    if not small:
        compare_workers(folder, 5 * few, 1)

    out = folder / "many"
    print(
        f"{many:,} runs: {sweep(out, many):.0f} s; with all of them done: {sweep(out, many):.1f} s"
    )
    print(f"Summary query: {seconds('query', out, SUMMARY):.2f} s (target under 2)")
    report = seconds("report", out, "--output", folder / "report.html")
    print(f"Report: {report:.1f} s (target under 15)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), "--small" in sys.argv)
