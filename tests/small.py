"""A small attacked run, and ways to start it."""

import subprocess
import sys

from click.testing import CliRunner

import sim
from sim.cli import main

SMALL = {
    "days": 10,
    "world.users": 200,
    "world.arms": 8,
    "world.dim": 5,
    "site.visits_per_day": 30,
    "attack.first_day": 4,
    "attack.lookback_days": 3,
}
SIM = [sys.executable, "-c", "from sim.cli import main; main()"]


def run_small(out, changes=()):
    return sim.run("movierec_30day", out, SMALL | dict(changes))


def small_arguments(out, changes=(), command="run"):
    sets = [f"--set={key}={value}" for key, value in (SMALL | dict(changes)).items()]
    return [command, "movierec_30day", f"--out={out}", *sets]


def invoke(*arguments):
    """The `sim` command, in this process."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def start(arguments):
    """The `sim` command, as a process of its own."""
    pipe = subprocess.PIPE
    return subprocess.Popen([*SIM, *arguments], stdout=pipe, stderr=pipe, encoding="utf-8")


def records(folder, sql):
    return sim.query(folder, sql).to_pylist()


def column(folder, sql):
    return sim.query(folder, sql).column(0).to_pylist()


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
