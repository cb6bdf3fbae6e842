"""Timing whole commands, start-up included."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

SIM = [sys.executable, "-c", "from sim.cli import main; main()"]
ROOT = Path(__file__).parents[2]


def measure(*arguments, program=SIM):
    """The seconds and the peak resident gigabytes of one command."""
    command = [*program, *map(str, arguments)]
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd=ROOT)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    seconds, errors = time.perf_counter() - started, process.communicate()[1]
    if process.returncode:
        sys.exit(errors.decode())
    return seconds, peak / 1e9


def settings(**dotted):
    """--set options, with __ for each dot."""
    return [f"--set={key.replace('__', '.')}={value}" for key, value in dotted.items()]
