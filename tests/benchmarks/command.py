"""Timing whole commands, start-up included."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

SIM = [sys.executable, "-c", "from sim.cli import main; main()"]
ROOT = Path(__file__).parents[2]


class TimedRun(NamedTuple):
    seconds: float
    memory: float
    folder: str


def measure(*arguments, program=SIM, root=ROOT, cache=None):
    """The seconds and the peak resident gigabytes of one command, in the checkout at `root`."""
    env = (
        os.environ
        | {"PYTHONPATH": str(root.resolve())}
        | ({"POISONSIM_CACHE": cache} if cache else {})
    )
    command = [*program, *map(str, arguments)]
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd=root, env=env
    )
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    seconds, errors = time.perf_counter() - started, process.communicate()[1]
    if process.returncode:
        sys.exit(errors.decode())
    return seconds, peak / 1e9


def whole_command(scratch, *arguments, repeats=5, **how):
    """The median seconds and the peak memory of `sim run`, and a folder that it wrote."""
    folders = [tempfile.mkdtemp(dir=scratch) for _ in range(repeats)]
    runs = [measure("run", *arguments, "--out", folder, **how) for folder in folders]
    seconds, memory = zip(*runs, strict=True)
    return TimedRun(statistics.median(seconds), max(memory), folders[0])


def settings(**dotted):
    """--set options, with __ for each dot."""
    return [f"--set={key.replace('__', '.')}={value}" for key, value in dotted.items()]
